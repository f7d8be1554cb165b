package findings

import (
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// footprintOf returns a JVM with 100 threads and 50 MB of metadata, whose heap of 1,000 MB is all committed.
func footprintOf(heapMB, outsideMB int64) *model.Footprint {
	heap, outside := mem.Span(1<<32, 1000*megabyte), mem.Span(1<<40, 1<<36)
	return &model.Footprint{
		Anonymous: []model.MappingUse{{Range: heap, Bytes: heapMB * megabyte}, {Range: outside, Bytes: outsideMB * megabyte}},
		Runtime:   &model.RuntimeFootprint{Heap: mem.Ranges{heap}, Metadata: 50 * megabyte, Threads: 100},
	}
}

func TestOffHeap(t *testing.T) {
	changed := func(footprint *model.Footprint, change func(*model.Footprint)) *model.Footprint {
		change(footprint)
		return footprint
	}
	for name, c := range map[string]struct {
		footprint *model.Footprint
		want      string
	}{
		"a leak beside a heap that is little used": {footprintOf(60, 400), "400 MB of memory is outside the heap, which itself takes 60.0 MB"},
		"a small application":                      {footprintOf(60, 250), ""},
		"as many buffers as heap":                  {footprintOf(900, 1200), ""},
		"many threads":                             {changed(footprintOf(60, 400), func(f *model.Footprint) { f.Runtime.Threads = 3000 }), ""},
		"a large application":                      {changed(footprintOf(60, 400), func(f *model.Footprint) { f.Runtime.Metadata = 250 * megabyte }), ""},
		"leaked classes": {
			changed(footprintOf(60, 900), func(f *model.Footprint) { f.Runtime.Metadata = 850 * megabyte }), "900 MB of memory is outside the heap, which itself takes 60.0 MB",
		},
		"a large heap in shared memory": {changed(footprintOf(0, 900), func(f *model.Footprint) { f.Runtime.HeapInFiles = 16 << 30 }), ""},
		"a heap that the kernel has joined to its neighbour": {
			changed(footprintOf(0, 0), func(f *model.Footprint) {
				f.Anonymous = []model.MappingUse{{Range: mem.Span(1<<32, 2000*megabyte), Bytes: 1100 * megabyte}}
			}), "",
		},
		"a heap of which only the size is known": {
			changed(footprintOf(20, 400), func(f *model.Footprint) { f.Runtime = &model.RuntimeFootprint{UnplacedHeap: 40 * megabyte} }),
			"at least 380 MB of memory is outside the heap, which itself takes at most 40.0 MB",
		},
		"a native program": {changed(footprintOf(60, 4000), func(f *model.Footprint) { f.Runtime = nil }), ""},
		"a kernel's core":  {nil, ""},
	} {
		var got string
		for _, finding := range Find(Gather(&model.Snapshot{Footprint: c.footprint})) {
			got += finding.Summary
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
