package heapwalk

import (
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// The field that says from JDK 9 on how a string's bytes are read, and the one that only older strings and Android's have.
const (
	CoderField = "coder"
	countField = "count"
)

// ContentsForm takes a name as Class.getName gives it.
func ContentsForm(class string, hasField func(name string) bool) heap.Form {
	switch {
	case class == "java.lang.String" && !hasField(countField):
		return heap.SplitString
	case class == "[B":
		return heap.Bytes
	case class == "[C":
		return heap.Chars
	case !strings.HasPrefix(class, "["):
		return heap.Fields
	case len(class) == len("[I"):
		return heap.Numbers
	default:
		return heap.References
	}
}

// contents implements heap.Contents.
type contents struct {
	heap.MemoryContents
	scanner *Scanner
}

// NewContents implements heap.Heap.
func (h *Heap) NewContents() heap.Contents {
	s := h.NewScanner(heap.InOrder)
	return &contents{heap.MemoryContents{Window: s.Window, Describe: h.memoryLayout}, s}
}

func (h *Heap) memoryLayout(class heap.ClassID) heap.MemoryLayout {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	t := h.types[class]
	l := heap.MemoryLayout{Layout: heap.Layout{Order: h.Objects.Memory.Order}, Length: h.Objects.LengthOffset, Coder: t.offsetOf(CoderField)}
	l.Form = ContentsForm(t.Name, func(name string) bool { return t.offsetOf(name) != 0 })
	if t.Form == FlatArray {
		l.Form = heap.OtherArray
	}
	if t.Shape.IsArray() {
		l.Elements, l.Width = t.Shape.ArrayHeaderSize(), int(t.Shape.ElementSize())
	}
	return l
}

func (c *contents) ObjectAt(addr mem.Addr) (heap.Object, error) {
	o, err := c.scanner.Read(addr)
	if err != nil {
		return heap.Object{}, err
	}
	return heap.Object{Addr: addr, Size: o.Size, Class: o.Type.ID}, nil
}

func (c *contents) Field(o *heap.Object, at model.Storage) (uint64, bool) {
	data := c.Window.At(o.Addr.Add(at.Offset), int(at.Size))
	switch {
	case data == nil:
		return 0, false
	case at.Kind == model.KindObject:
		target := c.scanner.Ref(data)
		return uint64(target), target != Broken
	default:
		return heap.Bits(data, at.Size, c.scanner.header.swapped), true
	}
}
