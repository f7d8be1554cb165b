package symbolicate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"corewalk/internal/cil"
)

// An aotMap is an .msym file, to which `mono --aot=msym-dir=DIR` moves the
// tables that lead from native offsets to IL offsets. It holds each method's
// compilations: a generic method can have several.
type aotMap map[cil.Token][]compilation

type compilation struct {
	index    int
	hasFlags bool
	points   []byte
}

type aotPoint struct{ il, native int }

func varint(c *cil.Cursor) uint32 {
	value, n := binary.Uvarint(c.Rest())
	if n <= 0 || value >= 1<<32 {
		c.Failf("a number is malformed or cut off")
		return 0
	}
	c.Bytes(uint32(n))
	return uint32(value)
}

func zigzag(c *cil.Cursor) int {
	value := int(varint(c))
	return value>>1 ^ -(value & 1)
}

func parseAOTMap(data []byte) (aotMap, error) {
	m := aotMap{}
	c := cil.NewCursor(data, 0)
	for n := varint(&c); n > 0 && c.Err() == nil; n-- {
		method := cil.Token(varint(&c))
		m[method] = append(m[method], compilation{int(varint(&c)), varint(&c) != 0, c.Bytes(varint(&c))})
	}
	if c.Len() > 0 {
		c.Failf("%d bytes follow its last method", c.Len())
	}
	return m, c.Err()
}

func (code compilation) decode() (points []aotPoint, err error) {
	var at aotPoint
	c := cil.NewCursor(code.points, 0)
	for c.Len() > 0 {
		at = aotPoint{at.il + zigzag(&c), at.native + zigzag(&c)}
		points = append(points, at)
		if code.hasFlags {
			varint(&c)
			for successors := varint(&c); successors > 0 && c.Err() == nil; successors-- {
				varint(&c)
			}
		}
	}
	return points, c.Err()
}

// noIndex stands for the index that a trace leaves out: that of a method which is not a generic instance.
const noIndex = -1

// ilOffset translates an offset in a method's native code.
func (m aotMap) ilOffset(method cil.Token, index, native int) (int, error) {
	all := m[method]
	if index == noIndex && len(all) > 0 {
		index = all[0].index // definitions are compiled before instances
	}
	for _, code := range all {
		if code.index != index {
			continue
		}
		points, err := code.decode()
		il := -1
		for _, p := range points {
			if p.native > native {
				break
			}
			il = p.il
		}
		return max(il, 0), err // before the first point is the prologue
	}
	return 0, fmt.Errorf("it has no code for method %v", method)
}

// fits reports whether the map can be that of img: whether its first methods'
// points all fall on instructions. The file itself records no identity.
func (m aotMap) fits(img *cil.Image) bool {
	const sample, entryOrExit = 500, 0xffffff
	checked := 0
	for _, method := range slices.Sorted(maps.Keys(m)) {
		if method.Table() != cil.TableMethodDef { // a wrapper
			continue
		}
		body, bodyErr := img.Body(method)
		code, codeErr := cil.DecodeAll(nil, body.Code)
		points, pointsErr := m[method][0].decode()
		if errors.Is(bodyErr, cil.ErrNoBody) {
			continue // a wrapper can bear the token of the method that it wraps
		}
		misplaced := func(p aotPoint) bool {
			return p.il >= 0 && p.il != entryOrExit && p.il != len(body.Code) && !cil.StartsAt(code, p.il)
		}
		if errors.Join(bodyErr, codeErr, pointsErr) != nil || slices.ContainsFunc(points, misplaced) {
			return false
		}
		if checked++; checked == sample {
			break
		}
	}
	return true
}
