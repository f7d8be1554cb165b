// Package seqpoint decodes the sequence points of Mono's compilers, which tie native code to IL.
// The runtime, AOT images and .msym files all hold them in this form.
package seqpoint

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// Point ties native code from an offset on to an IL offset.
type Point struct{ Native, IL int }

// exitIL is the IL offset of a method's exit. That of its entry is -1.
const exitIL = 0xffffff

// InBody reports whether the point stands for IL, and not for the method's entry or exit.
func (p Point) InBody() bool { return 0 <= p.IL && p.IL < exitIL }

// Decode decodes a method's points, each of which is stored as its difference from the one before.
// With forDebugger each also has flags and successors.
func Decode(data []byte, forDebugger bool) ([]Point, error) {
	const exitFlag = 2
	var points []Point
	var last Point
	c := mem.NewCursor(data, binary.LittleEndian)
	for c.Left() > 0 {
		last.IL += zigzag(c.ULEB())
		last.Native += zigzag(c.ULEB())
		if forDebugger {
			if c.ULEB()&exitFlag != 0 {
				last.IL = exitIL
			}
			for successors := c.ULEB(); successors > 0 && c.Err() == nil; successors-- {
				c.ULEB()
			}
		}
		if last.Native >= 0 { // dead code has none
			points = append(points, last)
		}
	}
	return points, c.Err()
}

func zigzag(value uint64) int { return int(int32(value>>1) ^ -int32(value&1)) }
