package process

import "corewalk/internal/mem"

// maxTID is Linux's limit on the ids of threads.
const maxTID = 1 << 22

// RecordedTID returns the id in the C library's control block at a thread's pointer, and false if no such
// block is there. It is the id by which the process knows the thread. A thread that the C library did not
// start mostly shares the block of its parent.
func (p *Process) RecordedTID(thread *Thread) (int, bool) {
	if p.OS != "linux" || p.CPU.WordSize != 8 || thread.ThreadPointer == 0 {
		return 0, false
	}
	field, found := p.glibcTIDField(thread.ThreadPointer)
	if !found && p.CPU.Name == "amd64" {
		field, found = p.muslTIDField(thread.ThreadPointer)
	}
	if !found {
		return 0, false
	}
	tid := int(p.Memory.Reader().I32(field))
	return tid, 0 < tid && tid <= maxTID
}

// glibcTIDField goes by the list of robust mutexes, which follows the id. The kernel fixes that list's
// layout: two pointers, and then a distance that is always the same.
func (p *Process) glibcTIDField(pointer mem.Addr) (mem.Addr, bool) {
	const futexOffset, fromTID = ^mem.Addr(31), 24
	const usualPlace, largestBlock = 744, 2560
	isListEnd := func(slot mem.Addr) bool {
		r, head := p.Memory.Reader(), slot-8
		// The list's last entry leads back to its head, and an empty list is its own last entry.
		return r.Ptr(slot) == futexOffset && r.Ptr(r.Ptr(head-8)&^1) == head
	}
	if slot := pointer + usualPlace; isListEnd(slot) {
		return slot - fromTID, true
	}
	// The block lies after the pointer or before it, depending on the CPU.
	for slot, value := range p.Memory.Search().Words(mem.Span(pointer-largestBlock, 2*largestBlock)) {
		if value == futexOffset && isListEnd(slot) {
			return slot - fromTID, true
		}
	}
	return 0, false
}

// muslTIDField knows the block of musl 1.2 on x86-64, which points to itself and is in a ring with the others.
func (p *Process) muslTIDField(pointer mem.Addr) (mem.Addr, bool) {
	const previous, next, tid = 16, 24, 48
	r := p.Memory.Reader()
	return pointer + tid, r.Ptr(pointer) == pointer && r.Ptr(r.Ptr(pointer+next)+previous) == pointer
}
