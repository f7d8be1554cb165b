package libc

import (
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// glibc keeps a thread's control block near the top of its stack, with only its static thread-local storage above.
const (
	largestBlock   = 2560
	largestStorage = 1 << 20
	smallestStack  = 16 << 10
	smallestPage   = 4096
)

// StackOf returns the addresses of a thread's stack. The kernel may have merged its mapping with a neighbour's.
func StackOf(p *process.Process, thread *process.Thread) (mem.Range, bool) {
	sp, _ := p.CPU.StackPointer(&thread.Regs)
	if thread.TID == p.OwnPID {
		if first, ok := p.MappingAt(p.Auxv[process.AuxRandom]); ok && (first.Contains(sp) || p.NotForked) {
			return first.Range, true
		}
	}
	if stack, ok := recordedStack(p, mem.Span(thread.ThreadPointer-largestBlock, 2*largestBlock)); ok {
		return stack, true
	}
	mapping, ok := p.MappingAt(sp)
	if mapping.Contains(p.Auxv[process.AuxRandom]) {
		return mapping.Range, true
	}
	if guard, guarded := p.MappingAt(mapping.Start - 1); !ok || !guarded || guard.Read {
		return mem.Range{}, false // the program has made this stack itself, and only it knows the bounds
	}
	if top := max(sp, thread.ThreadPointer); mapping.Contains(top) && mapping.End.Sub(top) > largestStorage {
		mapping.End = top.AlignUp(smallestPage)
	}
	return mapping.Range, true
}

// EndedStacks returns the stacks that glibc keeps of threads that have exited: a few for reuse, and all that nobody has joined.
// It reads only pages that the process holds.
func EndedStacks(p *process.Process, running, held mem.Ranges) (stacks []mem.Range) {
	const searched = 2 * smallestPage
	for _, m := range p.Mappings {
		if !m.Write || m.Path != "" {
			continue
		}
		for _, rest := range (mem.Ranges{m.Range}).Without(running.Within(m.Range)) {
			// From 2.42 guard pages lie inside mappings, so that one can hold many stacks.
			for rest.Size() >= searched {
				top := held.Within(mem.Span(rest.End-searched, searched))
				if len(top) == 0 {
					break
				}
				stack, ok := recordedStack(p, top[len(top)-1])
				if !ok || stack.End != rest.End {
					break
				}
				stacks, rest.End = append(stacks, stack), stack.Start
			}
		}
	}
	return stacks
}

// recordedStack looks for a control block's record of the stack that it lies in: an address and a size. The block is known
// by a distance in its list of robust mutexes, which the kernel fixes.
func recordedStack(p *process.Process, within mem.Range) (mem.Range, bool) {
	const futexOffset = ^mem.Addr(31)
	var list, previous mem.Addr
	for slot, value := range p.Memory.Search().Words(within) {
		stack := mem.Range{Start: previous, End: previous + value}
		switch {
		case value == futexOffset:
			list = slot
		case list != 0 && slot-list < largestBlock && previous%smallestPage == 0 && previous != 0 && value >= smallestStack &&
			stack.Contains(slot) && stack.End.Sub(slot) < largestStorage:
			return mem.Range{Start: stack.Start, End: stack.End.AlignUp(smallestPage)}, true
		}
		previous = value
	}
	return mem.Range{}, false
}
