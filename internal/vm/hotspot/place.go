package hotspot

import (
	"cmp"
	"errors"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/show"
)

// Place implements vm.ValueReader.
func (s *valueReader) Place(addr mem.Addr, view model.View) (model.Place, bool) {
	if s.code.Contains(addr) {
		return s.codePlace(addr), true
	}
	if place, ok := s.heapPlace(addr, view); ok {
		return place, true
	}
	if addr%mem.Addr(s.memory.WordSize) != 0 {
		return model.Place{}, false
	}
	if class := s.classAt(addr); class != nil {
		place := model.Place{Kind: model.PlaceClass, Summary: "the JVM's record of the class " + s.objectReader().Type(class).Name, Start: addr}
		place.Class = s.statics(class, view)
		return place, true
	}
	if method, err := s.meta.Method(addr); err == nil && s.meta.Declares(method) {
		summary := "the JVM's record of the method " + bytecode.Signature(method)
		return model.Place{Kind: model.PlaceMethod, Summary: summary, Start: addr, Calls: []model.Frame{s.frames.DescribeMethod(method)}}, true
	}
	return model.Place{}, false
}

func (s *valueReader) codePlace(addr mem.Addr) model.Place {
	if codelet := s.code.Interpreter.CodeletAt(addr); codelet != nil {
		return model.PlaceIn(model.PlaceCode, codelet.Range, addr, "the interpreter's code for "+codelet.Name)
	}
	blob, err := s.code.BlobAround(addr)
	switch {
	case err != nil:
		return model.Place{Kind: model.PlaceUnknown, Summary: "in the code cache, but " + err.Error()}
	case !blob.Code.Contains(addr):
		name := blob.Name
		if blob.Compiled != nil {
			name = bytecode.Signature(blob.Compiled.Method)
		}
		return model.Place{Kind: model.PlaceCode, Summary: "the header or tables of the code of " + name, Start: blob.Addr, Offset: int64(addr.Sub(blob.Addr))}
	case blob.Compiled == nil:
		if routine, ok := s.code.RoutineAt(blob, addr); ok {
			return model.PlaceIn(model.PlaceCode, routine.Range, addr, "generated code: "+routine.Name)
		}
		return model.PlaceIn(model.PlaceCode, blob.Code, addr, "generated code: "+blob.Name)
	}
	compiler := s.frames.CompilerName(blob.Compiled.Tier)
	place := model.PlaceIn(model.PlaceCode, blob.Code, addr, strings.TrimSpace(compiler+" code of "+bytecode.Signature(blob.Compiled.Method)))
	var isReturn bool
	if place.Calls, isReturn = s.frames.CallsAt(blob, addr); isReturn {
		place.Summary += ", where this call returns"
	}
	return place
}

// classAt returns the class whose record is at addr, which its mirror proves by pointing back, or nil.
func (s *valueReader) classAt(addr mem.Addr) *meta.Class {
	class, err := s.meta.Class(addr)
	if err != nil {
		return nil
	}
	r := s.memory.Reader()
	mirrored := s.objects.Instance(r, s.objects.Mirror(r, class)).Mirrored()
	// From JDK 28 each layout of an array of objects has a record, which extends the one of its class.
	// A pack lacks most mirrors, and holds the record of a class only if it was read as one.
	if mem.FailedFor(r.Err(), mem.NotPacked) || r.Err() == nil && (mirrored == addr || class.Shape.IsArray() && mirrored == class.Super && mirrored != 0) {
		return class
	}
	return nil
}

func (s *valueReader) statics(class *meta.Class, view model.View) *model.Class {
	reader := s.objectReader()
	lineage, lineageErr := s.meta.Lineage(class)
	statics, err := reader.Statics(class)
	if err = cmp.Or(lineageErr, err); err != nil {
		s.gaps.Add("the static fields of "+class.Name, err)
		return nil
	}
	shown := &model.Class{Name: reader.Type(class).Name}
	for _, super := range lineage[1:] {
		shown.Extends = append(shown.Extends, reader.Type(super).Name)
	}
	if view.Depth > 0 {
		shown.Statics = s.Values().ShowAll(statics, view)
	}
	return shown
}

func (s *valueReader) heapPlace(addr mem.Addr, view model.View) (model.Place, bool) {
	span, sure, err := s.objectFinder().around(addr)
	if s.objectReader().Compacting && !errors.Is(err, errOutsideHeap) {
		err = show.ErrCompacting
		s.noteLost(err)
	}
	if err != nil {
		return model.Place{Kind: model.PlaceUnknown, Summary: "in the Java heap, but " + err.Error()}, !errors.Is(err, errOutsideHeap)
	}
	object := s.Values().Show(model.Variable{Value: s.objectReader().Reference(span.Start)}, view)
	place := model.PlaceIn(model.PlaceObject, span, addr, "an object of class "+object.Type)
	place.Object = &object
	r := s.memory.Reader()
	instance := s.objects.Instance(r, span.Start)
	if part := s.objectReader().PartAt(instance, addr.Sub(span.Start)); part != "" {
		place.Summary = part + " of " + place.Summary
	}
	if instance.Is("java.lang.Class") {
		if class := s.classAt(instance.Mirrored()); class != nil {
			// The fields of java.lang.Class itself are caches for reflection.
			place.Kind, place.Summary, object.Fields = model.PlaceClass, "the class "+s.objectReader().Type(class).Name, nil
			place.Class = s.statics(class, view)
		}
	}
	if !sure {
		place.Summary = "probably " + place.Summary + ", going by the nearest header"
	}
	return place, true
}
