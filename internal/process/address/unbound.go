package address

import (
	"path"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// UsesMusl reports whether musl's dynamic linker is among some mappings. Debian's name for it is a link to libc.so.
func UsesMusl(mappings []process.Mapping) bool {
	return slices.ContainsFunc(mappings, func(m process.Mapping) bool {
		return strings.HasPrefix(path.Base(m.Path), "ld-musl-") || strings.HasSuffix(m.Path, "musl/libc.so")
	})
}

// UnboundCaller takes the registers after a jump to a bad address. It returns the path of the library that called through a slot
// which holds what its file does, or nothing. That is an address in its PLT, with no bias, and so near the start of its code.
func UnboundCaller(cpu *arch.CPU, memory *mem.Memory, regs *arch.Regs, mappings []process.Mapping) string {
	const entrySize, secondInstruction, largestTable, head = 16, 6, 1 << 20, 1024
	target := regs.PC
	within, exact := unboundCallSite(cpu, memory, regs)
	exact = exact || target%entrySize == secondInstruction // from which an entry binds on x86
	i := slices.IndexFunc(mappings, func(m process.Mapping) bool { return m.Contains(within) })
	if i < 0 || mappings[i].Path == "" || target <= head || !exact && target%entrySize != 0 {
		return ""
	}
	library := mappings[i].Path
	start := loadAddress(mappings[:i+1], library)
	entry := start + target
	if !slices.ContainsFunc(mappings, func(m process.Mapping) bool {
		// A small number in a function pointer is more often a multiple of 16, so that counts only at the table's head.
		near := exact || m.Start != start && entry-m.Start < head
		return m.Execute && m.Path == library && m.Contains(entry) && entry-m.Start < largestTable && near
	}) {
		return ""
	}
	return library
}

// loadAddress returns where the last copy of a file begins. A small file's first page is also mapped as its data.
func loadAddress(mappings []process.Mapping, file string) (start mem.Addr) {
	var last process.Mapping
	for _, m := range mappings {
		if m.Path != file {
			continue
		}
		if m.FileOffset == 0 && m.Start != last.End && (m.Execute || !last.Execute) {
			start = m.Start
		}
		last = m
	}
	return start
}

// unboundCallSite returns an address in the library that made the call, or zero, and whether the call was surely from its PLT.
func unboundCallSite(cpu *arch.CPU, memory *mem.Memory, regs *arch.Regs) (within mem.Addr, fromTable bool) {
	if cpu.CallPushes != 0 {
		sp, _ := cpu.StackPointer(regs)
		within, _ = memory.Ptr(sp)
		return within, false
	}
	const slotRegister, targetRegister = 16, 17 // as each entry of arm64 leaves them
	if target, _ := regs.Get(targetRegister); cpu.Windowed || target != regs.PC {
		return 0, false
	}
	within, _ = regs.Get(slotRegister)
	return within, true
}
