package meta

import (
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type classLayout struct {
	Size         mem.Offset      `vm:"sizeof InstanceKlass"`
	Name         mem.Offset      `vm:"Klass::_name"`
	Super        mem.Offset      `vm:"Klass::_super"`
	LayoutHelper mem.Offset      `vm:"Klass::_layout_helper"`
	Mirror       vmstructs.Field `vm:"Klass::_java_mirror"`
	Constants    mem.Offset      `vm:"InstanceKlass::_constants"`

	SourceInClass vmstructs.Field `vm:"InstanceKlass::_source_file_name_index,optional"`
	SourceInPool  vmstructs.Field `vm:"ConstantPool::_source_file_name_index,optional"`

	// Up to JDK 16, lambdas can be "anonymous" classes, which a flag marks.
	MiscFlags     vmstructs.Field `vm:"InstanceKlass::_misc_flags,optional"`
	AnonymousFlag int64           `vm:"InstanceKlass::_misc_is_anonymous|InstanceKlass::_misc_is_unsafe_anonymous,optional"`
	MinorVersion  vmstructs.Field `vm:"InstanceKlass::_minor_version,optional"`
}

// Class is a Klass: an instance class or an array class.
type Class struct {
	Addr mem.Addr
	// Name is as Class.getName gives it: "java.util.Map$Entry" or "[B".
	Name string
	// Super is the address of the superclass, or zero.
	Super mem.Addr
	Shape Shape
	// SourceFile is empty if the class file names none.
	SourceFile string

	pool   mem.Addr
	fields []Field
}

// Shape is a class's layout helper: the size of an instance, or the form of an array.
type Shape int32

// IsArray reports whether the class is an array class.
func (s Shape) IsArray() bool { return s < 0 }

// IsObjectArray reports whether the elements are references.
func (s Shape) IsObjectArray() bool { return s>>29 == -4 }

// IsFlatArray reports whether the elements are value objects, stored in place.
func (s Shape) IsFlatArray() bool { return s>>29 == -3 }

// InstanceSize returns the bytes of an instance. Class mirrors and stack chunks are larger.
func (s Shape) InstanceSize() mem.Offset { return mem.Offset(s &^ 1) }

// ArrayHeaderSize returns the offset of an array's first element.
func (s Shape) ArrayHeaderSize() mem.Offset { return mem.Offset(s >> 16 & 0xff) }

// ElementSize returns the bytes of one element of an array.
func (s Shape) ElementSize() mem.Offset { return 1 << (s & 0x3f) }

// Class reads the Klass at addr.
func (m *Metadata) Class(addr mem.Addr) (*Class, error) {
	if class, ok := m.classes[addr]; ok {
		return class, nil
	}
	r := m.memory.Reader()
	class := &Class{
		Addr:  addr,
		Name:  java.ExternalName(m.Symbol(r, r.Ptr(addr.Add(m.class.Name)))),
		Super: r.Ptr(addr.Add(m.class.Super)),
		Shape: Shape(r.I32(addr.Add(m.class.LayoutHelper))),
	}
	const oddArray = "Ljdk.internal.vm.FillerArray;" // of JDK 19 to 21.0.2
	if class.Name == "" || class.Shape.IsArray() != (strings.HasPrefix(class.Name, "[") || class.Name == oddArray) {
		r.Fail(fmt.Errorf("its name %.40q does not fit a class", class.Name))
	}
	if !class.Shape.IsArray() {
		class.pool = r.Ptr(addr.Add(m.class.Constants))
		if index := m.sourceFileIndex(r, class); index != 0 {
			class.SourceFile = m.PoolSymbol(r, class.pool, int(index))
		}
		if m.isAnonymous(r, addr) {
			class.Name += m.anonymousSuffix(class)
		}
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("class at %v: %w", addr, err)
	}
	m.classes[addr] = class
	if m.isProved(class) {
		m.memory.KeepWhole(mem.Span(addr, m.class.Size))
		if class.pool != 0 {
			m.memory.KeepWhole(mem.Span(class.pool, m.pool.Size))
		}
	}
	return class, nil
}

// isProved reports whether a record is certainly a class. Blocks from malloc also point to the names of
// classes, and what lies around those must not reach a pack.
func (m *Metadata) isProved(class *Class) bool {
	if !class.Shape.IsArray() {
		return m.memory.Reader().Ptr(class.pool.Add(m.pool.Holder)) == class.Addr
	}
	// Every array class extends Object, or another array class.
	super, err := m.Class(class.Super)
	return err == nil && super != class && (super.Name == "java.lang.Object" || super.Shape.IsArray())
}

// MirrorSlot returns the address of the root that refers to a class's java.lang.Class object.
func (m *Metadata) MirrorSlot(r *mem.Reader, class *Class) mem.Addr {
	if m.class.Mirror.Type == "OopHandle" {
		return m.class.Mirror.Ptr(r, class.Addr)
	}
	return class.Addr.Add(m.class.Mirror.Offset)
}

func (m *Metadata) sourceFileIndex(r *mem.Reader, class *Class) classfile.Index {
	field, holder := m.class.SourceInPool, class.pool
	if m.class.SourceInClass.Present {
		field, holder = m.class.SourceInClass, class.Addr
	}
	return classfile.Index(field.Int(r, holder))
}

func (m *Metadata) isAnonymous(r *mem.Reader, class mem.Addr) bool {
	if m.class.MiscFlags.Present {
		return m.class.MiscFlags.Int(r, class)&m.class.AnonymousFlag != 0
	}
	// JDK 8 doesn't export the flags, which lie just before the minor version.
	const jdk8AnonymousFlag = 1 << 3
	return m.class.MinorVersion.Present && r.U16(class.Add(m.class.MinorVersion.Offset-2))&jdk8AnonymousFlag != 0
}

// anonymousSuffix returns what the VM adds to tell anonymous classes apart: the address of the
// class or, before JDK 11, its mirror's identity hash, which may not have been assigned yet.
func (m *Metadata) anonymousSuffix(class *Class) string {
	const addressSince, lockMask, unlocked, hashMask = 11, 0b111, 0b001, 1<<31 - 1
	if m.tables.Version.Feature >= addressSince {
		return fmt.Sprintf("/0x%0*x", 2*m.memory.WordSize, uint64(class.Addr))
	}
	hashShift := 7 + m.memory.WordSize/8 // 64-bit marks have one unused bit below the hash
	r := m.memory.Metadata().Reader()
	mark := r.Word(r.Ptr(m.MirrorSlot(r, class)))
	if hash := mark >> hashShift & hashMask; r.Err() == nil && mark&lockMask == unlocked && hash != 0 {
		return "/" + strconv.FormatUint(hash, 10)
	}
	return ""
}
