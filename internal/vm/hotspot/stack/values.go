package stack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
)

// Value is what a slot, or a pair of slots, holds.
type Value struct {
	Kind bytecode.Kind
	// Bits holds a number.
	Bits uint64
	// Object is the address of a reference's object. It is zero for null, and if the object was Removed.
	Object  mem.Addr
	Removed *code.Object
	// Slot is where in the stack the value lies, or zero.
	Slot mem.Addr
	// Err says why there is no value.
	Err error
}

// ErrDead is the reason for a slot that the compiler dropped.
var ErrDead = errors.New("dead, and dropped by the compiler")

// recordsOf returns the records of a compiled frame's calls, the innermost first.
func (a *Activation) recordsOf(compiled *Compiled) ([]code.State, error) {
	if !compiled.Exact {
		return nil, ErrBetweenSites
	}
	return memo.Try(a.states, compiled.Site, func() ([]code.State, error) { return a.code.States(compiled.Blob, compiled.Site, compiled.Scopes) })
}

// stubMap returns the map of a stub or a native method's wrapper. It is empty if there is none.
func (a *Activation) stubMap(blob *code.Blob, pc mem.Addr) (*code.OopMap, error) {
	return a.cachedMap(a.code.StubOopMap, blob, pc)
}

func (a *Activation) cachedMap(find func(*code.Blob, mem.Addr) (*code.OopMap, error), blob *code.Blob, pc mem.Addr) (*code.OopMap, error) {
	return memo.Try(a.oopMaps, pc, func() (*code.OopMap, error) {
		oopMap, err := find(blob, pc)
		return cmp.Or(oopMap, &code.OopMap{}), err
	})
}

// slotOf returns where the stack holds a location of this frame, or zero for a register that no stub saved.
func (a *Activation) slotOf(at code.Location) mem.Addr {
	return cmp.Or(a.storedSlot(at), a.windowSlot(at))
}

// windowSlot returns where a register window is saved that holds a register. An out register is the callee's in register.
func (a *Activation) windowSlot(at code.Location) mem.Addr {
	reg, general := a.convention.generalRegister(at.Register)
	_, known := a.frame.Regs.Get(reg)
	switch {
	case !a.cpu.Windowed || !at.InRegister || !general || !known || a.frame.Interrupted:
		return 0
	case reg >= arch.L0:
		return a.SP().Add(mem.Offset(reg-arch.L0) * a.cpu.WordSize)
	case reg >= arch.O0 && a.younger != nil:
		window, _ := a.cpu.StackPointer(&a.younger.Regs)
		return window.Add(mem.Offset(reg-arch.O0+arch.I0-arch.L0) * a.cpu.WordSize)
	default:
		return 0
	}
}

// storedSlot is slotOf without register windows, which the walk has read, and not always from the stack.
func (a *Activation) storedSlot(at code.Location) mem.Addr {
	if !at.InRegister {
		return a.sp(&a.frame.Regs).Add(at.Offset)
	}
	if a.younger == nil || a.younger.Interrupted || a.frame.Interrupted {
		return 0
	}
	if stub, ok := a.younger.Code.(*Stub); ok && stub.Blob != nil {
		if oopMap, err := a.stubMap(stub.Blob, a.younger.Regs.PC); err == nil {
			if offset, saved := oopMap.Saved[at.Register]; saved {
				return a.sp(&a.younger.Regs).Add(offset)
			}
		}
	}
	return 0
}

// load reads size bytes from a location.
func (a *Activation) load(r *mem.Reader, at code.Location, size mem.Offset) uint64 {
	reg, general := a.convention.generalRegister(at.Register)
	if slot := a.storedSlot(at); slot != 0 {
		if at.InRegister && general && a.cpu.Order == binary.BigEndian { // the whole register was saved, and its low bytes come last
			slot = slot.Add(max(a.cpu.WordSize-size, 0))
		}
		return r.Uint(slot, size)
	}
	value, known := a.frame.Regs.Get(reg)
	if !general || !known || !a.frame.Interrupted && !a.cpu.Windowed && !a.cpu.Preserved.Has(reg) {
		r.Fail(fmt.Errorf("it is in %s, which is not saved here", a.code.RegisterName(at.Register)))
	}
	return uint64(value) & (math.MaxUint64 >> (64 - 8*size))
}

func (a *Activation) loadReference(r *mem.Reader, at code.Location, narrow bool) mem.Addr {
	if narrow || a.compressed {
		if slot := a.storedSlot(at); slot != 0 && !at.InRegister {
			a.memory.KeepWhole(mem.Span(slot, 4)) // a pack can't tell a compressed pointer from other data
		}
		return a.resolve(r, a.objects.Refs.Expand(uint32(a.load(r, at, 4))))
	}
	return a.resolve(r, mem.Addr(a.load(r, at, a.memory.WordSize)))
}

// recorded reads one slot as a scope records it. A number's Kind is Int or Long, by its width.
func (a *Activation) recorded(record code.Value) Value {
	r := a.memory.Reader()
	value := Value{Kind: bytecode.Int}
	switch record.Form {
	case code.Dead:
		return Value{Err: ErrDead}
	case code.Opaque:
		return Value{Err: errors.New("the compiler keeps it in a form that can't be read")}
	case code.Removed:
		return a.removed(record.Object)
	case code.Constant32:
		return Value{Kind: bytecode.Int, Bits: record.Bits}
	case code.Constant64:
		return Value{Kind: bytecode.Long, Bits: record.Bits}
	case code.ConstantReference:
		value.Kind = bytecode.Reference
		if record.Root != 0 {
			value.Object = a.objects.Root(r, record.Root)
		}
		value.Err = r.Err()
		return value
	case code.Bits32:
		value.Bits = a.load(r, record.Location, 4)
	case code.IntInLong:
		value.Bits = uint64(uint32(a.load(r, record.Location, 8)))
	case code.FloatInDouble:
		value.Bits = uint64(math.Float32bits(float32(math.Float64frombits(a.load(r, record.Location, 8)))))
	case code.Bits64:
		value.Kind, value.Bits = bytecode.Long, a.load(r, record.Location, 8)
	case code.Reference, code.NarrowReference:
		value.Kind, value.Object = bytecode.Reference, a.loadReference(r, record.Location, record.Form == code.NarrowReference)
	}
	value.Slot, value.Err = a.slotOf(record.Location), r.Err()
	return value
}

var errWrongType = errors.New("the compiler's record does not fit its type")

// recordedAs reads a value of a known kind from the start of records.
func (a *Activation) recordedAs(kind bytecode.Kind, records []code.Value) Value {
	switch {
	case len(records) == 0 || kind.Wide() && len(records) == 1:
		return Value{Kind: kind, Err: ErrDead}
	case !kind.Wide():
		return retyped(a.recorded(records[0]), kind)
	}
	second := a.recorded(records[1])
	if a.memory.WordSize == 8 || second.Err != nil {
		return retyped(second, kind)
	}
	// The halves lie as in an interpreted frame, where the second slot has the lower address.
	first, pair := a.recorded(records[0]), make([]byte, 8)
	a.memory.Order.PutUint32(pair, uint32(second.Bits))
	a.memory.Order.PutUint32(pair[4:], uint32(first.Bits))
	return Value{Kind: kind, Bits: a.memory.Order.Uint64(pair), Slot: second.Slot, Err: first.Err}
}

// retyped gives a value the kind that the bytecode has for it, unless that can't be what was recorded.
func retyped(value Value, kind bytecode.Kind) Value {
	if value.Err == nil && ((value.Kind == bytecode.Reference) != (kind == bytecode.Reference) || (value.Kind == bytecode.Long) != kind.Wide()) {
		value.Err = errWrongType
	}
	value.Kind = kind
	return value
}

// nativeHandles returns the slots in which a native method's wrapper keeps its reference arguments,
// in the order of the arguments. It saves those from registers at the bottom of its frame, then the
// class of a static method; the others stay above the frame.
func (a *Activation) nativeHandles(compiled *Compiled) ([]mem.Addr, error) {
	if a.frame.Interrupted {
		return nil, ErrBetweenSites
	}
	oopMap, err := a.stubMap(compiled.Blob, a.frame.Regs.PC)
	if err != nil {
		return nil, err
	}
	var slots []mem.Addr
	for _, reference := range oopMap.References {
		slots = append(slots, a.slotOf(reference.Location))
	}
	slices.Sort(slots)
	inFrame, _ := slices.BinarySearch(slots, a.sp(&a.frame.Regs).Add(compiled.Blob.FrameSize))
	if compiled.Blob.Compiled.Method.Static && inFrame > 0 {
		slots = slices.Delete(slots, inFrame-1, inFrame)
	}
	return slots, nil
}

// RegisterName names a general register as the CPU's manual does, and any other as the VM does.
func (a *Activation) RegisterName(register code.Register) string {
	if reg, general := a.convention.generalRegister(register); general {
		return a.cpu.RegName(reg)
	}
	return a.code.RegisterName(register)
}

// SavedRegister is a register of its caller that a stub keeps in its frame.
type SavedRegister struct {
	Name string
	Slot mem.Addr
}

// SavedRegisters lists the registers that a stub has saved. Each of the VM's numbers stands for 32 bits,
// so a register comes once for each part.
func (a *Activation) SavedRegisters() []SavedRegister {
	stub, ok := a.frame.Code.(*Stub)
	if !ok || stub.Blob == nil || a.frame.Interrupted {
		return nil
	}
	oopMap, err := a.stubMap(stub.Blob, a.frame.Regs.PC)
	if err != nil {
		return nil
	}
	var saved []SavedRegister
	for register, offset := range oopMap.Saved {
		if offset%a.memory.WordSize == 0 {
			saved = append(saved, SavedRegister{a.RegisterName(register), a.sp(&a.frame.Regs).Add(offset)})
		}
	}
	return saved
}
