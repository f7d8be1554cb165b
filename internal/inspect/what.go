package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// WhatOptions say how much of an object What shows.
type WhatOptions struct {
	// Depth counts levels of fields. Elements and Characters limit each array, and the string at an address.
	Depth, Elements, Characters int
	// Instructions counts those on each side of an address in code.
	Instructions int
	// Bytes is how much raw memory to show. Unless AllRaw is set, that is only for what is no code, object or class.
	Bytes  int
	AllRaw bool
}

// What says what lies at each location.
func (t *Target) What(ctx context.Context, locations []Location, options WhatOptions) (*report.What, error) {
	addrs, unknown, err := t.resolve(locations)
	if err != nil {
		return nil, err
	}
	raw := make([]*report.RawMemory, len(addrs))
	answer := &report.What{Target: t.info(), Places: make([]report.Place, len(addrs))}
	view := vm.View{Depth: options.Depth, Elements: options.Elements, Text: options.Characters}
	now, err := t.observe(ctx, func(now *instant) error {
		finder, ok := now.snapshot.(vm.PlaceFinder)
		for i := 0; i < len(addrs) && ctx.Err() == nil; i++ {
			if options.Bytes > 0 {
				raw[i] = now.rawMemory(addrs[i], options.Bytes)
			}
			if !ok {
				continue
			}
			if place, found := finder.Place(addrs[i], view); found {
				answer.Places[i] = place
				now.addInstructions(&answer.Places[i], addrs[i], options.Instructions) // generated code can change after the pause
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	threads := now.mapThreads()
	for i, addr := range addrs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		place := &answer.Places[i]
		if place.Kind == "" {
			*place = now.plainPlace(threads, addr)
			now.addInstructions(place, addr, options.Instructions)
		}
		place.Address = report.Addr(addr)
		_, mapped := now.process.MappingAt(addr)
		if explained := place.Kind == report.PlaceCode || place.Object != nil || place.Class != nil; mapped && (options.AllRaw || !explained) {
			place.Memory = raw[i]
		}
	}
	answer.Header = newHeader(slices.Concat(unknown, now.header(nil).Gaps))
	return answer, nil
}

func (now *instant) addInstructions(place *report.Place, addr mem.Addr, count int) {
	if place.Kind == report.PlaceCode && place.Size > 0 { // a header or table has no size
		place.Instructions = now.instructionsAround(addr, addr, false, count)
	}
}

// plainPlace describes an address that the runtime does not claim.
func (now *instant) plainPlace(threads *threadMap, addr mem.Addr) report.Place {
	if th := threads.records[report.Addr(addr)]; th != nil {
		return report.Place{Kind: report.PlaceThread, Summary: "the runtime's record of the thread " + th.Label(), Start: th.Address, Thread: new(th.Ref())}
	}
	if part, ok := partAt(threads.frames, addr); ok {
		return now.framePlace(part, addr)
	}
	if part, ok := partAt(threads.stacks, addr); ok {
		place := report.PlaceIn(report.PlaceStack, part.Range, addr, "the stack of "+part.thread.Label()+", outside its frames")
		place.Thread = new(part.thread.Ref())
		return place
	}
	if module := now.process.ModuleAt(addr); module != nil {
		return now.modulePlace(module, addr)
	}
	mapping, ok := now.process.MappingAt(addr)
	switch {
	case !ok:
		return report.Place{Kind: report.PlaceUnknown, Summary: "not mapped"}
	case mapping.Path != "":
		return report.PlaceIn(report.PlaceUnknown, mapping.Range, addr, "in a mapping of "+mapping.Path)
	default:
		return report.PlaceIn(report.PlaceUnknown, mapping.Range, addr, "in anonymous memory")
	}
}

func (now *instant) framePlace(part stackPart, addr mem.Addr) report.Place {
	th := part.thread
	now.describe([]*thread{th})
	number := int(th.calls[part.frame])
	place := report.PlaceIn(report.PlaceStack, part.Range, addr, fmt.Sprintf("frame %d in the stack of %s", number, th.Label()))
	place.Thread, place.Frame, place.Calls = new(th.Ref()), &number, th.callsOf(part.frame)
	return place
}

func (now *instant) modulePlace(module *process.Module, addr mem.Addr) report.Place {
	place := report.PlaceIn(report.PlaceModule, module.Range, addr, "in "+module.Name)
	symbol, named := module.SymbolAt(addr)
	if named {
		summary := symbol.Bare() + " in " + module.Name
		if symbol.Resolver {
			summary = "the IFUNC resolver that chooses the code of " + summary
		}
		place = report.PlaceIn(report.PlaceModule, symbol.Range, addr, summary)
		place.Symbol = symbol.Name
	}
	place.Module = module.Name
	// Variables can be executable: constants where the linker puts them with the code, and on SPARC all data.
	isCode := func(s process.Segment) bool {
		return s.Contains(addr) && s.Execute && (symbol.Function || !named && !s.Write)
	}
	if slices.ContainsFunc(module.Layout.Segments, isCode) {
		frame := unwind.Frame{Interrupted: true}
		frame.Regs.PC = addr
		place.Kind, place.Calls = report.PlaceCode, now.walker.AppendCalls(nil, &frame)
	}
	return place
}

// threadMap finds the thread that an address belongs to.
type threadMap struct {
	records map[report.Addr]*thread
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

func (now *instant) mapThreads() *threadMap {
	m := &threadMap{records: map[report.Addr]*thread{}}
	tenants := map[mem.Range][]int{}
	for _, th := range now.threads {
		if th.Address != 0 {
			m.records[th.Address] = th
		}
		if th.stack == nil || th.TID == 0 || len(th.stack.Frames) == 0 {
			continue
		}
		frames := th.stack.Frames
		sp := func(i int) mem.Addr { return mem.Addr(now.stackAddress(&frames[i].Regs, now.process.CPU.SP)) }
		for i := range len(frames) - 1 {
			if mapping, _ := now.process.MappingAt(sp(i)); sp(i) < sp(i+1) && mapping.Contains(sp(i+1)-1) && frames[i+1].FoundBy != report.FoundByAnchor {
				m.frames = append(m.frames, stackPart{mem.Range{Start: sp(i), End: sp(i + 1)}, th, i})
			}
		}
		if mapping, ok := now.process.MappingAt(sp(len(frames) - 1)); ok && !th.Virtual {
			tenants[mapping.Range] = append(tenants[mapping.Range], th.TID)
			m.stacks = append(m.stacks, stackPart{Range: mapping.Range, thread: th})
		}
	}
	// Stacks with no guard pages between them share a mapping.
	m.stacks = slices.DeleteFunc(m.stacks, func(part stackPart) bool { return len(tenants[part.Range]) > 1 })
	for _, parts := range [][]stackPart{m.frames, m.stacks} {
		slices.SortStableFunc(parts, func(a, b stackPart) int { return cmp.Compare(a.Start, b.Start) })
	}
	return m
}
