package core

import (
	"bytes"
	"sort"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// gdbCopyStep is how much of a mapping gdb copies at once. It gives up at the first step that has an
// unreadable page, and leaves zeros from there to the mapping's end.
const gdbCopyStep = 1 << 20

// zeroBlock is how many bytes are tested for zeros at once.
const zeroBlock = 4096

// dropUncopiedStacks marks those zeros as not saved. From 2.42, glibc has a stack's guard page inside its mapping.
//
// Neither a stack nor its thread's control block is ever all zeros, not even after an overrun, which spares the
// youngest frame. So a run of zero steps that covers one of them was not copied.
func (l *layout) dropUncopiedStacks(threads []process.Thread, cpu *arch.CPU) {
	zeroTails := map[int]mem.Addr{}
	for i := range threads {
		sp, _ := cpu.StackPointer(&threads[i].Regs)
		for _, addr := range [...]mem.Addr{sp, threads[i].ThreadPointer} {
			index := sort.Search(len(l.regions), func(i int) bool { return l.regions[i].End > addr })
			if index == len(l.regions) || l.mappings[index].Path != "" {
				continue
			}
			r := &l.regions[index]
			if near := r.view(addr, zeroBlock); near == nil || !isZero(near) {
				continue
			}
			tail, known := zeroTails[index]
			if !known {
				tail = r.zeroTail()
				zeroTails[index] = tail
			}
			if addr >= tail {
				r.data, r.uncopied = r.data[:tail.Sub(r.Start)], true
			}
		}
	}
}

// zeroTail returns the start of the first of gdb's steps after which the region has only zeros.
func (r *region) zeroTail() mem.Addr {
	rest := r.data
	for len(rest) > 0 {
		last := max(len(rest)-zeroBlock, 0)
		if !isZero(rest[last:]) {
			break
		}
		rest = rest[:last]
	}
	return r.Start + mem.Addr(len(rest)).AlignUp(gdbCopyStep)
}

func isZero(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1])
}
