package dumpread

import (
	"context"
	"encoding/binary"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/dumpread/layout"
)

// sizes says how large objects were in the JVM, which a dump does not record.
type sizes struct {
	layout.Format
	// shapes is indexed like File.Classes.
	shapes []shape
	// gaps says what could not be worked out.
	gaps []model.Gap
}

// shape gives the size of a class's objects.
type shape struct {
	// fixed is an instance's size, or where an array's elements begin.
	fixed, element mem.Offset
	// mirror is the size of the class's own java.lang.Class object, with its static fields.
	mirror mem.Offset
	// unitBits is what each element of an array adds to fixed, or each word of a stack chunk.
	unitBits mem.Offset
	// wordsAt is where a stack chunk's data has the number of its words. It is negative for any other class.
	wordsAt int
}

// findSizes keeps its result, unless it is cancelled.
func (d *Dump) findSizes(ctx context.Context) (*sizes, error) {
	if s := d.sizes.Load(); s != nil {
		return s, nil
	}
	s, err := d.workOutSizes(ctx)
	if err == nil {
		d.sizes.Store(s)
	}
	return s, err
}

func (d *Dump) workOutSizes(ctx context.Context) (*sizes, error) {
	found, err := layout.Find(ctx, d.File)
	if err != nil {
		return nil, err
	}
	s := &sizes{Format: found.Format, shapes: make([]shape, len(d.Classes)), gaps: found.Gaps}
	for i, class := range found.Classes {
		s.shapes[i] = shape{fixed: class.Fixed, element: class.Element, mirror: class.Mirror, unitBits: 8 * class.Element, wordsAt: -1}
		if c := d.Classes[i]; c.Name == layout.ChunkClass && c.Loader == 0 {
			s.addStack(d, c)
		}
	}
	return s, nil
}

// addStack sizes a chunk's stack, which is followed by a bit for each place where a reference can be.
func (s *sizes) addStack(d *Dump, chunk *hprof.Class) {
	offset := 0
	for _, f := range chunk.Fields {
		if f.Name == "size" && f.Type == hprof.Int {
			s.shapes[chunk.Index].wordsAt, s.shapes[chunk.Index].unitBits = offset, 8*s.Word+s.Word/s.Reference
		}
		offset += f.Type.Width(d.IDSize)
	}
}

// of is small enough to be inlined into the walk.
func (s *sizes) of(o *hprof.Object) mem.Offset {
	shape, units := &s.shapes[o.Class.Index], uint32(o.Length)
	if shape.wordsAt >= 0 {
		units = binary.BigEndian.Uint32(o.Data[shape.wordsAt:])
	}
	return (shape.fixed + (shape.unitBits*mem.Offset(units)-1)>>3 + s.Alignment) & -s.Alignment
}
