package meta

import (
	"errors"
	"fmt"
	"iter"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Hierarchy walks the tree of loaded classes, and tells how far each is initialised.
type Hierarchy struct {
	meta   *Metadata
	layout hierarchyLayout
}

type hierarchyLayout struct {
	Root mem.Addr `vm:"vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]|SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum],optional"`

	FirstSubclass mem.Offset `vm:"Klass::_subklass"`
	NextSibling   mem.Offset `vm:"Klass::_next_sibling"`
	State         mem.Offset `vm:"InstanceKlass::_init_state"`
	Initializer   mem.Offset `vm:"InstanceKlass::_init_thread"`

	Initializing int64 `vm:"InstanceKlass::being_initialized"`
	// Linking is a state only in the releases whose classes have a native monitor for their initialisation.
	Linking int64 `vm:"InstanceKlass::being_linked,optional"`
}

// maxClasses bounds a walk of the tree, which in damaged memory can hold a cycle.
const maxClasses = 1 << 21

// Hierarchy returns the reader of the class tree, and fails r if the VM does not describe that.
func (m *Metadata) Hierarchy(r *mem.Reader) *Hierarchy {
	return &Hierarchy{m, vmstructs.LayoutOf[hierarchyLayout](r, m.tables)}
}

// Root returns the address of java.lang.Object's class.
func (h *Hierarchy) Root(r *mem.Reader) mem.Addr {
	if h.layout.Root == 0 {
		r.Fail(model.Unsupported("the JVM does not export its first class", vmstructs.FixUnknownBuild))
	}
	return r.Ptr(h.layout.Root)
}

// Subclasses yields the addresses of a class's direct subclasses or, if deep, of all its descendants.
func (h *Hierarchy) Subclasses(r *mem.Reader, class mem.Addr, deep bool) iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		pending := []mem.Addr{r.Ptr(class.Add(h.layout.FirstSubclass))}
		for count := 0; len(pending) > 0 && r.Err() == nil; count++ {
			next := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if next == 0 {
				continue
			}
			if count > 2*maxClasses {
				r.Fail(errors.New("the tree of classes has no end"))
			}
			if !yield(next) {
				return
			}
			pending = append(pending, r.Ptr(next.Add(h.layout.NextSibling)))
			if deep {
				pending = append(pending, r.Ptr(next.Add(h.layout.FirstSubclass)))
			}
		}
	}
}

// All yields the address of each loaded class. The tree holds interfaces too, and unlike the loaders' lists holds
// neither classes that are still being parsed nor versions that an agent has replaced.
func (h *Hierarchy) All(r *mem.Reader) iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		root := h.Root(r)
		if r.Err() != nil || !yield(root) {
			return
		}
		seen := map[mem.Addr]bool{root: true}
		for addr := range h.Subclasses(r, root, true) {
			if seen[addr] {
				r.Fail(fmt.Errorf("the tree of classes has a cycle at %v", addr))
			}
			if seen[addr] = true; r.Err() != nil || !yield(addr) {
				return
			}
		}
	}
}

// Subclass returns the direct subclass with that name, or nil if none is loaded.
func (h *Hierarchy) Subclass(r *mem.Reader, super mem.Addr, name string) *Class {
	m := h.meta
	for addr := range h.Subclasses(r, super, false) {
		symbol := r.Ptr(addr.Add(m.class.Name))
		if m.symbolLength(r, symbol) == len(name) && java.ExternalName(m.Symbol(r, symbol)) == name {
			class, err := m.Class(addr)
			r.Fail(err)
			return class
		}
	}
	return nil
}

// InUse reports whether the initialisation of an instance class has begun.
func (h *Hierarchy) InUse(r *mem.Reader, class mem.Addr) bool {
	return int64(r.U8(class.Add(h.layout.State))) >= h.layout.Initializing
}

// Initializer returns the Thread that is initialising a class, or zero if none is.
func (h *Hierarchy) Initializer(r *mem.Reader, class mem.Addr) mem.Addr {
	if Shape(r.I32(class.Add(h.meta.class.LayoutHelper))).IsArray() || int64(r.U8(class.Add(h.layout.State))) != h.layout.Initializing {
		return 0
	}
	return r.Ptr(class.Add(h.layout.Initializer))
}

// InitMonitor returns the native monitor on which threads wait for a class's initialisation. It is
// zero in releases that use a Java object for that. The field is not exported, but precedes the thread.
func (h *Hierarchy) InitMonitor(r *mem.Reader, class mem.Addr) mem.Addr {
	if h.layout.Linking == 0 {
		return 0
	}
	return r.Ptr(class.Add(h.layout.Initializer - h.meta.memory.WordSize))
}
