package sgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// ThreadStatics is where a thread has its [ThreadStatic] fields.
type ThreadStatics struct {
	Label string
	Data  mem.Addr
}

// StaticsOf is Statics for any collector, without those of threads, and as far as they can be read.
func StaticsOf(l *loader.Loader) []heap.Root {
	roots, _ := (&Heap{loader: l, memory: l.Memory}).Statics(nil)
	return roots
}

// Statics lists the references in the static fields of every domain.
func (h *Heap) Statics(threads []ThreadStatics) (roots []heap.Root, err error) {
	for _, domain := range h.loader.Domains() {
		vtables, listErr := h.loader.VTables(domain)
		err = cmp.Or(err, listErr)
		for _, vtable := range vtables {
			r := h.memory.Reader()
			roots = h.appendStatics(r, roots, vtable, domain, threads)
			err = cmp.Or(err, r.Err())
		}
	}
	return roots, err
}

func (h *Heap) appendStatics(r *mem.Reader, roots []heap.Root, vtable mem.Addr, domain *loader.Domain, threads []ThreadStatics) []heap.Root {
	class, err := h.loader.ClassOfVTable(vtable)
	if r.Fail(err); err != nil {
		return roots
	}
	fields, err := h.loader.Fields(class)
	r.Fail(err)
	for _, field := range fields {
		if field.Flags&cil.FieldStatic == 0 || field.Flags&(cil.FieldLiteral|cil.FieldHasRVA) != 0 {
			continue
		}
		storage, err := h.loader.Storage(field.Type)
		if r.Fail(err); err != nil {
			continue
		}
		references, _ := h.Within(storage) // the collector's own list has the rest, without names
		add := func(variable mem.Addr, thread model.RootThread) {
			var owner string
			if thread.Label != "" {
				owner = " of " + thread.Label
			}
			for _, reference := range references {
				if object := r.Ptr(variable.Add(reference.Offset)); object != 0 {
					member := "." + field.SourceName() + reference.Name
					name, display := "static "+class.Name.String()+member, "static "+class.Name.CSharp()+member
					roots = append(roots, heap.Root{Object: h.Current(object), Name: name + owner, Display: display + owner, Family: name, Thread: thread})
				}
			}
		}
		if len(references) > 0 && field.Offset >= 0 {
			statics, err := h.loader.Statics(class, vtable)
			r.Fail(err)
			add(statics.Add(field.Offset), model.RootThread{})
		}
		for i := 0; len(references) > 0 && field.Offset < 0 && i < len(threads); i++ {
			if variable := h.loader.ThreadStatic(field, domain, threads[i].Data); variable != 0 {
				add(variable, model.RootThread{Number: i, Label: threads[i].Label})
			}
		}
	}
	return roots
}

// handleStride is the size of the list of one kind of GC handle, which is followed by the kind's number.
const handleStride = listSize + word

// Handles lists the targets of strong GC handles.
func (h *Heap) Handles() ([]heap.Root, error) {
	return h.handlesFrom(0, 0, heap.Root{Name: "GC handle", Handle: true}, heap.Root{Name: "pinned GC handle", Handle: true})
}

// WeakHandles lists the targets of weak GC handles, such as that of each WeakReference. Their two kinds come before
// the strong ones, and hide their targets from conservative scans by inverting them.
func (h *Heap) WeakHandles() ([]heap.Root, error) {
	weak := heap.Root{Name: "weak GC handle", Strength: heap.Weak}
	return h.handlesFrom(-2, ^mem.Addr(0), weak, weak)
}

// handlesFrom reads a list for each of kinds. First counts from that of the strong handles.
func (h *Heap) handlesFrom(first int, inverted mem.Addr, kinds ...heap.Root) (roots []heap.Root, err error) {
	const strong, pinned, occupied = 2, 3, 3
	isTable := func(memory *mem.Memory, addr mem.Addr) bool {
		r := memory.Reader()
		kind := func(list mem.Offset) uint8 { return r.U8(addr.Add(list*handleStride + listSize)) }
		return kind(-1) == strong-1 && kind(0) == strong && kind(1) == pinned && r.Err() == nil
	}
	for _, global := range h.globals.Pointers {
		if _, ok := openList(h.memory.Search(), global.Addr); !ok || !isTable(h.memory.Search(), global.Addr) || !isTable(h.memory, global.Addr) {
			continue
		}
		for i, root := range kinds {
			list, _ := openList(h.memory, global.Addr.Add(mem.Offset(first+i)*handleStride))
			entries, listErr := list.entries()
			for _, entry := range entries {
				if entry&pointerTags == occupied {
					root.Object = h.Current((entry ^ inverted) &^ pointerTags)
					roots = append(roots, root)
				}
			}
			err = cmp.Or(err, listErr)
		}
		return roots, err
	}
	return nil, h.loader.NotFound(model.Because("the table of GC handles was not found", layout.FixUnknownBuild))
}

// Finalizing lists the objects that await their finalizers.
func (h *Heap) Finalizing() (roots []heap.Root, err error) {
	for _, queue := range ReadyQueues(h.memory, h.globals, h.contains) {
		entries, listErr := eglib.Words(h.memory, queue.Entries, queue.Count)
		if slices.Contains(entries, 0) {
			listErr = errors.New("their queue is damaged")
		}
		for _, entry := range entries {
			roots = append(roots, heap.Root{Object: h.Current(entry), Name: "the queue of objects that await their finalizers"})
		}
		err = cmp.Or(err, listErr)
	}
	return roots, err
}

// Registered lists what may be references in the memory that the runtime has registered with the
// collector: thread statics, interned strings, reflection's objects and its own tables.
func (h *Heap) Registered() (roots []heap.Root, err error) {
	const bucketCount, maxBuckets, maxName = word, 1 << 24, 128
	found := false
	for _, table := range h.globals.Pointers {
		if !h.isRootTable(h.memory.Search(), table.Addr) || !h.isRootTable(h.memory, table.Addr) {
			continue
		}
		r := h.memory.Reader()
		buckets, bucketsErr := eglib.Words(h.memory, table.Value, int(min(r.U32(table.Addr.Add(bucketCount)), maxBuckets)))
		r.Fail(bucketsErr)
		left := r.U32(table.Addr.Add(bucketCount + 4))
		for _, entry := range buckets {
			for ; entry != 0 && left > 0; entry, left = r.Ptr(entry), left-1 {
				name := h.memory.Reader().CString(r.Ptr(entry.Add(rootName)), maxName)
				name = "the runtime's " + strings.ToLower(cmp.Or(name, "own data"))
				roots = h.AppendConservative(roots, mem.Range{Start: r.Ptr(entry.Add(rootStart)), End: r.Ptr(entry.Add(rootEnd))}, name)
			}
		}
		if left > 0 {
			r.Fail(fmt.Errorf("the collector's table of roots lacks %d of the entries that it counts", left))
		}
		found, err = true, cmp.Or(err, r.Err())
	}
	if !found {
		err = h.loader.NotFound(model.Because("the collector's table of roots was not found", layout.FixUnknownBuild))
	}
	return roots, err
}

// An entry of the table of roots has a link and then a range, a descriptor, its source, and its name.
const (
	rootStart = word
	rootEnd   = 2 * word
	rootName  = 5 * word
)

// isRootTable proves an SgenHashTable, given the address of its buckets, by what precedes that:
// the size of a root's record, a hash function, and no comparison.
func (h *Heap) isRootTable(memory *mem.Memory, field mem.Addr) bool {
	const recordSize = rootName + word - rootEnd
	r := memory.Reader()
	return mem.Offset(r.Word(field.Add(-3*word))) == recordSize && h.globals.Image.Contains(r.Ptr(field.Add(-2*word))) && r.Ptr(field.Add(-word)) == 0
}

// AppendConservative appends the words of a range that point into the heap, as the collector's conservative scan would take them.
func (h *Heap) AppendConservative(roots []heap.Root, scanned mem.Range, name string) []heap.Root {
	for _, piece := range h.memory.Pieces(scanned) {
		for ; len(piece) >= int(word); piece = piece[word:] {
			roots = h.AppendIfInHeap(roots, wordOf(piece), name)
		}
	}
	return roots
}

// AppendIfInHeap appends a word if it points into the heap.
func (h *Heap) AppendIfInHeap(roots []heap.Root, value mem.Addr, name string) []heap.Root {
	if !h.contains(value) {
		return roots
	}
	return append(roots, heap.Root{Object: h.Current(value), Name: name, Guess: true})
}
