package loader

import (
	"errors"
	"fmt"
	"unicode/utf16"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/layout"
)

// The parts of an object that Mono's embedding API fixes.
const (
	ObjectLock   = word
	ObjectHeader = 2 * word
	StringLength = ObjectHeader
	StringChars  = ObjectHeader + 4
	ArrayBounds  = ObjectHeader
	ArrayLength  = ObjectHeader + word
	ArrayData    = ObjectHeader + 2*word
)

// VTableDomain is the offset of the domain in a MonoVTable, which starts with its class.
const VTableDomain = 2 * word

// VTableTags are the bits of an object's first word that the collector borrows. With ForwardedTag
// the rest of the word leads to a copy of the object.
const (
	VTableTags   mem.Addr = 7
	ForwardedTag mem.Addr = 1
)

// ErrNotObject says that no object starts at an address.
var ErrNotObject = errors.New("not an object")

// ClassOf returns the class of the object at addr.
func (l *Loader) ClassOf(object mem.Addr) (*Class, error) {
	vtable, err := l.Memory.Ptr(object)
	if err != nil {
		return nil, err
	}
	return l.ClassOfVTable(vtable &^ VTableTags)
}

// DomainOf returns the domain of the object at addr, or nil if there is none. It is a quick first
// test of a word that may point to anything, and so can read through Memory.Search.
func (l *Loader) DomainOf(memory *mem.Memory, object mem.Addr) *Domain {
	r := memory.Reader()
	return l.DomainAt(r.Ptr((r.Ptr(object) &^ VTableTags).Add(VTableDomain)))
}

// IsInstance reports whether a word, which may be anything, points to an object of a class or of one that derives from it.
func (l *Loader) IsInstance(addr mem.Addr, class string) bool {
	if !layout.MayPoint(addr) || l.DomainOf(l.Memory.Search(), addr) == nil {
		return false
	}
	found, err := l.KnownClassOf(addr)
	return err == nil && l.DerivesFrom(found, class)
}

// KnownClassOf is ClassOf, but where a class's assembly is missing it returns the nearest base class that can be read.
func (l *Loader) KnownClassOf(object mem.Addr) (*Class, error) {
	class, err := l.ClassOf(object)
	if !errors.Is(err, ErrNoAssembly) {
		return class, err
	}
	r := l.Memory.Reader()
	addr := r.Ptr(r.Ptr(object) &^ VTableTags)
	for depth := 0; errors.Is(err, ErrNoAssembly) && depth < maxDepth; depth++ {
		if addr = r.Ptr(addr.Add(l.Layout.Class.Parent)); addr == 0 { // mscorlib is missing too
			break
		}
		class, err = l.Class(addr)
	}
	return class, err
}

// Forwarded returns where an object is, if a collection in progress has copied it, and otherwise addr.
func (l *Loader) Forwarded(addr mem.Addr) mem.Addr {
	if first, _ := l.Memory.Ptr(addr); first&ForwardedTag != 0 {
		return first &^ VTableTags
	}
	return addr
}

// ClassOfVTable returns the class of a MonoVTable, after proving that it is one.
func (l *Loader) ClassOfVTable(vtable mem.Addr) (*Class, error) {
	if !layout.MayPoint(vtable) {
		return nil, ErrNotObject
	}
	r := l.Memory.Reader()
	class, domain := r.Ptr(vtable), r.Ptr(vtable.Add(VTableDomain))
	if r.Err() != nil || !l.IsDomain(domain) {
		return nil, ErrNotObject
	}
	return l.Class(class)
}

// Field returns the address of the first of the named fields that an object has. A failure is left in r.
func (l *Loader) Field(r *mem.Reader, object mem.Addr, anyOf ...string) mem.Addr {
	if r.Err() != nil {
		return 0
	}
	class, err := l.KnownClassOf(object)
	if err != nil {
		r.Fail(fmt.Errorf("object at %v: %w", object, err))
		return 0
	}
	offset, err := l.FieldOffset(class, anyOf...)
	r.Fail(err)
	return object.Add(offset)
}

// String returns the first limit characters of a System.String. Null is empty.
func String(r *mem.Reader, object mem.Addr, limit int) string {
	if object == 0 {
		return ""
	}
	length := min(int(r.I32(object.Add(StringLength))), limit)
	return string(utf16.Decode(r.Units(object.Add(StringChars), true, length)))
}

// Mirrored returns the class for which an object stands, or nil. A System.Type starts with its MonoType,
// which for a class lies inside that.
func (l *Loader) Mirrored(object mem.Addr) *Class {
	if class, err := l.KnownClassOf(object); err != nil || !l.DerivesFrom(class, "System.RuntimeType") {
		return nil
	}
	class, _ := l.Class(l.Memory.Reader().Ptr(object.Add(ObjectHeader)).Add(-l.Layout.Class.Type))
	return class
}
