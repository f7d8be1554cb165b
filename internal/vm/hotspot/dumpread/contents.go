package dumpread

import (
	"encoding/binary"
	"fmt"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// contents implements heap.Contents.
type contents struct {
	*Heap
	// coders has the offset of the coder in the data of each class of strings, or a negative one.
	coders heap.ByClass[int]
	// record is the one that was read last.
	record hprof.Object
	finder *hprof.Finder
}

// NewContents implements heap.Heap.
func (h *Heap) NewContents() heap.Contents { return &contents{Heap: h, finder: h.dump.Finder()} }

func (c *contents) Layout(id heap.ClassID) heap.Layout {
	if id == c.mirror {
		return heap.Layout{}
	}
	class := c.dump.Classes[id]
	l := heap.Layout{Width: int(c.sizes.shapes[id].element), Order: binary.BigEndian}
	l.Form = heapwalk.ContentsForm(class.Name, func(name string) bool {
		return slices.ContainsFunc(class.Fields, func(f hprof.Field) bool { return f.Name == name })
	})
	if l.Form == heap.Bytes {
		l.Order = c.dump.Values().textOrder()
	}
	return l
}

func (c *contents) ObjectAt(addr mem.Addr) (heap.Object, error) {
	o := &c.record
	if !c.finder.Find(addr, o) {
		return heap.Object{}, fmt.Errorf("%v is %w", addr, errAbsent)
	}
	return heap.Object{Addr: addr, Size: c.sizes.of(o), Class: heap.ClassID(o.Class.Index), Place: mem.Offset(o.Offset)}, nil
}

func (c *contents) load(o *heap.Object) error {
	if c.record.ID != o.Addr && (!c.dump.ObjectAt(int(o.Place), &c.record) || c.record.ID != o.Addr) {
		return fmt.Errorf("%v is %w", o.Addr, errAbsent)
	}
	return nil
}

func (c *contents) Len(o *heap.Object) (int, error) {
	err := c.load(o)
	return c.record.Length, err
}

func (c *contents) Read(o *heap.Object, offset, limit int) ([]byte, error) {
	if err := c.load(o); err != nil {
		return nil, err
	}
	data := c.record.Data
	if len(data) < c.record.Length {
		return nil, errNoElements
	}
	return data[min(offset, len(data)):min(offset+limit, len(data))], nil
}

func (c *contents) IsWide(o *heap.Object) (bool, error) {
	if err := c.load(o); err != nil {
		return false, err
	}
	coder := *c.coders.Get(o.Class, c.findCoder)
	return coder < 0 || c.record.Data[coder] != 0, nil
}

func (c *contents) findCoder(class heap.ClassID) int {
	for f := range c.dump.fieldsOf(c.dump.Classes[class]) {
		if f.Name == heapwalk.CoderField {
			return f.offset
		}
	}
	return -1
}

func (c *contents) Field(o *heap.Object, at model.Storage) (uint64, bool) {
	if o.Class == c.mirror || c.load(o) != nil || len(c.record.Data) < int(-at.Offset) {
		return 0, false
	}
	return heap.Bits(c.record.Data[len(c.record.Data)+int(at.Offset):], at.Size, true), true
}
