package hotspot

import (
	"errors"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/stack"
)

// valueReader implements vm.ValueReader.
type valueReader struct {
	cpu     *arch.CPU
	memory  *mem.Memory
	meta    *meta.Metadata
	code    *code.Cache
	objects *oop.Objects
	frames  *stack.Frames
	// collector is nil if collectorErr says why the heap's state can't be read.
	collector    *gc.Heap
	collectorErr error
	// threads lists the JavaThreads, and compacting reports whether a collection may be moving objects.
	threads    func() []mem.Addr
	compacting func() bool
	gaps       *model.Gaps
	// viewer and finder are made when first needed.
	viewer *show.Viewer
	finder *objectFinder
}

// view returns the snapshot's viewer, and a function that turns what it could not read into a gap.
func (s *valueReader) view() (viewer *show.Viewer, done func()) {
	if s.viewer == nil {
		s.viewer = show.NewViewer(s.objects)
		s.viewer.Compacting = s.compacting()
	}
	whole := s.viewer.Lost == nil
	return s.viewer, func() {
		if whole && s.viewer.Lost != nil {
			s.gaps.Add("some values", s.viewer.Lost)
		}
	}
}

// Locals implements vm.LocalsReader.
func (s *valueReader) Locals(frames []unwind.Frame, index int) ([][]model.Variable, []string) {
	viewer, done := s.view()
	defer done()
	frame := s.frames.Activation(frames, index)
	calls := frame.Calls()
	locals := make([][]model.Variable, len(calls))
	for i := range calls {
		locals[i] = viewer.Locals(frame, &calls[i])
	}
	return locals, s.localsNotes()
}

func (s *valueReader) localsNotes() []string {
	viewer, _ := s.view()
	var notes []string
	if viewer.Unnamed {
		notes = append(notes, "Variables called argN or slotN are from classes with no local variable table; javac -g writes one.")
	}
	if viewer.Dropped {
		notes = append(notes, "Compiled code keeps only the values that it still needs; -XX:CompileCommand=exclude,CLASS::METHOD keeps a method interpreted.")
	}
	return notes
}

// Object implements vm.ObjectReader.
func (s *valueReader) Object(addr mem.Addr, view model.View) (model.Variable, error) {
	viewer, done := s.view()
	defer done()
	object := viewer.Object(addr, view)
	if object.Unavailable != "" {
		return model.Variable{}, errors.New(object.Unavailable)
	}
	return object, nil
}
