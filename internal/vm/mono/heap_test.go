package mono

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"
	"time"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/report"
	"corewalk/internal/spill"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/gcheap"
	"corewalk/internal/vm/mono/sgen"
)

func shop(args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/heap", Args: args, NoThreadDump: true}
}

// openHeap is a heap with what it was read from.
type openHeap struct {
	heap.Heap
	spaces *sgen.Heap
	stacks []vm.Stack
}

// withHeap runs use in a pause.
func withHeap(t *testing.T, runtime *Runtime, use func(h openHeap, collecting bool)) {
	t.Helper()
	if err := runtime.engine.Process.Pause(func(threads []process.Thread) error {
		s := runtime.Snapshot(threads, &model.Gaps{})
		stacks := walkAll(runtime.engine.Process, s, threads)
		h, err := s.Heap(context.Background(), vm.HeapRequest{Stacks: stacks})
		if err == nil {
			spaces, _ := s.(snapshot).HeapReader.(*gcheap.Reader).Spaces()
			use(openHeap{h, spaces, stacks}, s.Collection() == vm.Moving)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func countOf(census *heapgraph.Census, class string) report.Amount {
	for _, row := range census.Classes {
		if row.Name == class {
			return report.Amount{Count: row.Count, Bytes: row.Bytes}
		}
	}
	return report.Amount{}
}

// survivors returns how many of the dropped objects the program has found alive after its collections.
func survivors(t *testing.T, output string) (count int64) {
	t.Helper()
	_, rest, _ := strings.Cut(output, "SURVIVORS ")
	if _, err := fmt.Sscan(rest, &count); err != nil {
		t.Fatalf("%v in %q", err, output)
	}
	return count
}

func wantKnownCounts(t *testing.T, census *heapgraph.Census) {
	t.Helper()
	for class, want := range map[string]report.Amount{
		"Acme.Order":     {Count: 50000, Bytes: 50000 * 32},
		"Acme.Young":     {Count: 1234, Bytes: 1234 * 16},
		"Acme.Boulder[]": {Count: 3, Bytes: 3*32 + 700000*8},
		"Acme.Pair[,]":   {Count: 1, Bytes: 32 + 6*16 + 2*8},
	} {
		if got := countOf(census, class); got != want {
			t.Errorf("%s: got %+v, want %+v", class, got, want)
		}
	}
}

func TestHeap(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		for _, options := range []string{"", "major=marksweep,minor=split,nursery-size=16m"} {
			s := shop()
			s.Env = []string{"MONO_GC_PARAMS=" + options}
			core := mono.Idle(t, s)
			withHeap(t, openCore(t, core.Path), func(h openHeap, collecting bool) {
				graph, err := heapgraph.Build(context.Background(), h, spill.New(0), nil)
				if err != nil || collecting || graph.Lost.Places > 0 || len(h.Gaps()) > 0 {
					t.Fatalf("with %q: %v, collecting %v, %+v, %+v", options, err, collecting, graph.Lost, h.Gaps())
				}
				wantKnownCounts(t, graph.Census)
				if got, want := countOf(graph.Census, "Acme.Dead").Count, survivors(t, core.Output); got != want {
					t.Errorf("%d of the 20,000 dropped objects are counted, and %d have survived", got, want)
				}
				wantPaths(t, graph)
			})
		}
	})
}

func wantPaths(t *testing.T, graph *heapgraph.Graph) {
	t.Helper()
	for class, want := range map[string]string{
		"Acme.Order":     "static Acme.Shop.Cache > System.Collections.Generic.Dictionary`2.",
		"Acme.Paired":    "static Acme.Shop.pairs > Acme.Pair[4].Value",
		"Acme.Attached":  "static Acme.Shop.Key > the value of a System.Object in a ConditionalWeakTable",
		"Acme.Doomed":    "the queue of objects that await their finalizers",
		"Acme.Handled":   "GC handle",
		"Acme.Local":     "a local of Acme.Shop.",
		"Acme.PerThread": "static Acme.Shop.own of ",
	} {
		paths, err := graph.PathsTo(context.Background(), class, 1)
		if err != nil || len(paths.Groups) != 1 || len(paths.Gaps) > 0 || paths.Unreachable.Count > 0 {
			t.Fatalf("%s: %v, %+v", class, err, paths)
		}
		got := paths.Groups[0].Path.Root.Name
		for _, step := range paths.Groups[0].Path.Steps {
			got += " > " + step.Name
			if strings.HasPrefix(step.Name, "System.Collections.Generic.Dictionary`2.") && !strings.HasPrefix(step.Display, "System.Collections.Generic.Dictionary<") {
				t.Errorf("%s is displayed as %s", step.Name, step.Display)
			}
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s is held by %q, want %q", class, got, want)
		}
	}
	paths, err := graph.PathsTo(t.Context(), "Acme.Weakly", 1)
	if err != nil || paths.Unreachable.Count != 1 {
		t.Fatalf("a weak reference retains its target: %v, %+v", err, paths)
	}
	rest := paths.NotStrong
	if len(rest.Held) != 1 || rest.Held[0].Strength != heap.Weak || rest.Held[0].Holders[0].Path.Root.Name != "weak GC handle" {
		t.Errorf("the target of a weak reference: %+v", rest)
	}
}

// wiped shows zeros in some ranges, which ascend.
type wiped struct {
	mem.Source
	ranges []mem.Range
}

func (w wiped) View(addr mem.Addr, size int) ([]byte, error) {
	i := sort.Search(len(w.ranges), func(i int) bool { return w.ranges[i].End > addr })
	switch {
	case i == len(w.ranges):
		return w.Source.View(addr, size)
	case w.ranges[i].Contains(addr):
		return make([]byte, min(size, int(w.ranges[i].End-addr))), nil
	default:
		return w.Source.View(addr, int(min(mem.Addr(size), w.ranges[i].Start-addr)))
	}
}

// Damage can hide the collector's list of a space, which must not be taken for an empty one.
func TestDamagedSpacesAreGaps(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		s := shop()
		s.Env = []string{"MONO_GC_PARAMS="}
		runtime := openCore(t, mono.Idle(t, s).Path)
		var largeHeaders, largeClasses, blockHeaders []mem.Range
		withHeap(t, runtime, func(h openHeap, _ bool) {
			for _, part := range h.spaces.Parts() {
				if part.Space == sgen.Large {
					largeHeaders, largeClasses = append(largeHeaders, mem.Span(part.Start-16, 8)), append(largeClasses, mem.Span(part.Start, 8))
				}
				for block := part.Start; part.Space == sgen.Major && block < part.End; block += 16 << 10 {
					blockHeaders = append(blockHeaders, mem.Span(block, 8))
				}
			}
		})
		whole := runtime.engine.Process.Memory.Source
		for name, ranges := range map[string][]mem.Range{"large headers": largeHeaders, "large classes": largeClasses, "blocks": blockHeaders} {
			runtime.engine.Process.Memory.Source = wiped{whole, ranges}
			withHeap(t, runtime, func(h openHeap, _ bool) {
				census, err := heapgraph.Count(t.Context(), h, nil)
				if err != nil || census.Lost.Places+len(h.Gaps()) == 0 {
					t.Errorf("with damaged %s: %v, and no gap in %+v", name, err, census.Summary)
				}
			})
		}
	})
}

// Zeros in the nursery look like space that no thread has used, but for the collector's notes of where objects start.
func TestZeroedYoungObjectsAreAGap(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		s := shop()
		s.Env = []string{"MONO_GC_PARAMS="}
		runtime := openCore(t, mono.Idle(t, s).Path)
		var young []mem.Range
		withHeap(t, runtime, func(h openHeap, _ bool) {
			if len(h.Gaps()) > 0 {
				t.Fatalf("the whole heap has gaps: %+v", h.Gaps())
			}
			for _, part := range h.spaces.Parts() {
				if part.Space == sgen.Nursery {
					h.spaces.NewWalker(heap.NewWindow(runtime.engine.Process, heap.InOrder)).Walk(part, func(object sgen.Object) {
						if object.Type.Is("Acme.Young") {
							young = append(young, object.Range())
						}
					}, func(_ mem.Range, why error) { t.Error(why) })
				}
			}
		})
		if len(young) < 1000 {
			t.Fatalf("only %d objects are young", len(young))
		}
		runtime.engine.Memory.Source = wiped{runtime.engine.Memory.Source, young}
		withHeap(t, runtime, func(h openHeap, _ bool) {
			if gaps := h.Gaps(); len(gaps) != 1 || gaps[0].What != "some young objects" {
				t.Errorf("with %d objects zeroed, the gaps are %+v", len(young), gaps)
			}
		})
	})
}

// recorded notes the pages that are read.
type recorded struct {
	mem.Source
	pages map[mem.Addr]bool
}

const page = 4096

func (r recorded) View(addr mem.Addr, size int) ([]byte, error) {
	data, err := r.Source.View(addr, size)
	for at := addr.AlignDown(page); err == nil && at < addr.Add(mem.Offset(min(size, len(data)))); at += page {
		r.pages[at] = true
	}
	return data, err
}

// Each page that leads to the blocks, the large objects or the nursery's free ranges is zeroed in turn.
func TestZeroedPageOfAListIsAGap(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		s := shop()
		s.Env = []string{"MONO_GC_PARAMS="}
		runtime := openCore(t, mono.Idle(t, s).Path)
		memory := runtime.engine.Process.Memory
		whole := memory.Source
		var want heap.Summary
		var pages []mem.Addr
		withHeap(t, runtime, func(h openHeap, _ bool) {
			census, _ := heapgraph.Count(t.Context(), h, nil)
			want, pages = census.Summary, listPages(runtime, h)
		})
		var changed int
		for _, zeroed := range pages {
			memory.Source = wiped{whole, []mem.Range{mem.Span(zeroed, page)}}
			withHeap(t, runtime, func(h openHeap, _ bool) {
				census, err := heapgraph.Count(t.Context(), h, nil)
				if err != nil {
					t.Fatal(err)
				}
				if census.Summary.Objects == want.Objects {
					return
				}
				if changed++; census.Lost.Places+len(h.Gaps()) == 0 {
					t.Errorf("with zeros at %v there is no gap in %+v; the whole heap is %+v", zeroed, census.Summary, want)
				}
			})
		}
		if changed < 2 {
			t.Errorf("only %d of %d pages matter", changed, len(pages))
		}
	})
}

// listPages returns the pages outside the heap and the runtime's variables that have the address of a block,
// of a large object's header, or of a free range in the nursery.
func listPages(runtime *Runtime, o openHeap) (pages []mem.Addr) {
	const blockSize, tags, longestLargeHeader = 16 << 10, 3, 24
	listed := map[mem.Addr]bool{}
	for _, part := range o.spaces.Parts() {
		switch part.Space {
		case sgen.Nursery:
			listed[part.End] = part.End != o.spaces.Nursery.End
		case sgen.Large:
			listed[part.Start-longestLargeHeader], listed[part.Start-longestLargeHeader+8] = true, true
		case sgen.Major:
			for block := part.Start; block < part.End; block += blockSize {
				listed[block] = true
			}
		}
	}
	// Of the pages that hold such addresses, only those matter that are read to find the spaces.
	memory, globals := runtime.engine.Memory, runtime.globals
	whole := memory.Source
	reads := recorded{whole, map[mem.Addr]bool{}}
	memory.Source = reads
	_, _ = sgen.Open(runtime.newLoader(&model.Gaps{}), globals, page, nil)
	memory.Source = whole
	for _, start := range slices.Sorted(maps.Keys(reads.pages)) {
		inside := func(r mem.Range) bool { return r.Start < start+page && start < r.End }
		if slices.ContainsFunc(o.Parts(), inside) || slices.ContainsFunc(globals.Data, inside) {
			continue
		}
		for _, value := range memory.Words(mem.Span(start, page)) {
			if listed[value&^tags] {
				pages = append(pages, start)
				break
			}
		}
	}
	return pages
}

// Memory that a thread has taken is full of collected objects until it has cleared it.
func TestMemoryBeingCleared(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		for taken, wantGap := range map[string]bool{"buffer": false, "array": true} {
			s := testbed.Scenario{Dir: "csharp/clearing", Args: []string{taken}, Env: []string{"LD_PRELOAD=./libstall.so"}, NoThreadDump: true}
			got := testbed.JSON[struct {
				Gaps    []report.Gap
				Classes []report.ClassCount
			}](t, "heap", "classes", mono.Idle(t, s).Path)
			stale := slices.ContainsFunc(got.Classes, func(c report.ClassCount) bool { return c.Name == "Collected" && c.Count > 10 })
			said := slices.ContainsFunc(got.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.Why, "to allocate in") })
			if wantGap && !said || !wantGap && (stale || len(got.Gaps) > 0) {
				t.Errorf("clearing a %s: stale objects %v, with %+v", taken, stale, got.Gaps)
			}
		}
	})
}

// takesBuffer reports whether the main thread is in the runtime's own code, on behalf of an allocation. Between
// taking memory there and recording it, nothing tells its stale objects from new ones. That includes one call of
// memset, for what is left of a fragment; there the only gap must be the one that says so.
func takesBuffer(runtime *Runtime, o openHeap) bool {
	frames := o.stacks[0].Frames
	caller := slices.IndexFunc(frames, func(frame unwind.Frame) bool { return frame.Code != nil })
	saysSo := len(o.Gaps()) == 1 && strings.Contains(o.Gaps()[0].Why.Error(), "to allocate in")
	return caller > 0 && strings.Contains(frames[caller].Code.Describe(nil)[0].Function, "mono_gc_alloc") && (saysSo || runtime.globals.Image.Contains(frames[0].Regs.PC))
}

// A count that is taken in a collection says so, and any other is whole.
func TestHeapDuringCollections(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		program := mono.Start(t, shop("churn"))
		p, err := live.Open(program.Pid, process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		runtime, err := Open(p)
		if err != nil {
			t.Fatal(err)
		}
		random, wanted, during, between := rand.New(rand.NewPCG(1, 2)), 8, 0, 0
		if testbed.Thorough() {
			wanted = 150
		}
		for (during < wanted || between < wanted) && !t.Failed() {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond) // only to spread the instants
			withHeap(t, runtime.(*Runtime), func(h openHeap, collecting bool) {
				if collecting && during == wanted {
					return
				}
				census, err := heapgraph.Count(t.Context(), h, nil)
				if err != nil {
					t.Fatal(err)
				}
				switch whole := census.Lost.Places == 0 && len(h.Gaps()) == 0; {
				case collecting:
					if during++; whole || countOf(census, "Acme.Order").Count != 50000 {
						t.Errorf("in a collection: %+v, with %+v", countOf(census, "Acme.Order"), h.Gaps())
					}
				case whole:
					between++
					wantKnownCounts(t, census)
					if dead, most := countOf(census, "Acme.Dead").Count, survivors(t, program.Output()); dead > most {
						t.Errorf("%d dropped objects are counted, though only %d had survived", dead, most)
					}
				case !takesBuffer(runtime.(*Runtime), h):
					t.Errorf("outside a collection: %+v, %+v", census.Lost, h.Gaps())
				}
			})
		}
	})
}
