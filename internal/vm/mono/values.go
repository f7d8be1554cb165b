package mono

import (
	"cmp"
	"errors"

	"corewalk/internal/cil"
	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/sgen"
	"corewalk/internal/vm/mono/threads"
)

// valueReader implements vm.ValueReader.
type valueReader struct {
	engine    *engine.Engine
	memory    *mem.Memory
	loader    *loader.Loader
	roots     *code.Roots
	threads   *threads.List
	unwinder  *callstack.Unwinder
	sgen      func() (*sgen.Heap, error)
	gaps      *model.Gaps
	objects   *objects
	variables map[*callstack.Site][]variable
	// values is made when first needed.
	values *lang.Expander
}

// Values implements vm.ValueReader.
func (s *valueReader) Values() *lang.Expander {
	if s.values == nil {
		s.values = lang.NewExpander(s.objects, csharp.Language(s.trace), s.noteLost)
		s.values.Classes = classes{s}
	}
	return s.values
}

// noteLost makes a gap of a value that a truncated core or a pack lacks. Any other that can't be read may be one that was never set.
func (s *valueReader) noteLost(err error) {
	if mem.FailedFor(err, mem.CutOff, mem.NotPacked, mem.Withheld) {
		s.gaps.Add("some values", err)
	}
}

func (s *valueReader) object(addr mem.Addr, view model.View) model.Shown {
	return s.Values().Show(model.Variable{Value: s.objects.reference(addr)}, view)
}

// trace lists the frames of an exception. Those from before each rethrow by a task come first.
func (s *valueReader) trace(exception lang.Object) (frames []model.ExceptionFrame, err error) {
	var calls []model.Frame
	for captured := range exception.Field("capturedtraces").Buckets() {
		for frame := range captured.Field("frames").Buckets() {
			pc := mem.Addr(frame.Int("methodaddress") + frame.Int("nativeoffset"))
			if unit := s.unwinder.UnitAt(pc); unit != nil {
				calls = (&callstack.Site{Unit: unit, PC: pc}).Describe(calls)
			}
		}
	}
	if words := exception.Field("stacktrace"); !words.Null() && words.Len() > 0 {
		words.At(words.Len() - 1) // fails if the record is lost, which TraceOf takes for an empty one
	}
	for _, frame := range s.unwinder.TraceOf(mem.Addr(exception.Ref)) {
		calls = frame.Code.Describe(calls)
	}
	for _, call := range calls {
		frames = append(frames, model.ExceptionFrame{Class: call.Class, Function: call.Function, File: call.File, Line: call.Line, NativeMethod: call.NativeMethod, Wrapper: call.Wrapper})
	}
	return frames, nil
}

// class shows a class with the static fields that a domain has for it. Constants have no storage.
func (s *valueReader) class(class *loader.Class, domain *loader.Domain, view model.View) *model.Class {
	shown := &model.Class{Name: class.Name.CSharp()}
	ancestors, _ := s.loader.Ancestors(class)
	for _, ancestor := range ancestors[min(1, len(ancestors)):] {
		shown.Extends = append(shown.Extends, ancestor.Name.CSharp())
	}
	var statics []model.Variable
	fields, _ := s.loader.Fields(class)
	for _, field := range fields {
		if field.Flags&cil.FieldStatic != 0 && field.Flags&cil.FieldLiteral == 0 {
			statics = append(statics, s.static(class, field, domain))
		}
	}
	shown.Statics = s.Values().ShowAll(statics, view)
	return shown
}

func (s *valueReader) static(class *loader.Class, field loader.Field, domain *loader.Domain) model.Variable {
	v := model.Variable{Name: field.SourceName(), Role: model.RoleStatic}
	switch vtable := s.loader.VTable(class, domain); {
	case field.Offset < 0:
		v.Value.Err = errors.New("each thread has its own")
	case vtable == 0:
		v.Value.Err = model.ErrUnusedClass
	default:
		statics, staticsErr := s.loader.Statics(class, vtable)
		storage, err := s.loader.Storage(field.Type)
		if v.Value.Err = cmp.Or(staticsErr, err); v.Value.Err == nil {
			v.Type, v.Value = storage.Name.CSharp(), s.objects.at(statics.Add(field.Offset), storage)
		}
	}
	return v
}
