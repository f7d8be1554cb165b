package mono

import (
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/engine"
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

// DetailFrame implements vm.ValueReader.
func (s *valueReader) DetailFrame(frames []unwind.Frame, index int, detail *model.FrameLayout) {
	frame := &frames[index]
	at := callstack.SiteOf(frame)
	record := func(name string, addr mem.Addr, text string) {
		if addr != 0 {
			detail.Records = append(detail.Records, model.Record{Name: name, Address: addr, Text: text})
		}
	}
	if method := at.Unit.Loaded(); method != nil {
		record("method", method.Addr, method.FullName())
	}
	record("code", at.Unit.Code.Start, strconv.Itoa(int(at.Unit.Code.Size()))+" bytes")
	record("domain", at.Unit.Domain, "")
	if running, ok := frame.Code.(*callstack.Interpreted); ok {
		record("interpreter frame", running.Addr, "")
		record("instruction pointer", running.PC, "")
		return
	}
	uses := map[mem.Addr]string{}
	for _, v := range s.variablesOf(at) {
		if where, err := s.locate(frame, v); err == nil && where.Register == nil {
			uses[where.Addr.AlignDown(word)] = strings.TrimPrefix(uses[where.Addr.AlignDown(word)]+", "+v.name, ", ")
		}
	}
	// SGen scans stacks conservatively: whatever points into an object is a reference, and pins it.
	for addr := detail.SP; addr < detail.CallerSP && addr.Sub(detail.SP) < engine.MaxScannedFrame; addr = addr.Add(word) {
		slot := model.Slot{Address: addr, Use: uses[addr]}
		if slot.Object, slot.Reference = s.referent(s.memory.Reader().Ptr(addr)); slot.Reference || slot.Use != "" {
			detail.Slots = append(detail.Slots, slot)
		}
	}
	for i := range detail.Registers {
		register := &detail.Registers[i]
		register.Object, register.Reference = s.referent(register.Value)
	}
}

// referent shows the object into which a word points, if any.
func (s *valueReader) referent(value mem.Addr) (string, bool) {
	object, ok := s.objectAround(value)
	if !ok {
		return "", false
	}
	shown := s.object(object.Start, model.View{})
	return shown.Text, shown.Err == nil
}
