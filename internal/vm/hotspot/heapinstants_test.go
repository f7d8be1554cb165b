package hotspot_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/heaptest"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// busyCoreAt returns a core of the busy heap scenario, from the instant at which JDK 21 reached some functions.
func busyCoreAt(t *testing.T, setup, mode string, functions ...string) string {
	t.Helper()
	scenario := heaptest.Named(t, setup).Scenario().With(mode)
	scenario.Gcore = true
	return testbed.JDK(t, "21").Start(t, scenario).GcoreAt(t, functions...).Path
}

// The buffer that a collection has made room for is full of dead objects until its thread wakes up.
func TestBufferOfAWaitingThreadIsLeftOut(t *testing.T) {
	const collects = "VM_G1CollectForAllocation::doit"
	got := askHeap(t, "classes", busyCoreAt(t, "g1", "young", collects, collects, "SafepointSynchronize::end")).ownClasses()
	if got["Heap$Garbage"].Count > 10 || got["Heap$Order"].Count != cachedOrders+1 {
		t.Errorf("got %v", got)
	}
}

// Until a thread has recorded its new buffer, the dead objects in it look like any others.
func TestBufferBeingTakenIsAGap(t *testing.T) {
	for _, setup := range []string{"serial", "g1"} {
		t.Run(setup, func(t *testing.T) {
			core := busyCoreAt(t, setup, "young", "SafepointSynchronize::end", "MemAllocator::mem_allocate_inside_tlab_slow", "ThreadLocalAllocBuffer::fill")
			got := testbed.JSON[heapAnswer](t, "heap", "classes", core)
			if !slices.ContainsFunc(got.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.Why, "to allocate in") }) {
				t.Errorf("got %v with %+v", got.ownClasses()["Heap$Garbage"], got.Gaps)
			}
		})
	}
}

func TestYoungCollectionGivesTheBytesNotWalked(t *testing.T) {
	got := testbed.JSON[heapAnswer](t, "heap", "classes", busyCoreAt(t, "g1", "young", "G1ParScanThreadState::steal_and_trim_queue"))
	heap := got.Heap
	if len(got.Gaps) != 1 || !strings.HasPrefix(got.Gaps[0].What, strconv.FormatInt(heap.NotWalked, 10)+" bytes") ||
		heap.Bytes+heap.NotWalked != heap.Used || got.ownClasses()["Heap$Order"].Count != cachedOrders+1 {
		t.Errorf("%+v with %+v and %v", heap, got.Gaps, got.ownClasses())
	}
}

func TestFullCollectionThatIsStillMarkingIsExact(t *testing.T) {
	for setup, functions := range map[string][]string{
		"g1":       {"G1FullGCMarker::complete_marking"},
		"serial":   {"GenMarkSweep::mark_sweep_phase1", "ReferenceProcessor::process_discovered_references"},
		"parallel": {"PSParallelCompact::marking_phase", "ReferenceProcessor::process_discovered_references"},
	} {
		t.Run(setup, func(t *testing.T) {
			core := busyCoreAt(t, setup, "compact", functions...)
			if got := askHeap(t, "classes", core).ownClasses(); got["Heap$Order"].Count != cachedOrders+1 || got["Heap$Link"].Count != 1000 {
				t.Errorf("got %v", got)
			}
			checkLeak(t, core)
		})
	}
}

func TestFullCollectionThatMovesIsAGap(t *testing.T) {
	got := testbed.JSON[heapAnswer](t, "heap", "classes", busyCoreAt(t, "serial", "compact", "GenMarkSweep::mark_sweep_phase3"))
	if !slices.ContainsFunc(got.Gaps, func(gap report.Gap) bool { return strings.Contains(gap.Why, "a collection was under way") }) {
		t.Errorf("got %+v", got.Gaps)
	}
}

func TestCaptureWaitsForACollectionToEnd(t *testing.T) {
	pid := strconv.Itoa(testbed.JDK(t, "17").Start(t, heaptest.Named(t, "serial").Scenario().With("pulse")).Pid)
	path := filepath.Join(t.TempDir(), "core")
	for range 6 {
		if result := testbed.Run(t, "capture", pid, "-o", path, "--force"); result.ExitCode != 0 {
			t.Fatalf("%+v", result)
		}
		for _, gap := range testbed.JSON[heapAnswer](t, "heap", "classes", path).Gaps {
			if strings.Contains(gap.Why, "collection") {
				t.Fatalf("%+v", gap)
			}
		}
	}
}

// marksOf returns the address of the marks of the region that has the most marked bytes, or zero.
func marksOf(t *testing.T, path string) (addr uint64) {
	t.Helper()
	var regions []gc.Region
	withHeap(t, path, func(h *heapwalk.Heap) { regions, _ = h.Collector.Regions() })
	var most int64
	for _, region := range regions {
		if region.Marked != nil && region.Marked.Least == region.Marked.Most && int64(region.Marked.Most) > most {
			words, _ := region.Marks.Bytes(region.Range)
			addr, most = uint64(words.Start), int64(region.Marked.Most)
		}
	}
	return addr
}

func TestDamagedMarksAreAGap(t *testing.T) {
	idle := func(version string) func(*testing.T) string {
		return func(t *testing.T) string {
			t.Helper()
			scenario := heaptest.Named(t, "g1-twice").Scenario()
			scenario.Check = func(core *testbed.Core) error {
				if marksOf(t, core.Path) == 0 {
					return errors.New("no region has marks with a count")
				}
				return nil
			}
			return testbed.JDK(t, version).Idle(t, scenario).Path
		}
	}
	for name, take := range map[string]func(*testing.T) string{
		"jdk-8": idle("8"), "jdk-17": idle("17"),
		// From JDK 20 the marks matter only until the dead objects are overwritten.
		"jdk-21": func(t *testing.T) string {
			t.Helper()
			return busyCoreAt(t, "g1-concurrent", "compact", "G1ConcurrentMark::rebuild_and_scrub")
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := take(t)
			whole := askHeap(t, "classes", path).Heap
			got := testbed.JSON[heapAnswer](t, "heap", "classes", overwritten(t, path, marksOf(t, path), make([]byte, 4096)))
			if len(got.Gaps) != 1 || got.Heap.NotWalked == 0 || got.Heap.Bytes+got.Heap.NotWalked != whole.Bytes {
				t.Errorf("%+v with %+v; the whole heap is %+v", got.Heap, got.Gaps, whole)
			}
		})
	}
}

// marksLeftAlone returns the marks of the largest region that a full collection has left alone.
func marksLeftAlone(t *testing.T, path string) (marks mem.Range) {
	t.Helper()
	withHeap(t, path, func(h *heapwalk.Heap) {
		regions, _ := h.Collector.Regions()
		for _, region := range regions {
			if region.Marked == nil || !region.Marked.LeftAlone {
				continue
			}
			if words, _ := region.Marks.Bytes(region.Range); words.Size() > marks.Size() {
				marks = words
			}
		}
	})
	return marks
}

// In a region this large, a page of marks covers less than the garbage that a full collection may leave.
func TestDamagedMarksOfARegionLeftAloneAreAGap(t *testing.T) {
	scenario := testbed.Scenario{Dir: "java/dense", NoThreadDump: true, Flags: []string{"-Xmx256m", "-Xmn128m", "-XX:+UseG1GC", "-XX:G1HeapRegionSize=32m"}}
	scenario.Check = func(core *testbed.Core) error {
		if marksLeftAlone(t, core.Path).Size() == 0 {
			return errors.New("no region was left alone")
		}
		return nil
	}
	path := testbed.JDK(t, "17").Idle(t, scenario).Path
	whole, marks := askHeap(t, "classes", path).Heap, marksLeftAlone(t, path) // it has a stretch of dead objects that is as long
	got := testbed.JSON[heapAnswer](t, "heap", "classes", overwritten(t, path, uint64(marks.Start.Add(marks.Size()/2).AlignDown(4096)), make([]byte, 4096)))
	if len(got.Gaps) != 1 || got.Heap.Bytes == whole.Bytes || got.Heap.Bytes+got.Heap.NotWalked < whole.Bytes {
		t.Errorf("%+v with %+v; the whole heap is %+v", got.Heap, got.Gaps, whole)
	}
}
