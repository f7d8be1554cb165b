package hotspot

import (
	"errors"

	"corewalk/internal/arch"
	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// valueReader implements vm.ValueReader.
type valueReader struct {
	cpu     *arch.CPU
	memory  *mem.Memory
	tables  *vmstructs.Tables
	meta    *meta.Metadata
	code    *code.Cache
	objects *oop.Objects
	frames  *stack.Frames
	// collector is nil if collectorErr says why the heap's state can't be read.
	collector    *gc.Heap
	collectorErr error
	// threads lists the JavaThreads.
	threads func() []mem.Addr
	gaps    *model.Gaps
	// The rest is made when first needed.
	objectReader func() *show.Reader
	values       *lang.Expander
	finder       *objectFinder
}

// Values implements vm.ValueReader.
func (s *valueReader) Values() *lang.Expander {
	if s.values == nil {
		s.values = lang.NewExpander(s.objectReader(), java.Language(s.objectReader()), s.noteLost)
		s.values.Classes = show.Classes{Reader: s.objectReader(), Tables: s.tables, Values: s.values}
	}
	return s.values
}

// noteLost makes a gap of the reason for a missing value, if a better core would not have it.
func (s *valueReader) noteLost(err error) {
	fault, isFault := errors.AsType[*mem.Fault](err)
	if isFault && fault.Reason != mem.Unmapped || errors.Is(err, show.ErrCompacting) || errors.Is(err, meta.ErrFlatArray) {
		s.gaps.Add("some values", err)
	}
}

// line spells the object at addr, which may be null.
func (s *valueReader) line(addr mem.Addr) string {
	return s.Values().Text(s.objectReader().Reference(addr))
}

// Locals implements vm.ValueReader.
func (s *valueReader) Locals(frames []unwind.Frame, index int) ([][]model.Variable, []string) {
	return s.objectReader().Locals(s.frames.Activation(frames, index))
}
