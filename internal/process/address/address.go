// Package address works out what the address of a fault is, as far as any kind of evidence can tell it:
// from the list of mappings, and from the faulting instruction with its registers.
package address

import (
	"slices"
	"sort"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

const page = 4096

// Space is the address space of a crashed process.
type Space struct {
	// Mappings is sorted.
	Mappings []process.Mapping
	// IsLibrary reports whether a mapping is part of a library or program.
	IsLibrary func(process.Mapping) bool
	// StackOf returns the thread whose stack a mapping is, or nil.
	StackOf func(process.Mapping) *model.Thread
}

// Locate describes the address of a signal that has one.
func (s Space) Locate(signal arch.Signal) (found model.FaultAddress) {
	addr := signal.Addr
	i := sort.Search(len(s.Mappings), func(i int) bool { return s.Mappings[i].End > addr })
	mapped := i < len(s.Mappings) && s.Mappings[i].Contains(addr)
	switch {
	case mapped && signal.FoundNoMapping(): // the crash handler has mapped something there since
		return model.FaultAddress{Unmapped: true}
	case mapped:
		found.Mapping = s.describe(i)
		if i+1 < len(s.Mappings) && s.Mappings[i+1].Start == s.Mappings[i].End {
			found.Above = s.describe(i + 1)
		}
	case signal.Name == "SIGSEGV" && !signal.WasDenied():
		found.Unmapped = true
	default: // another thread has unmapped it since, or the list is not whole
		return found
	}
	if i > 0 && addr-s.Mappings[i-1].End < page && (s.Mappings[i-1].Write || s.Mappings[i-1].Path != "") {
		found.Below = s.describe(i - 1)
	}
	return found
}

func (s Space) describe(i int) *model.Mapping {
	m := s.Mappings[i]
	described := &model.Mapping{Range: m.Range, Write: m.Write, Execute: m.Execute, Path: m.Path, FileOffset: m.FileOffset, Deleted: m.Deleted, Library: s.IsLibrary(m)}
	if m.Write && m.Path == "" {
		described.StackOf = s.StackOf(m)
	}
	return described
}

// Pointer judges the pointer through which a bad access went. The registers are those of the faulting instruction,
// which memory must hold only if the signal has no address.
func Pointer(cpu *arch.CPU, memory *mem.Memory, regs *arch.Regs, signal arch.Signal) model.BadPointer {
	if signal.HasAddr {
		return judge(signal.Addr)
	}
	fault, ok := cpu.ProtectionFaultAt(memory, regs)
	switch {
	case !ok:
		return model.BadPointer{}
	case fault.Misaligned:
		return model.BadPointer{Kind: model.PointerMisaligned}
	}
	pointer := judge(fault.Pointer)
	if pointer.IsReturn = fault.IsReturn; pointer.Kind == "" {
		pointer.Kind = model.PointerNoncanonical
	}
	return pointer
}

// judge knows the values that were never an address. A pattern may have had the offset of a field added.
func judge(value mem.Addr) model.BadPointer {
	const everyByte = 0x0101010101010101
	high := value >> 32
	repeated := high<<32 | high
	if isText(value) && (value-repeated >= page || repeated != high&0xff*everyByte) {
		return model.BadPointer{Kind: model.PointerText}
	}
	patterns := []mem.Addr{0xdeadbeef, 0xbaadf00d, 0xbaadbabe, 0xcdcdcdcd, 0xdddddddd, 0xfeeefeee}
	if !arch.IsCanonical(repeated) {
		patterns = append(patterns, repeated)
	}
	if i := slices.IndexFunc(patterns, func(pattern mem.Addr) bool { return value-pattern < 256 }); i >= 0 {
		return model.BadPointer{Kind: model.PointerPattern, Pattern: patterns[i]}
	}
	return model.BadPointer{}
}

// isText wants seven or eight characters. Six can be an ordinary address, unless the last is a small letter.
func isText(value mem.Addr) bool {
	count, last := 0, byte(0)
	for ; value != 0; value >>= 8 {
		if count, last = count+1, byte(value); last < ' ' || last > '~' {
			return false
		}
	}
	return count > 6 || count == 6 && last >= 'a' && last <= 'z'
}

// Vacated reports whether an unmapped address lies close enough below a mapping to have held size bytes of
// another. Linux puts each new mapping right below an older one.
func Vacated(mappings []process.Mapping, addr mem.Addr, size mem.Addr) bool {
	i := sort.Search(len(mappings), func(i int) bool { return mappings[i].End > addr })
	return i < len(mappings) && max(mappings[i].Start, addr)-addr <= size && addr >= size
}

// Instruction returns the instruction at pc that raised a SIGILL, or the trap there that raised a SIGTRAP, or nil.
func Instruction(cpu *arch.CPU, memory *mem.Memory, pc mem.Addr, signal arch.Signal) *arch.Illegal {
	const longest = 15
	illegal := cpu.IllegalAt(memory.Peek(mem.Span(pc, longest)), pc)
	// On x86-64, the pc of a SIGTRAP is past its instruction.
	if illegal != nil && signal.Name == "SIGTRAP" && (illegal.Kind != arch.IllegalTrap || cpu.Name == "amd64") {
		return nil
	}
	return illegal
}
