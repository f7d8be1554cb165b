package resolve

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/cil/seqpoint"
	"corewalk/internal/mem"
)

// An aotMap is an .msym file, to which `mono --aot=msym-dir=DIR` moves the
// tables that lead from native offsets to IL offsets. It holds each method's
// compilations: a generic method can have several.
type aotMap map[cil.Token][]compilation

type compilation struct {
	index       int
	forDebugger bool
	points      []byte
}

func parseAOTMap(data []byte) (aotMap, error) {
	m := aotMap{}
	c := mem.NewCursor(data, binary.LittleEndian)
	number := func() int { return int(uint32(c.ULEB())) }
	for n := number(); n > 0 && c.Err() == nil; n-- {
		method := cil.Token(number())
		m[method] = append(m[method], compilation{number(), number() != 0, c.Bytes(number())})
	}
	if c.Left() > 0 {
		return m, fmt.Errorf("%d bytes follow its last method", c.Left())
	}
	return m, c.Err()
}

func (code compilation) decode() ([]seqpoint.Point, error) {
	return seqpoint.Decode(code.points, code.forDebugger)
}

// NoIndex stands for the index that a trace leaves out: that of a method which is not a generic instance.
const NoIndex = -1

// ilOffset translates an offset in a method's native code.
func (m aotMap) ilOffset(method cil.Token, index, native int) (int, error) {
	all := m[method]
	if index == NoIndex && len(all) > 0 {
		index = all[0].index // definitions are compiled before instances
	}
	for _, code := range all {
		if code.index != index {
			continue
		}
		points, err := code.decode()
		il := 0 // before the first point is the prologue
		for _, p := range points {
			if p.Native > native {
				break
			}
			if p.InBody() {
				il = p.IL
			}
		}
		return il, err
	}
	return 0, fmt.Errorf("it has no code for method %v", method)
}

// fits reports whether the map can be that of img: whether its first methods'
// points all fall on instructions. The file itself records no identity.
func (m aotMap) fits(img *cil.Image) bool {
	const sample = 500
	checked := 0
	for _, method := range slices.Sorted(maps.Keys(m)) {
		if method.Table() != cil.TableMethodDef { // a wrapper
			continue
		}
		body, code, bodyErr := img.Decode(method)
		points, pointsErr := m[method][0].decode()
		if errors.Is(bodyErr, cil.ErrNoBody) {
			continue // a wrapper can bear the token of the method that it wraps
		}
		misplaced := func(p seqpoint.Point) bool {
			return p.InBody() && p.IL != len(body.Code) && !cil.StartsAt(code, p.IL)
		}
		if bodyErr != nil || pointsErr != nil || slices.ContainsFunc(points, misplaced) {
			return false
		}
		if checked++; checked == sample {
			break
		}
	}
	return true
}
