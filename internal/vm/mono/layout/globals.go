package layout

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
)

const word = eglib.Word

// Global is a variable of the runtime that may hold a pointer.
type Global struct{ Addr, Value mem.Addr }

// Globals holds the runtime's variables. A stripped runtime names none, so each is known by what it leads to.
type Globals struct {
	memory *mem.Memory
	// Image is all of the runtime's module, and Data where its variables lie.
	Image mem.Range
	Data  []mem.Range
	// Pointers lists those that may point to something outside the runtime's own image.
	Pointers []Global
}

// ScanGlobals reads the writable data of the module that occupies image.
func ScanGlobals(memory *mem.Memory, image mem.Range, data []mem.Range) *Globals {
	globals := &Globals{memory: memory, Image: image, Data: data}
	for _, part := range data {
		for addr, value := range memory.Search().Words(part) {
			if MayPoint(value) && !image.Contains(value) {
				globals.Pointers = append(globals.Pointers, Global{addr, value})
			}
		}
	}
	return globals
}

// HasValue reports whether any variable has a value.
func (g *Globals) HasValue(value mem.Addr) bool {
	for _, part := range g.Data {
		for addr, found := range g.memory.Search().Words(part) {
			if found == value {
				return PointsTo(g.memory, addr, value)
			}
		}
	}
	return false
}

// MayPoint reports whether a value can be the address of a structure. It saves reads that must fail.
func MayPoint(value mem.Addr) bool {
	const lowest, addressBits = 1 << 16, 57
	return value >= lowest && value>>addressBits == 0 && value%mem.Addr(word) == 0
}

// Proof reports whether a pointer leads to the structure that is sought.
type Proof func(memory *mem.Memory, pointer mem.Addr) bool

// Find returns the first variable whose value passes a proof.
func (g *Globals) Find(proves Proof) (Global, bool) {
	for _, global := range g.Pointers {
		if g.confirm(global, proves) {
			return global, true
		}
	}
	return Global{}, false
}

// FindAll returns every variable whose value passes a proof.
func (g *Globals) FindAll(proves Proof) (found []Global) {
	for _, global := range g.Pointers {
		if g.confirm(global, proves) {
			found = append(found, global)
		}
	}
	return found
}

// confirm repeats a proof that succeeds through the plain memory, so that a pack holds it.
func (g *Globals) confirm(global Global, proves Proof) bool {
	if !proves(g.memory.Search(), global.Value) {
		return false
	}
	value, err := g.memory.Ptr(global.Addr)
	return err == nil && proves(g.memory.Metadata(), value)
}

// FindField returns the first offset in [from, to) at which a structure has a pointer that passes a proof.
func FindField(memory *mem.Memory, structure mem.Addr, from, to mem.Offset, proves Proof) (mem.Offset, bool) {
	passes := func(memory *mem.Memory, offset mem.Offset) bool {
		value, err := memory.Ptr(structure.Add(offset))
		return err == nil && value != 0 && proves(memory, value)
	}
	for offset := from; offset < to; offset += word {
		if passes(memory.Search(), offset) && passes(memory.Metadata(), offset) {
			return offset, true
		}
	}
	return 0, false
}

// Is returns the proof that a pointer has a given value.
func Is(want mem.Addr) Proof {
	return func(_ *mem.Memory, pointer mem.Addr) bool { return pointer == want }
}

// PointsTo reports whether the word at addr is readable and holds want.
func PointsTo(memory *mem.Memory, addr, want mem.Addr) bool {
	value, err := memory.Ptr(addr)
	return err == nil && value == want
}

// IsMemPool proves a MonoMemPool that has not been destroyed: its free space lies in a block that it owns.
func IsMemPool(memory *mem.Memory, pool mem.Addr) bool {
	if !MayPoint(pool) {
		return false
	}
	r := memory.Reader()
	size, free, end := r.U32(pool.Add(word)), r.Ptr(pool.Add(2*word)), r.Ptr(pool.Add(3*word))
	allocated := r.U32(pool.Add(4 * word))
	return r.Err() == nil && size > 0 && size <= allocated && MayPoint(free) && free <= end && end-free <= mem.Addr(allocated)
}
