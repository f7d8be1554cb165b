// Package footprint finds what a JVM uses its memory for, with no help from its own tracking and no symbols.
package footprint

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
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
	Gaps         *model.Gaps
}

// Memory implements vm.MemoryReader.
func (f *Reader) Memory(resident mem.Ranges) model.RuntimeMemory {
	memory := model.RuntimeMemory{Notes: map[model.MemoryKind]model.MemoryNote{}}
	for _, r := range f.Code.Reserved() {
		memory.Regions = append(memory.Regions, model.Region{Range: r, Kind: model.MemoryCode, Name: "code cache"})
	}
	f.Gaps.Add("the Java heap's memory", f.CollectorErr)
	if f.Collector != nil {
		memory.Regions = append(memory.Regions, model.Region{Range: f.Collector.Reserved(), Kind: model.MemoryHeap})
		note := model.MemoryNote{Title: "Java heap"}
		if usage := f.Collector.Usage(); usage != nil {
			note.Facts = fmt.Sprintf("%s in use, of at most %s", model.ByteSize(usage.Used), model.ByteSize(usage.Max))
		}
		memory.Notes[model.MemoryHeap] = note
	}
	return memory
}
