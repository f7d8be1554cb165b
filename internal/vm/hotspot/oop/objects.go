// Package oop reads single Java objects: their classes, fields, arrays and strings.
package oop

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type headerLayout struct {
	Class mem.Offset `vm:"oopDesc::_compressed_klass|oopDesc::_metadata._klass"`
	// ClassInMark is the bit at which a compact header holds the class.
	ClassInMark int64 `vm:"markWord::klass_shift,optional"`

	RefBase    mem.Addr `vm:"CompressedOops::_base|CompressedOops::_narrow_oop._base|Universe::_narrow_oop._base"`
	RefShift   mem.Addr `vm:"CompressedOops::_shift|CompressedOops::_narrow_oop._shift|Universe::_narrow_oop._shift"`
	ClassBase  mem.Addr `vm:"CompressedKlassPointers::_base|CompressedKlassPointers::_narrow_klass._base|Universe::_narrow_klass._base"`
	ClassShift mem.Addr `vm:"CompressedKlassPointers::_shift|CompressedKlassPointers::_narrow_klass._shift|Universe::_narrow_klass._shift"`
}

// Compression says how a 32-bit pointer becomes an address.
type Compression struct {
	On    bool
	Base  mem.Addr
	Shift uint
}

// Expand returns the address that a compressed pointer stands for.
func (c Compression) Expand(narrow uint32) mem.Addr {
	if narrow == 0 {
		return 0
	}
	return c.Base + mem.Addr(narrow)<<c.Shift
}

// Readings returns the addresses that an unknown word may stand for: itself and, under compression, each of its halves.
func (c Compression) Readings(word mem.Addr) []mem.Addr {
	if !c.On {
		return []mem.Addr{word}
	}
	return []mem.Addr{word, c.Expand(uint32(word)), c.Expand(uint32(word >> 32))}
}

// Format says how one VM lays out objects.
type Format struct {
	Refs, Classes Compression
	// RefSize is the width of a reference in an object.
	RefSize mem.Offset
	// CompactHeaders says that the mark word holds the class, from bit ClassShiftInMark on.
	// Otherwise the class is at ClassOffset.
	CompactHeaders   bool
	ClassShiftInMark uint
	ClassOffset      mem.Offset
	// LengthOffset is that of an array's length.
	LengthOffset mem.Offset
}

// WidthOf returns the bytes that an object gives a field whose descriptor begins with that letter.
func (f *Format) WidthOf(letter byte) mem.Offset {
	switch letter {
	case 'Z', 'B':
		return 1
	case 'C', 'S':
		return 2
	case 'I', 'F':
		return 4
	case 'J', 'D':
		return 8
	default:
		return f.RefSize
	}
}

// readFormat reads the format that the VM chose when it started.
func readFormat(tables *vmstructs.Tables) (Format, error) {
	var layout headerLayout
	if err := vmstructs.Bind(tables, &layout); err != nil {
		return Format{}, err
	}
	const narrow = 4
	r, word := tables.Memory.Reader(), tables.Memory.WordSize
	on := func(flag string) bool {
		set, err := tables.Flags.Bool(flag)
		r.Fail(err)
		return set
	}
	f := Format{
		Refs:             Compression{on("UseCompressedOops"), r.Ptr(layout.RefBase), uint(r.U32(layout.RefShift))},
		Classes:          Compression{on("UseCompressedClassPointers"), r.Ptr(layout.ClassBase), uint(r.U32(layout.ClassShift))},
		RefSize:          word,
		CompactHeaders:   on("UseCompactObjectHeaders"),
		ClassShiftInMark: uint(layout.ClassInMark),
		ClassOffset:      layout.Class,
		LengthOffset:     layout.Class + word,
	}
	if f.Refs.On {
		f.RefSize = narrow
	}
	switch {
	case f.CompactHeaders && layout.ClassInMark == 0:
		r.Fail(tables.Version.Refuse("does not export markWord::klass_shift"))
	case f.CompactHeaders:
		f.LengthOffset = word
	case f.Classes.On:
		f.LengthOffset = layout.Class + narrow
	}
	return f, r.Err()
}

// Resolver turns a reference, as a field or root holds it, into the present address of its object.
// A collector that moves objects while the program runs, or colours pointers, needs one.
type Resolver interface {
	Resolve(r *mem.Reader, stored mem.Addr) mem.Addr
}

// Home says where a reference is kept that belongs to a frame.
type Home struct {
	// Thread is the JavaThread, and SP the stack pointer of its physical frame: zero for the thread's own handles.
	Thread, SP mem.Addr
	// ChunkData is set instead for a frame in a stack chunk: it is the address just past the chunk's stack.
	ChunkData mem.Addr
	// EntryGuard is set for a constant of compiled code: it is where the collector marks the code as updated.
	EntryGuard mem.Addr
}

// LocalResolver is a Resolver that must know where a frame's reference is kept to tell if it is stale.
type LocalResolver interface {
	ResolveLocal(r *mem.Reader, home Home, stored mem.Addr) mem.Addr
}

// Objects reads the objects of one instant. It is not safe for concurrent use.
type Objects struct {
	Format
	// FormatErr says why no object can be read, or is nil. It costs the threads' names, but not their stacks.
	FormatErr error
	Memory    *mem.Memory
	Meta      *meta.Metadata
	// Resolver is nil if references are plain addresses.
	Resolver Resolver

	fields map[fieldKey]meta.Field
}

// Open returns an Objects with no Resolver. The format is read each time, since a JVM that is starting may not have chosen it.
func Open(tables *vmstructs.Tables, metadata *meta.Metadata) *Objects {
	format, err := readFormat(tables)
	return &Objects{Format: format, FormatErr: err, Memory: tables.Memory, Meta: metadata, fields: map[fieldKey]meta.Field{}}
}

// ErrNull is the failure of reading from a null reference.
var ErrNull = errors.New("the reference is null")

// ClassOf returns the class of an object, or nil after a failure.
func (o *Objects) ClassOf(r *mem.Reader, object mem.Addr) *meta.Class {
	var addr mem.Addr
	compressed := mem.Span(object.Add(o.ClassOffset), 4)
	switch {
	case object == 0:
		r.Fail(ErrNull)
	case o.CompactHeaders:
		addr, compressed = o.Classes.Expand(uint32(r.U64(object)>>o.ClassShiftInMark)), mem.Span(object, 8)
	case o.Classes.On:
		addr = o.Classes.Expand(r.U32(compressed.Start))
	default:
		addr = r.Ptr(object.Add(o.ClassOffset))
	}
	if r.Err() != nil {
		return nil
	}
	class, err := o.Meta.Class(addr)
	if err != nil {
		r.Fail(fmt.Errorf("object at %v: %w", object, err))
	} else if o.Classes.On { // a pack can't tell a compressed pointer from other data
		o.Memory.KeepWhole(compressed)
	}
	return class
}

// Ref reads the reference in a field or array element.
func (o *Objects) Ref(r *mem.Reader, slot mem.Addr) mem.Addr {
	if o.Refs.On {
		o.Memory.KeepWhole(mem.Span(slot, 4))
		return o.resolve(r, o.Refs.Expand(r.U32(slot)))
	}
	return o.Root(r, slot)
}

// Root reads a reference that is never compressed, as in a handle or a structure of the VM.
func (o *Objects) Root(r *mem.Reader, slot mem.Addr) mem.Addr {
	return o.resolve(r, r.Ptr(slot))
}

// Local returns the present address of the object that a frame's slot or register, or a thread's own
// handle, refers to. Root would give a stale address under generational ZGC.
func (o *Objects) Local(r *mem.Reader, home Home, stored mem.Addr) mem.Addr {
	if resolver, ok := o.Resolver.(LocalResolver); ok {
		return resolver.ResolveLocal(r, home, stored)
	}
	return o.resolve(r, stored)
}

// VMField reads a field of a VM structure that, by release, is a reference or a handle to one.
func (o *Objects) VMField(r *mem.Reader, field vmstructs.Field, structure mem.Addr) mem.Addr {
	stored := field.Ptr(r, structure)
	if field.Type == "oop" || stored == 0 {
		return o.resolve(r, stored)
	}
	return o.Root(r, stored)
}

// Mirror returns the java.lang.Class object of a class, which holds its static fields.
func (o *Objects) Mirror(r *mem.Reader, class *meta.Class) mem.Addr {
	return o.Root(r, o.Meta.MirrorSlot(r, class))
}

func (o *Objects) resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	if o.Resolver == nil || stored == 0 {
		return stored
	}
	return o.Resolver.Resolve(r, stored)
}
