package dumpread

import (
	"context"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// sizes says how large objects were in the JVM, which a dump does not record.
type sizes struct {
	alignment mem.Offset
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
}

func (d *Dump) findSizes(context.Context) (*sizes, error) {
	const header, reference = 12, 4
	s := &sizes{alignment: 8, shapes: make([]shape, len(d.Classes))}
	for i, class := range d.Classes {
		s.shapes[i] = shape{fixed: header, element: mem.Offset(class.Element.Width(reference)), mirror: 112}
		if class.Element != 0 {
			s.shapes[i].fixed += 4
		}
		for f := range d.fieldsOf(class) {
			s.shapes[i].fixed += mem.Offset(f.Type.Width(reference))
		}
	}
	return s, nil
}

func (s *sizes) of(o *hprof.Object) mem.Offset {
	shape := &s.shapes[o.Class.Index]
	return (shape.fixed + shape.element*mem.Offset(o.Length) + s.alignment - 1) &^ (s.alignment - 1)
}
