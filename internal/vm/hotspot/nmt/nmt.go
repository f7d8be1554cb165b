// Package nmt reads the totals of Native Memory Tracking, which `jcmd VM.native_memory summary` prints.
// The VM exports nothing of it, so it takes libjvm's symbols, or else the header that it gives each block of malloc's.
package nmt

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader has the parts of one snapshot.
type Reader struct {
	Memory *mem.Memory
	Libjvm *process.Module
	Tables *vmstructs.Tables
	Gaps   *model.Gaps
}

// The categories that are treated apart, by the JVM's names for them.
const (
	firstCategory = "Java Heap"
	lastCategory  = "Unknown"
	threadStacks  = "Thread Stack"
	arenaChunks   = "Arena Chunk"
	trackingCost  = "Native Memory Tracking"
)

const what = "the JVM's own tracking of memory"

// Read returns nil if tracking is off, or if a gap says why it can't be read. Chunks are malloc's, or nil if they are not known.
func (n *Reader) Read(chunks iter.Seq[model.Chunk]) *model.Tracking {
	if !n.asked() {
		return nil
	}
	categories, err := n.categories()
	if err != nil {
		n.Gaps.Add(what, err)
		return nil
	}
	tracking := &model.Tracking{Title: "Native Memory Tracking"}
	if err = n.addCounters(categories); errors.Is(err, errNoSymbols) {
		if tracking.OnlyMalloc = n.addHeaders(categories, chunks); tracking.OnlyMalloc {
			n.Gaps.Add("what the JVM's own tracking says of mapped memory, and whose the arenas are", err)
			err = nil
		}
	}
	if err != nil {
		n.Gaps.Add(what, err)
		return nil
	}
	n.annotate(categories)
	tracking.Categories = slices.DeleteFunc(categories, func(c model.TrackedCategory) bool { return c.Reserved == 0 })
	slices.SortStableFunc(tracking.Categories, func(a, b model.TrackedCategory) int { return cmp.Compare(b.Committed, a.Committed) })
	return tracking
}

func (n *Reader) asked() bool {
	flags, _ := n.Tables.Flags.List() // a flag that can't be read is not in the list
	return slices.ContainsFunc(flags, func(flag model.Flag) bool {
		return flag.Name == "NativeMemoryTracking" && (flag.Value == "summary" || flag.Value == "detail")
	})
}

// annotate names the category that Unsafe.allocateMemory charges. The oldest releases have an Other that they don't use.
func (n *Reader) annotate(categories []model.TrackedCategory) {
	buffers := named(categories, "Other")
	if n.Tables.Version.Feature < 11 && (buffers == nil || buffers.Malloc == 0) {
		buffers = named(categories, "Internal")
	}
	if buffers != nil {
		buffers.Note = "direct buffers and Unsafe.allocateMemory count here"
	}
}

func named(categories []model.TrackedCategory, name string) *model.TrackedCategory {
	if i := slices.IndexFunc(categories, func(c model.TrackedCategory) bool { return c.Name == name }); i >= 0 {
		return &categories[i]
	}
	return nil
}

func addMalloc(category *model.TrackedCategory, bytes int64) {
	if category != nil {
		category.Reserved, category.Committed, category.Malloc = category.Reserved+bytes, category.Committed+bytes, category.Malloc+bytes
	}
}

// categories returns them in the order of their numbers, which differ by release. It finds the table of their names by its contents.
func (n *Reader) categories() (categories []model.TrackedCategory, _ error) {
	const most, longestName = 256, 64
	nameAt := func(slot mem.Addr) string {
		r := n.Memory.Reader()
		if text := r.Ptr(slot); n.Libjvm.Contains(text) {
			return r.CString(text, longestName)
		}
		return ""
	}
	word := n.Memory.WordSize
	for _, data := range n.Libjvm.Data() {
		for slot, value := range n.Memory.Words(data) {
			if !n.Libjvm.Contains(value) || nameAt(slot) != firstCategory {
				continue
			}
			stride := word
			if nameAt(slot.Add(word)) == "mtClass" { // from JDK 20 each name follows that of its constant
				stride = 2 * word
			}
			categories = nil
			for ; len(categories) < most && nameAt(slot) != ""; slot = slot.Add(stride) {
				if categories = append(categories, model.TrackedCategory{Name: nameAt(slot)}); nameAt(slot) == lastCategory {
					return categories, nil
				}
			}
		}
	}
	return nil, cmp.Or(n.Libjvm.Missing(), n.Tables.Version.Refuse("the names of its categories were not found"))
}
