package mono

import (
	"errors"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// interpLayout says where one design of the interpreter keeps variables.
type interpLayout struct {
	// code is the offset of an InterpMethod's code, and pointers lists the words of a frame that may
	// be its instruction pointer. The two identify the design.
	code     mem.Offset
	pointers []int
	// localOffsets and argumentOffsets are tables of the InterpMethod. Without the second, arguments
	// stay on the caller's stack, a word each, and locals follow the frame's own stacks.
	localOffsets, argumentOffsets mem.Offset
}

// Words of an InterpFrame, and offsets in an InterpMethod.
const (
	interpArguments = 3
	interpStack     = 4
	interpLocals    = 8

	interpLocalsSize      = 2*word + 4
	interpStackSize       = 3 * word
	interpStructStackSize = 3*word + 4
)

func (f *interpreted) layout(memory *mem.Memory) (interpLayout, error) {
	for _, l := range []interpLayout{
		{code: 6 * word, pointers: []int{10}, localOffsets: 14 * word, argumentOffsets: 13 * word}, // Mono 5.14
		{code: 5 * word, pointers: []int{5, 8}, localOffsets: 11 * word},                           // 6.8 and 6.12
	} {
		for _, i := range l.pointers {
			if memory.Reader().Ptr(f.method.Add(l.code)) == f.unit.Code.Start && (f.unit.Code.Contains(f.words[i]) || f.words[i] == 0) {
				return l, nil
			}
		}
	}
	return interpLayout{}, errors.New("this interpreter's frames have an unknown layout")
}

// locals returns the memory that holds the frame's locals.
func (f *interpreted) locals(memory *mem.Memory) (mem.Range, error) {
	l, err := f.layout(memory)
	r := memory.Reader()
	r.Fail(err)
	size := func(field mem.Offset) mem.Offset { return mem.Offset(r.U32(f.method.Add(field))) }
	start := f.words[interpLocals]
	if l.argumentOffsets == 0 {
		start = f.words[interpStack].Add(size(interpStackSize) + size(interpStructStackSize))
	}
	return mem.Span(start, size(interpLocalsSize)), r.Err()
}

// locate finds a variable of an interpreted frame.
func (f *interpreted) locate(memory *mem.Memory, v variable) (place, error) {
	l, err := f.layout(memory)
	r := memory.Reader()
	r.Fail(err)
	offsetIn := func(table mem.Offset, index int) mem.Offset {
		return mem.Offset(r.U32(r.Ptr(f.method.Add(table)).Add(4 * mem.Offset(index))))
	}
	if v.role == model.RoleLocal {
		locals, err := f.locals(memory)
		r.Fail(err)
		// Mono 6 drops every store to a local that it never needs to load.
		return place{addr: locals.Start.Add(offsetIn(l.localOffsets, v.index)), doubtZero: l.argumentOffsets == 0}, r.Err()
	}
	index := v.index
	if v.afterThis {
		index++
	}
	if l.argumentOffsets != 0 {
		return place{addr: f.words[interpArguments].Add(offsetIn(l.argumentOffsets, index))}, r.Err()
	}
	slot := f.words[interpArguments].Add(mem.Offset(index) * word)
	if v.storage.Kind == cil.KindValueType {
		slot = r.Ptr(slot)
	}
	return place{addr: slot}, r.Err()
}
