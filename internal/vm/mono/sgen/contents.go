package sgen

import (
	"encoding/binary"
	"math"

	"corewalk/internal/cil"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/loader"
)

// contents implements heap.Contents.
type contents struct {
	heap.MemoryContents
	walker *Walker
}

// NewContents returns a reader of arrays and strings, whose classes are the IDs of the heap's types.
func (h *Heap) NewContents(window *heap.Window) heap.Contents {
	return &contents{heap.MemoryContents{Window: window, Describe: h.memoryLayout}, h.NewWalker(window)}
}

func (h *Heap) memoryLayout(class heap.ClassID) heap.MemoryLayout {
	h.types.Lock()
	defer h.types.Unlock()
	t := h.types.all[class]
	l := heap.MemoryLayout{Layout: heap.Layout{Form: h.formOf(t), Width: int(t.element), Order: binary.LittleEndian}, Length: t.length, Elements: loader.ArrayData}
	if l.Form == heap.InlineString {
		l.Elements = loader.StringChars
	}
	return l
}

func (h *Heap) formOf(t *Type) heap.Form {
	switch {
	case t.Kind == cil.KindString:
		return heap.InlineString
	case t.Is("System.Text.StringBuilder"):
		return heap.TextChunk
	case !t.IsArray():
		return heap.Fields
	}
	switch element, err := h.loader.Class(t.Element); {
	case err != nil || t.Kind != cil.KindVector || t.Err != nil || element.Is(ephemeronClass):
		return heap.OtherArray
	case element.Kind == cil.KindU1 || element.Kind == cil.KindI1:
		return heap.Bytes
	case element.Kind == cil.KindChar:
		return heap.Chars
	case element.IsReference():
		return heap.References
	case len(t.references) == 0:
		return heap.Numbers
	default:
		return heap.OtherArray
	}
}

func (c *contents) ObjectAt(addr mem.Addr) (heap.Object, error) {
	data := c.Window.At(addr, int(loader.ArrayData))
	if data == nil {
		return heap.Object{}, c.Window.Err()
	}
	o, _, err := c.walker.objectAt(addr, data, math.MaxInt64)
	if err != nil {
		return heap.Object{}, err
	}
	return heap.Object{Addr: addr, Size: o.Size, Class: heap.ClassID(o.Type.ID)}, nil
}

func (c *contents) Field(o *heap.Object, at model.Storage) (uint64, bool) {
	data := c.Window.At(o.Addr.Add(at.Offset), int(at.Size))
	if data == nil {
		return 0, false
	}
	bits := heap.Bits(data, at.Size, false)
	if at.Kind == model.KindObject && bits != 0 { // a collection may have copied it
		data = c.Window.At(mem.Addr(bits), int(word))
		return bits, data != nil && wordOf(data)&loader.ForwardedTag == 0
	}
	return bits, true
}
