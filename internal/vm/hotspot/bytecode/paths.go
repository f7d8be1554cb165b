package bytecode

import "slices"

// Entry stands for the start of a method among the indices of bytecodes.
const Entry = -1

// edge leads to or from an instruction. If it is thrown, the instruction at its start did not complete.
type edge struct {
	index  int
	thrown bool
}

// Stop is asked about each bytecode on a path, and ends that path by returning true.
type Stop func(bci int, thrown bool) bool

// edges links the instructions in both directions, when first needed.
func (f *Flow) edges() (before, after [][]edge) {
	if f.before != nil {
		return f.before, f.after
	}
	f.before, f.after = make([][]edge, len(f.code)), make([][]edge, len(f.code))
	for from := range f.code {
		link := func(to int, thrown bool) {
			f.before[to], f.after[from] = append(f.before[to], edge{from, thrown}), append(f.after[from], edge{to, thrown})
		}
		in := &f.code[from]
		for _, to := range in.targets {
			link(to, false)
		}
		if !in.ends && from+1 < len(f.code) {
			link(from+1, false)
		}
		for _, to := range f.handlersOf(in) {
			link(to, true)
		}
	}
	return f.before, f.after
}

// Before follows every path backwards from a bytecode, and reports whether one comes to the method's entry.
func (f *Flow) Before(bci int, stop Stop) bool {
	before, _ := f.edges()
	return f.walk(before, bci, stop, func(index int) bool { return index == 0 })
}

// After follows every path onwards from a bytecode, and reports whether one comes to a return or a throw.
func (f *Flow) After(bci int, stop Stop) bool {
	_, after := f.edges()
	return f.walk(after, bci, stop, func(index int) bool { return f.code[index].ends && len(after[index]) == 0 })
}

func (f *Flow) walk(edges [][]edge, bci int, stop Stop, isEnd func(index int) bool) (ends bool) {
	start, ok := f.indexOf(bci)
	if !ok {
		return true
	}
	seen := make([]bool, len(f.code))
	seen[start] = true
	for pending := []int{start}; len(pending) > 0; {
		index := pending[len(pending)-1]
		pending, ends = pending[:len(pending)-1], ends || isEnd(index)
		for _, next := range edges[index] {
			if !stop(f.code[next.index].bci, next.thrown) && !seen[next.index] {
				seen[next.index], pending = true, append(pending, next.index)
			}
		}
	}
	return ends
}

// Stores lists, in order, the bytecodes that may have given a slot the value that it has at bci. Entry may be one.
func (f *Flow) Stores(bci, slot int) (stores []int) {
	fromEntry := f.Before(bci, func(bci int, thrown bool) bool {
		stored := !thrown && f.StoresTo(bci, slot)
		if stored {
			stores = append(stores, bci)
		}
		return stored
	})
	if fromEntry {
		stores = append(stores, Entry)
	}
	slices.Sort(stores)
	return slices.Compact(stores)
}

// StoresTo reports whether the bytecode at bci writes a slot.
func (f *Flow) StoresTo(bci, slot int) bool {
	index, ok := f.indexOf(bci)
	return ok && f.code[index].slot <= slot && slot < f.code[index].slot+f.code[index].width()
}

// Loads lists the bytecodes that read a slot, but for those that only compare a long with zero.
func (f *Flow) Loads(slot int) (loads []int) {
	for i, in := range f.code {
		compares := i+2 < len(f.code) && f.code[i+1].op == opLconst0 && f.code[i+2].op == opLcmp
		if in.reads && in.slot == slot && !compares {
			loads = append(loads, in.bci)
		}
	}
	return loads
}
