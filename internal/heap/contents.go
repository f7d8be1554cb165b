package heap

import (
	"encoding/binary"
	"math/bits"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Form says what the objects of a class hold.
type Form uint8

// The forms. Those from Bytes on have elements.
const (
	// Fields is an object that has only those.
	Fields Form = iota
	// SplitString is a string whose one field of reference type leads to an array with just its text.
	SplitString
	// TextChunk is a piece of a text that may continue another of its class, to which it then refers.
	TextChunk

	Bytes
	// Chars is an array of UTF-16 units, and InlineString a string that holds its own.
	Chars
	InlineString
	// Numbers is any other array of one dimension that has no references.
	Numbers
	References
	// OtherArray has several dimensions, or structs with references.
	OtherArray
)

// IsData reports whether the elements are all that such an object holds, and none of them is a reference.
func (f Form) IsData() bool { return f >= Bytes && f <= Numbers }

// Layout describes the contents of a class's objects.
type Layout struct {
	Form Form
	// Width is the size that an element had in the runtime.
	Width int
	// Order is that of UTF-16 units, also in a string's array of bytes. It is nil if the evidence does not tell.
	Order binary.ByteOrder
}

// LargestRead is the most bytes that Contents reads at once.
const LargestRead = 1 << 20

// Contents reads arrays and strings in bulk, for one goroutine. It takes the objects of any walk of its heap, also during that walk.
type Contents interface {
	Layout(class ClassID) Layout
	// ObjectAt returns the object that a reference leads to.
	ObjectAt(addr mem.Addr) (Object, error)
	// Len counts the elements of an object that has some.
	Len(o *Object) (int, error)
	// Read returns the elements of an object whose form IsData: limit bytes from an offset on, or as many as
	// are left. They are valid until the next call.
	Read(o *Object, offset, limit int) ([]byte, error)
	// IsWide reports whether the array of a SplitString has UTF-16, and not Latin-1.
	IsWide(o *Object) (bool, error)
	// Field returns the bits of a primitive value, zero-extended, or the address that a reference leads to. It gives up on
	// whatever is unusual.
	Field(o *Object, at model.Storage) (bits uint64, ok bool)
}

// MemoryLayout says where an object in a process has its contents.
type MemoryLayout struct {
	Layout
	// Length is the offset of 32 bits that count the elements, and Elements that of the first.
	Length, Elements mem.Offset
	// Coder is the offset of a SplitString's byte that is zero for Latin-1. Without one, all strings are wide.
	Coder mem.Offset
}

// MemoryContents is the part of Contents that is the same for every runtime in a process.
type MemoryContents struct {
	Window *Window
	// Describe is called once for each class. It must set Order.
	Describe func(ClassID) MemoryLayout
	layouts  ByClass[MemoryLayout]
}

// Layout implements Contents.
func (c *MemoryContents) Layout(class ClassID) Layout { return c.layouts.Get(class, c.Describe).Layout }

// Len implements Contents.
func (c *MemoryContents) Len(o *Object) (int, error) {
	return c.length(o, c.layouts.Get(o.Class, c.Describe))
}

func (c *MemoryContents) length(o *Object, l *MemoryLayout) (int, error) {
	data := c.Window.At(o.Addr.Add(l.Length), 4)
	if data == nil {
		return 0, c.Window.Err()
	}
	return int(l.Order.Uint32(data)), nil
}

// Read implements Contents.
func (c *MemoryContents) Read(o *Object, offset, limit int) ([]byte, error) {
	l := c.layouts.Get(o.Class, c.Describe)
	length, err := c.length(o, l)
	size := min(limit, length*l.Width-offset)
	if size <= 0 {
		return nil, err
	}
	data := c.Window.At(o.Addr.Add(l.Elements+mem.Offset(offset)), size)
	if data == nil {
		return nil, c.Window.Err()
	}
	return data[:size], nil
}

// IsWide implements Contents.
func (c *MemoryContents) IsWide(o *Object) (bool, error) {
	coder := c.layouts.Get(o.Class, c.Describe).Coder
	if coder == 0 {
		return true, nil
	}
	data := c.Window.At(o.Addr.Add(coder), 1)
	if data == nil {
		return false, c.Window.Err()
	}
	return data[0] != 0, nil
}

// Bits reads a number of 1, 2, 4 or 8 bytes.
func Bits(data []byte, size uint8, bigEndian bool) uint64 {
	var number uint64
	switch size {
	case 1:
		return uint64(data[0])
	case 2:
		number = uint64(binary.LittleEndian.Uint16(data))
	case 4:
		number = uint64(binary.LittleEndian.Uint32(data))
	default:
		number = binary.LittleEndian.Uint64(data)
	}
	if bigEndian {
		return bits.ReverseBytes64(number) >> (64 - 8*size)
	}
	return number
}

// ByClass caches a fact about each class that a walk meets, for one goroutine.
type ByClass[T any] []*T

// Get returns the fact about a class, which find works out the first time.
func (b *ByClass[T]) Get(class ClassID, find func(ClassID) T) *T {
	if int(class) < len(*b) && (*b)[class] != nil {
		return (*b)[class]
	}
	return b.add(class, find)
}

func (b *ByClass[T]) add(class ClassID, find func(ClassID) T) *T {
	*b = append(*b, make([]*T, max(int(class)+1-len(*b), 0))...)
	(*b)[class] = new(find(class))
	return (*b)[class]
}
