package proc

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"sort"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/source"
	"corewalk/internal/unwind"
)

// Places implements source.Source.
func (s *Source) Places(ctx context.Context, locations []source.Location, options source.PlaceOptions) ([]model.Place, []model.Gap, error) {
	symbols := symbolsOf(s.process.Modules, locations)
	var threads []*thread
	var asked, places []model.Place
	var unknown []model.Gap
	var raw []*model.RawMemory
	withInstructions := func(now *instant, place model.Place, addr mem.Addr) model.Place {
		if place.Kind == model.PlaceCode && place.Size > 0 { // a header or table has no size
			place.Instructions = disassembler{s.process, now.runtime}.around(addr, addr, false, options.Instructions)
		}
		return place
	}
	now, err := s.pause(ctx, func(now *instant) (err error) {
		if asked, unknown, err = source.Resolve(locations, symbols, now.runtime.Values(), options.View); err != nil {
			return err
		}
		threads, _, _ = s.allThreads(now)
		places, raw = make([]model.Place, len(asked)), make([]*model.RawMemory, len(asked))
		for i := 0; i < len(asked) && ctx.Err() == nil; i++ {
			addr := asked[i].Address
			if options.Bytes > 0 {
				raw[i] = rawMemory(s.process, addr, options.Bytes)
			}
			if place, found := now.runtime.Place(addr, options.View); found {
				for n := range place.Calls {
					s.walker.Classify(&place.Calls[n], nil)
				}
				places[i] = withInstructions(now, place, addr) // generated code can change after the pause
			}
		}
		unknown = append(unknown, s.placeChunks(ctx, now.stacks, threads, asked, places)...)
		s.readMoreOfChunks(asked, places, raw, options)
		return ctx.Err()
	})
	if err != nil {
		return nil, nil, err
	}
	finder := placeFinder{s.process, s.walker, s.newDescriber(), mapThreads(s.process, threads)}
	for i := range places {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		place, addr := &places[i], asked[i].Address
		if place.Kind == "" {
			*place = withInstructions(now, finder.plainPlace(addr), addr)
		}
		*place = source.Answer(asked[i], *place)
		if _, err := s.process.Memory.Bytes(addr, 1); place.Kind == model.PlaceUnknown && mem.FailedFor(err, mem.NotPacked, mem.Withheld) {
			unknown = append(unknown, model.Gap{What: fmt.Sprint("what lies at ", addr), Why: err})
		}
		_, mapped := s.process.MappingAt(addr)
		if explained := place.Kind == model.PlaceCode || place.Object != nil || place.Class != nil; mapped && (options.AllRaw || !explained) {
			place.Memory = raw[i]
		}
	}
	return places, append(unknown, s.gaps(now, nil)...), nil
}

// readMoreOfChunks lengthens the default for used chunks, since what tells whose one is often follows a header. It belongs inside the pause.
func (s *Source) readMoreOfChunks(asked, places []model.Place, raw []*model.RawMemory, options source.PlaceOptions) {
	const chunkBytes = 384
	for i := range places {
		if chunk := places[i].Chunk; chunk != nil && chunk.State == model.ChunkUsed && raw[i] != nil && !options.AllRaw {
			addr := asked[i].Address
			raw[i] = rawMemory(s.process, addr, max(options.Bytes, int(min(chunk.End.Sub(addr), chunkBytes))))
		}
	}
}

// rawMemory reads size bytes, or those before the first that can't be read. It belongs inside the pause.
func rawMemory(p *process.Process, addr mem.Addr, size int) *model.RawMemory {
	data, err := p.ReadBulk(addr, make([]byte, size))
	raw := &model.RawMemory{Bytes: hex.EncodeToString(data)}
	if err != nil {
		raw.Unavailable = err.Error()
	}
	word := p.CPU.WordSize
	for c := mem.NewCursor(data, p.CPU.Order); c.Left() >= int(word); {
		raw.Words = append(raw.Words, mem.Addr(c.Word(word)))
	}
	return raw
}

// placeFinder knows the places that are the same in every process: stacks, libraries and mappings.
type placeFinder struct {
	process   *process.Process
	walker    *unwind.Walker
	describer *describer
	threads   *threadMap
}

// plainPlace describes an address that the runtime does not claim.
func (f placeFinder) plainPlace(addr mem.Addr) model.Place {
	if th := f.threads.records[addr]; th != nil {
		return model.Place{Kind: model.PlaceThread, Summary: "the runtime's record of the thread " + th.Label(), Start: th.Address, Thread: new(th.Ref())}
	}
	if part, ok := partAt(f.threads.frames, addr); ok {
		return f.framePlace(part, addr)
	}
	if part, ok := partAt(f.threads.stacks, addr); ok {
		place := model.PlaceIn(model.PlaceStack, part.Range, addr, "the stack of "+part.thread.Label()+", outside its frames")
		place.Thread = new(part.thread.Ref())
		return place
	}
	if module := f.process.ModuleAt(addr); module != nil {
		return f.modulePlace(module, addr)
	}
	mapping, ok := f.process.MappingAt(addr)
	switch {
	case !ok:
		return model.Place{Kind: model.PlaceUnknown, Summary: "not mapped"}
	case mapping.Path != "":
		return model.PlaceIn(model.PlaceUnknown, mapping.Range, addr, "in a mapping of "+mapping.Path)
	default:
		return model.PlaceIn(model.PlaceUnknown, mapping.Range, addr, "in anonymous memory")
	}
}

func (f placeFinder) framePlace(part stackPart, addr mem.Addr) model.Place {
	th := part.thread
	number, end := f.describer.describe(th, nil).span(part.frame)
	place := model.PlaceIn(model.PlaceStack, part.Range, addr, fmt.Sprintf("frame %d in the stack of %s", number, th.Label()))
	place.Thread, place.Frame, place.AtFault = new(th.Ref()), &number, th.AtFault != nil && *th.AtFault == number
	for _, call := range th.Frames[number:end] {
		place.Calls = append(place.Calls, *call)
	}
	return place
}

func (f placeFinder) modulePlace(module *process.Module, addr mem.Addr) model.Place {
	place := model.PlaceIn(model.PlaceModule, module.Range, addr, "in "+module.Name)
	symbol, named := module.SymbolAt(addr)
	if named {
		summary := symbol.Bare() + " in " + module.Name
		if symbol.Resolver {
			summary = "the IFUNC resolver that chooses the code of " + summary
		}
		place = model.PlaceIn(model.PlaceModule, symbol.Range, addr, summary)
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
		place.Kind, place.Calls = model.PlaceCode, f.walker.AppendCalls(nil, &frame)
	}
	return place
}

// symbolsOf returns the addresses of the locations' names. Overloads, and symbols of one name in several libraries, each give one.
func symbolsOf(modules []*process.Module, locations []source.Location) map[string][]mem.Addr {
	symbols := map[string][]mem.Addr{}
	for _, location := range locations {
		if location.Name != "" {
			symbols[location.Name] = addressesOf(modules, location.Name)
		}
	}
	return symbols
}

func addressesOf(modules []*process.Module, name string) (addrs []mem.Addr) {
	if i := slices.IndexFunc(modules, func(m *process.Module) bool { return m.Name == name }); i >= 0 {
		return []mem.Addr{modules[i].Start}
	}
	// Only a mangled name that holds the last identifier is worth demangling.
	identifier := name[strings.LastIndexAny(name, ":~")+1:]
	identifier, _, _ = strings.Cut(identifier, "<")
	for _, module := range modules {
		for symbol := range module.Symbols() {
			if strings.Contains(symbol.Name, identifier) && (symbol.Name == name || symbol.Bare() == name && !strings.HasSuffix(symbol.Name, ".cold")) {
				addrs = append(addrs, symbol.Start)
			}
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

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
