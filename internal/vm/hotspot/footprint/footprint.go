// Package footprint finds what a JVM uses its memory for, with no help from its own tracking and no symbols.
package footprint

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader implements vm.MemoryReader.
type Reader struct {
	Process *process.Process
	Libjvm  *process.Module
	Tables  *vmstructs.Tables
	Meta    *meta.Metadata
	Code    *code.Cache
	// Collector is nil if CollectorErr says why its state can't be read.
	Collector    *gc.Heap
	CollectorErr error
	Counters     func() *perfdata.Counters
	Gaps         *model.Gaps
}

// Memory implements vm.MemoryReader.
func (f *Reader) Memory(held mem.Ranges) model.RuntimeMemory {
	var regions []model.Region
	var known mem.Ranges
	add := func(kind model.MemoryKind, name string, ranges ...mem.Range) {
		for _, r := range ranges {
			regions = append(regions, model.Region{Range: r, Kind: kind, Name: name})
		}
		known = mem.Union(known, ranges)
	}
	add(model.MemoryCode, "", f.Code.Reserved()...)
	f.Gaps.Add("the memory of the Java heap", f.CollectorErr)
	var heap mem.Ranges
	if f.Collector != nil {
		heap = mem.Union(f.heapViews())
	}
	add(model.MemoryHeap, "", heap...)
	sample, err := f.sampleClasses()
	f.Gaps.Add("the memory of class metadata", err)
	add(model.MemoryMetadata, "class data archive", mem.Union(f.archives(sample)).Without(known)...)

	variables := f.variables()
	metaspace, err := newSearch(f.Process, held, known).metaspace(variables, sample)
	f.Gaps.Add("the memory of class metadata", err)
	for _, region := range metaspace {
		add(region.Kind, region.Name, region.Range)
	}
	if f.Collector != nil {
		regions = append(regions, f.collectorTables(newSearch(f.Process, held, known), variables)...)
	}
	memory := model.RuntimeMemory{Regions: regions, IsArena: f.isArena}
	f.describe(&memory, heap.Intersect(held).Size())
	return memory
}

// heapViews returns the heap's addresses. ZGC keeps it in a file, which its older form maps three times.
func (f *Reader) heapViews() []mem.Range {
	views := []mem.Range{f.Collector.Reserved()}
	if i := slices.IndexFunc(f.Process.Mappings, func(m process.Mapping) bool { return m.Path != "" && views[0].Contains(m.Start) }); i >= 0 && f.Collector.Kind == gc.Z {
		return f.mappingsOf(f.Process.Mappings[i].Path) // the reservation is only a bound, and others may map between its parts
	}
	return views
}

func (f *Reader) mappingsOf(path string) (ranges []mem.Range) {
	for _, m := range f.Process.Mappings {
		if path != "" && m.Path == path {
			ranges = append(ranges, m.Range)
		}
	}
	return ranges
}
