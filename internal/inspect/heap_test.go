package inspect

import (
	"slices"
	"testing"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/report"
)

func TestLambdasOfTwoProcessesAreCompared(t *testing.T) {
	heapOf := func(pid int, lambda string, count int64) *HeapSide {
		class := heap.Class{Spelling: heap.Spelling{Name: lambda}, Stable: heap.Spelling{Name: "Shop$$Lambda"}}
		counts := []heapgraph.ClassCount{{Class: class, Amount: heap.Amount{Count: count, Bytes: 16 * count}}}
		return &HeapSide{HeapCensus: &HeapCensus{&report.HeapClasses{Target: report.Target{PID: pid}}, &heapgraph.Census{Classes: counts}}}
	}
	got := DiffHeaps(heapOf(1, "Shop$$Lambda/0x00007f10", 2), heapOf(2, "Shop$$Lambda/0x00007e28", 5)).Classes
	if len(got) != 1 || got[0].Name != "Shop$$Lambda" || got[0].CountChange != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestStepsOfAPathInBothSpellings(t *testing.T) {
	names, display := reportPath(heapgraph.Path{Root: heap.Spelling{Name: "root", Display: "root"}, Steps: []heapgraph.Step{
		{Spelling: heap.Spelling{Name: "System.Object[0]", Display: "object[0]"}, Repeats: 3, Omitted: 9},
		{Spelling: heap.Spelling{Name: "Cart.items", Display: "Cart.items"}, Repeats: 1},
	}})
	if !slices.Equal(names, []string{"root", "System.Object[0] (3 times)", "(9 more references)", "Cart.items"}) ||
		!slices.Equal(display, []string{"root", "object[0] (3 times)", "(9 more references)", "Cart.items"}) {
		t.Errorf("got %q and %q", names, display)
	}
}
