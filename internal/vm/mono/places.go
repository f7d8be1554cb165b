package mono

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
)

// objectAround returns the extent of the object that holds an address.
func (s *valueReader) objectAround(addr mem.Addr) (mem.Range, bool) {
	heap, err := s.sgen()
	if err == nil {
		object, ok := heap.Find(addr)
		return object.Range(), ok
	}
	// With another collector, only an object's start can be told.
	class, err := s.loader.ClassOf(addr)
	if err != nil {
		return mem.Range{}, false
	}
	return mem.Span(addr, class.Size), true
}

// Place implements vm.ValueReader.
func (s *valueReader) Place(addr mem.Addr, view model.View) (model.Place, bool) {
	if _, mapped := s.engine.Process.MappingAt(addr); !mapped {
		return model.Place{}, false
	}
	if unit := s.unwinder.UnitAt(addr); unit != nil {
		return codePlace(unit, addr), true
	}
	if object, ok := s.objectAround(addr); ok {
		return s.objectPlace(object, addr, view)
	}
	if !layout.MayPoint(addr) {
		return model.Place{}, false
	}
	return s.recordPlace(addr, view)
}

func codePlace(unit *code.Unit, addr mem.Addr) model.Place {
	calls := (&callstack.Site{Unit: unit, PC: addr}).Describe(nil)
	calls[0].PC = addr
	place := model.Place{
		Kind: model.PlaceCode, Start: unit.Code.Start, Offset: int64(addr - unit.Code.Start),
		Size: int64(unit.Code.Size()), Calls: calls, Module: calls[0].Module,
	}
	switch name := calls[0].NameAndSource(); {
	case unit.Freed:
		place.Summary = "code of a dynamic method that has been freed"
	case unit.Kind == model.FrameStub:
		place.Summary = "the stub " + name
	case unit.Kind == model.FrameInterpreted:
		place.Summary = "the interpreter's code for " + name
	case unit.Kind == model.FrameAOT:
		place.Summary = "AOT code of " + name
	default:
		place.Summary = "JIT code of " + name
	}
	return place
}

func (s *valueReader) objectPlace(object mem.Range, addr mem.Addr, view model.View) (model.Place, bool) {
	shown := s.object(object.Start, view)
	if shown.Err != nil {
		return model.Place{}, false
	}
	place := model.Place{
		Kind: model.PlaceObject, Summary: "an object of class " + shown.Type, Object: &shown,
		Start: object.Start, Offset: int64(addr - object.Start), Size: int64(object.Size()),
	}
	if class := s.loader.Mirrored(object.Start); class != nil {
		place.Class = s.class(class, s.loader.DomainOf(s.memory, object.Start), view)
		place.Summary = "the System.Type of " + place.Class.Name
	}
	return place, true
}

// recordPlace recognises the start of one of the runtime's structures.
func (s *valueReader) recordPlace(addr mem.Addr, view model.View) (model.Place, bool) {
	place := model.Place{Start: addr}
	if thread := s.threads.Find(func(t *threads.Thread) bool { return t.Info == addr }); thread != nil {
		place.Kind, place.Thread = model.PlaceThread, new(thread.Ref())
		place.Summary = "the runtime's record of thread " + place.Thread.Label()
	} else if class := s.classAt(addr); class != nil {
		place.Kind, place.Class = model.PlaceClass, s.class(class, s.loader.DomainAt(s.loader.Layout.Root), view)
		place.Summary = "the class " + place.Class.Name
	} else if class, err := s.loader.ClassOfVTable(addr); err == nil {
		domain := s.loader.DomainAt(s.memory.Reader().Ptr(addr.Add(loader.VTableDomain)))
		place.Kind, place.Class = model.PlaceClass, s.class(class, domain, view)
		place.Summary = fmt.Sprintf("the vtable of %s in domain %d", place.Class.Name, domain.ID)
	} else if method, err := s.loader.Method(addr); err == nil {
		metadata, _ := s.loader.Files.Metadata(method.Owner.Image)
		call := model.Frame{Kind: model.FrameJIT, Class: method.Class.String(), Function: method.Name, Signature: method.CSharp(metadata)}
		place.Kind, place.Calls, place.Summary = model.PlaceMethod, []model.Frame{call}, "the method "+call.Signature
	}
	return place, place.Kind != ""
}

// classAt returns the class that starts at an address, or whose type does, as with a RuntimeTypeHandle.
func (s *valueReader) classAt(addr mem.Addr) *loader.Class {
	class, err := s.loader.Class(addr)
	if err != nil {
		class, _ = s.loader.Class(addr.Add(-s.loader.Layout.Class.Type))
	}
	return class
}
