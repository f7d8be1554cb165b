package proc

import (
	"cmp"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// threadMap finds the thread that an address belongs to.
type threadMap struct {
	records map[mem.Addr]*thread
	// frames and stacks are sorted by address.
	frames, stacks []stackPart
}

type stackPart struct {
	mem.Range
	thread *thread
	frame  int
}

func partAt(parts []stackPart, addr mem.Addr) (stackPart, bool) {
	i := sort.Search(len(parts), func(i int) bool { return parts[i].Start > addr }) - 1
	if i < 0 || !parts[i].Contains(addr) {
		return stackPart{}, false
	}
	return parts[i], true
}

func mapThreads(p *process.Process, threads []*thread) *threadMap {
	m := &threadMap{records: map[mem.Addr]*thread{}}
	tids := map[mem.Range][]int{}
	for _, th := range threads {
		if th.Address != 0 {
			m.records[th.Address] = th
		}
		if th.stack == nil || th.TID == 0 || len(th.stack.Frames) == 0 {
			continue
		}
		frames := th.stack.Frames
		sp := func(i int) mem.Addr { return stackAddress(p.CPU, &frames[i].Regs, p.CPU.SP) }
		for i := range len(frames) - 1 {
			if mapping, _ := p.MappingAt(sp(i)); sp(i) < sp(i+1) && mapping.Contains(sp(i+1)-1) && frames[i+1].FoundBy != model.FoundByAnchor {
				m.frames = append(m.frames, stackPart{mem.Range{Start: sp(i), End: sp(i + 1)}, th, i})
			}
		}
		if mapping, ok := p.MappingAt(sp(len(frames) - 1)); ok && !th.Virtual {
			tids[mapping.Range] = append(tids[mapping.Range], th.TID)
			m.stacks = append(m.stacks, stackPart{Range: mapping.Range, thread: th})
		}
	}
	// Stacks with no guard pages between them share a mapping.
	m.stacks = slices.DeleteFunc(m.stacks, func(part stackPart) bool { return len(tids[part.Range]) > 1 })
	for _, parts := range [][]stackPart{m.frames, m.stacks} {
		slices.SortStableFunc(parts, func(a, b stackPart) int { return cmp.Compare(a.Start, b.Start) })
	}
	return m
}
