package callstack

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/ilmap"
)

// Place is where a variable's value lies: in memory, or else in a register.
type Place struct {
	Addr     mem.Addr
	Register *mem.Addr
	// MayBeUnset says that the value may never have been stored, if the interpreter optimises.
	MayBeUnset bool
}

// Locate finds what the compiler has put at a location of a frame.
func Locate(e *engine.Engine, location *ilmap.Location, frame *unwind.Frame) (Place, error) {
	reg, valid := e.ABI.Register(location.Register)
	value, known := frame.Regs.Get(reg)
	switch mode := location.Mode; {
	case mode == ilmap.Dead:
		return Place{}, errors.New("optimised away")
	case mode != ilmap.InRegister && mode != ilmap.OnStack && mode != ilmap.Indirect && mode != ilmap.StructByAddr:
		return Place{}, errors.New("not kept")
	case !valid || !known:
		return Place{}, errors.New("its register was not saved")
	case mode == ilmap.InRegister:
		return Place{Register: &value}, nil
	case mode == ilmap.OnStack:
		return Place{Addr: value.Add(location.Offset)}, nil
	default:
		addr, err := e.Memory.Ptr(value.Add(location.Offset))
		return Place{Addr: addr}, err
	}
}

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

func (f *Interpreted) layout(memory *mem.Memory) (interpLayout, error) {
	for _, l := range []interpLayout{
		{code: 6 * word, pointers: []int{10}, localOffsets: 14 * word, argumentOffsets: 13 * word}, // Mono 5.14
		{code: 5 * word, pointers: []int{5, 8}, localOffsets: 11 * word},                           // 6.8 and 6.12
	} {
		for _, i := range l.pointers {
			if memory.Reader().Ptr(f.method.Add(l.code)) == f.Unit.Code.Start && (f.Unit.Code.Contains(f.words[i]) || f.words[i] == 0) {
				return l, nil
			}
		}
	}
	return interpLayout{}, errors.New("this interpreter's frames have an unknown layout")
}

// locals returns the memory that holds the frame's locals.
func (f *Interpreted) locals(memory *mem.Memory) (mem.Range, error) {
	l, err := f.layout(memory)
	r := memory.Metadata().Reader()
	r.Fail(err)
	size := func(field mem.Offset) mem.Offset { return mem.Offset(r.U32(f.method.Add(field))) }
	start := f.words[interpLocals]
	if l.argumentOffsets == 0 {
		start = f.words[interpStack].Add(size(interpStackSize) + size(interpStructStackSize))
	}
	return mem.Span(start, size(interpLocalsSize)), r.Err()
}

// offsetIn reads an entry of one of the InterpMethod's tables.
func (f *Interpreted) offsetIn(r *mem.Reader, table mem.Offset, index int) mem.Offset {
	return mem.Offset(r.U32(r.Ptr(f.method.Add(table)).Add(4 * mem.Offset(index))))
}

// Local finds a local of an interpreted frame.
func (f *Interpreted) Local(memory *mem.Memory, index int) (Place, error) {
	l, _ := f.layout(memory) // locals has the same error
	locals, err := f.locals(memory)
	r := memory.Reader()
	r.Fail(err)
	// Mono 6 drops every store to a local that it never needs to load.
	return Place{Addr: locals.Start.Add(f.offsetIn(r, l.localOffsets, index)), MayBeUnset: l.argumentOffsets == 0}, r.Err()
}

// Argument finds an argument of an interpreted frame. In an instance method, that with index zero is this.
func (f *Interpreted) Argument(memory *mem.Memory, index int, isStruct bool) (Place, error) {
	l, err := f.layout(memory)
	r := memory.Reader()
	r.Fail(err)
	addr := f.words[interpArguments].Add(mem.Offset(index) * word)
	if l.argumentOffsets != 0 {
		addr = f.words[interpArguments].Add(f.offsetIn(r, l.argumentOffsets, index))
	} else if isStruct {
		addr = r.Ptr(addr)
	}
	return Place{Addr: addr}, r.Err()
}
