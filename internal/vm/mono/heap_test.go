package mono

import (
	"context"
	"math/rand/v2"
	"sort"
	"strings"
	"testing"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/sgen"
)

func shop(args ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/heap", Args: args, NoThreadDump: true}
}

// withHeap runs use in a pause.
func withHeap(t *testing.T, runtime *Runtime, use func(h heap.Heap, collecting bool)) {
	t.Helper()
	if err := runtime.process.Pause(func(threads []process.Thread) error {
		s := runtime.Snapshot(threads).(*Snapshot)
		h, err := s.Heap(context.Background(), vm.HeapRequest{Stacks: walkAll(runtime.process, s, threads)})
		if err == nil {
			use(h, s.Collection() == vm.Moving)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func countOf(census *heap.Census, class string) report.Amount {
	for _, row := range census.Classes {
		if row.Name == class {
			return report.Amount{Count: row.Count, Bytes: row.Bytes}
		}
	}
	return report.Amount{}
}

func wantKnownCounts(t *testing.T, census *heap.Census) {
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
	if dead := countOf(census, "Acme.Dead").Count; dead > 3 { // a stale word on a stack can pin one
		t.Errorf("%d of the 20,000 collected objects are counted", dead)
	}
}

func TestHeap(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		for _, options := range []string{"", "major=marksweep,minor=split,nursery-size=16m"} {
			s := shop()
			s.Env = []string{"MONO_GC_PARAMS=" + options}
			withHeap(t, openCore(t, mono.Idle(t, s).Path), func(h heap.Heap, collecting bool) {
				graph, err := heap.Build(context.Background(), h, nil)
				if err != nil || collecting || graph.Lost.Places > 0 || len(h.Gaps()) > 0 {
					t.Fatalf("with %q: %v, collecting %v, %+v, %+v", options, err, collecting, graph.Lost, h.Gaps())
				}
				wantKnownCounts(t, graph.Census)
				wantPaths(t, graph)
			})
		}
	})
}

func wantPaths(t *testing.T, graph *heap.Graph) {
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
		if err != nil || len(paths.Reached) != 1 || len(paths.Gaps) > 0 || paths.Unreachable.Count > 0 {
			t.Fatalf("%s: %v, %+v", class, err, paths)
		}
		if got := strings.Join(paths.Reached[0].Path, " > "); !strings.HasPrefix(got, want) {
			t.Errorf("%s is held by %q, want %q", class, got, want)
		}
	}
	if paths, err := graph.PathsTo(context.Background(), "Acme.Weakly", 1); err != nil || paths.Unreachable.Count != 1 {
		t.Errorf("a weak reference retains its target: %v, %+v", err, paths)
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
		withHeap(t, runtime, func(h heap.Heap, _ bool) {
			for _, part := range h.(*objects).parts {
				if part.Space == sgen.Large {
					largeHeaders, largeClasses = append(largeHeaders, mem.Span(part.Start-16, 8)), append(largeClasses, mem.Span(part.Start, 8))
				}
				for block := part.Start; part.Space == sgen.Major && block < part.End; block += 16 << 10 {
					blockHeaders = append(blockHeaders, mem.Span(block, 8))
				}
			}
		})
		whole := runtime.process.Memory.Source
		for name, ranges := range map[string][]mem.Range{"large headers": largeHeaders, "large classes": largeClasses, "blocks": blockHeaders} {
			runtime.process.Memory.Source = wiped{whole, ranges}
			withHeap(t, runtime, func(h heap.Heap, _ bool) {
				census, err := heap.Count(t.Context(), h, nil)
				if err != nil || census.Lost.Places+len(h.Gaps()) == 0 {
					t.Errorf("with damaged %s: %v, and no gap in %+v", name, err, census.Summary)
				}
			})
		}
	})
}

// A count that is taken while the collector runs is exact, or says what it has left out.
func TestHeapDuringCollections(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		p, err := live.Open(mono.Start(t, shop("churn")).Pid, process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		runtime, err := Open(p)
		if err != nil {
			t.Fatal(err)
		}
		random, instants, during, whole := rand.New(rand.NewPCG(1, 2)), 20, 0, 0
		if testbed.Thorough() {
			instants = 300
		}
		for range instants {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			withHeap(t, runtime.(*Runtime), func(h heap.Heap, collecting bool) {
				census, err := heap.Count(context.Background(), h, nil)
				if err != nil {
					t.Fatal(err)
				}
				if collecting {
					during++
				}
				if census.Lost.Places == 0 && len(h.Gaps()) == 0 {
					whole++
					wantKnownCounts(t, census)
				} else if orders := countOf(census, "Acme.Order").Count; orders != 50000 {
					t.Errorf("%d old objects, with %+v", orders, census.Lost)
				}
			})
		}
		if during == 0 || whole < (instants-during)/2 {
			t.Errorf("of %d instants, %d fell in a collection, and %d gave a whole count", instants, during, whole)
		}
	})
}
