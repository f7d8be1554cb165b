package meta

import (
	"cmp"
	"fmt"
	"iter"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type fieldLayout struct {
	// Up to JDK 20 a class's fields are records of six 16-bit words; then a compressed stream.
	Records vmstructs.Field `vm:"InstanceKlass::_fields,optional"`
	TagBits int64           `vm:"FIELDINFO_TAG_SIZE,optional"`
	Stream  vmstructs.Field `vm:"InstanceKlass::_fieldinfo_stream,optional"`

	Initialized int64 `vm:"FieldInfo::FieldFlags::_ff_initialized,optional"`
	Injected    int64 `vm:"FieldInfo::FieldFlags::_ff_injected,optional"`
	Generic     int64 `vm:"FieldInfo::FieldFlags::_ff_generic,optional"`
	Contended   int64 `vm:"FieldInfo::FieldFlags::_ff_contended,optional"`
	Flat        int64 `vm:"FieldInfo::FieldFlags::_ff_flat,optional"`

	// VMSymbols holds the names of injected fields.
	VMSymbols mem.Addr `vm:"Symbol::_vm_symbols[0]|vmSymbols::_symbols[0]"`
}

// Access flags of the class file format.
const (
	accStatic       = 0x0008
	accSynchronized = 0x0020
	accNative       = 0x0100
)

// Field is a Java field.
type Field struct {
	Name string
	// Descriptor is the type as the class file spells it: "I" or "Ljava/lang/String;".
	Descriptor string
	// Offset counts from the start of an instance or, if Static, of the class's mirror.
	Offset mem.Offset
	Static bool
	// Injected marks a field that the VM added, which Java code can't see.
	Injected bool
	// Flat marks a field of a value object that is stored in this one.
	Flat bool

	declared declaration
	// storage is set for a field that holds a value object in place. Fields lists those of the object instead.
	storage *flatStorage
}

// declaration is a field as its class file has it.
type declaration struct {
	access                             classfile.Access
	name, descriptor, value, signature classfile.Index
}

// Fields returns the fields that a class itself declares.
func (m *Metadata) Fields(class *Class) ([]Field, error) {
	if class.fields != nil || class.Shape.IsArray() {
		return class.fields, nil
	}
	r := m.memory.Metadata().Reader()
	fields := m.withFlatFields(r, class, m.declaredFields(r, class))
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("fields of %s: %w", class.Name, err)
	}
	class.fields = fields
	return fields, nil
}

// declaredFields returns the fields as the class file lists them, and then those that the VM added.
func (m *Metadata) declaredFields(r *mem.Reader, class *Class) []Field {
	r.Fail(m.fieldErr)
	if m.field.Stream.Present {
		return m.streamedFields(r, class)
	}
	return m.recordedFields(r, class)
}

// maxClassDepth bounds a walk up the superclasses, which in damaged memory can be a cycle.
const maxClassDepth = 1000

// Lineage returns a class and its superclasses, the class itself first.
func (m *Metadata) Lineage(class *Class) ([]*Class, error) {
	lineage := []*Class{class}
	for class.Super != 0 {
		if len(lineage) == maxClassDepth {
			return nil, fmt.Errorf("the superclasses of %s have no end", class.Name)
		}
		var err error
		if class, err = m.Class(class.Super); err != nil {
			return nil, err
		}
		lineage = append(lineage, class)
	}
	return lineage, nil
}

// AllFields yields the fields of a class and then of each superclass, with the class that declares them.
func (m *Metadata) AllFields(r *mem.Reader, class *Class) iter.Seq2[*Class, Field] {
	return func(yield func(*Class, Field) bool) {
		lineage, err := m.Lineage(class)
		for i := 0; i < len(lineage) && err == nil; i++ {
			var fields []Field
			fields, err = m.Fields(lineage[i])
			for _, field := range fields {
				if !yield(lineage[i], field) {
					return
				}
			}
		}
		r.Fail(err)
	}
}

// FindField returns the field of that name which a class declares or inherits.
func (m *Metadata) FindField(class *Class, name string) (Field, error) {
	r := m.memory.Reader()
	for _, field := range m.AllFields(r, class) {
		if field.Name == name {
			return field, nil
		}
	}
	return Field{}, cmp.Or(r.Err(), fmt.Errorf("%s has no field %s", class.Name, name))
}

func (m *Metadata) recordedFields(r *mem.Reader, class *Class) []Field {
	const recordSize, accInjected, accGeneric = 12, 0x0400, 0x0800
	array := m.field.Records.Ptr(r, class.Addr)
	c := mem.NewCursor(r.Bytes(array.Add(m.array.Shorts), 2*m.arrayLength(r, array)), m.memory.Order)
	fields := []Field{}
	// Each generic field has one more word, after the last record.
	for trailer := 0; c.Left()-trailer >= recordSize; {
		access, name, descriptor, value := c.U16(), c.U16(), c.U16(), c.U16()
		low, high := mem.Offset(c.U16()), mem.Offset(c.U16())
		if access&accGeneric != 0 {
			trailer += 2
		}
		field := Field{Offset: (high<<16 | low) >> m.field.TagBits, Static: access&accStatic != 0, Injected: access&accInjected != 0}
		field.declared = declaration{classfile.Access(access), classfile.Index(name), classfile.Index(descriptor), classfile.Index(value), 0}
		fields = append(fields, m.nameField(r, class, field))
	}
	for i := range fields {
		if fields[i].declared.access&accGeneric != 0 {
			fields[i].declared.signature = classfile.Index(c.U16())
		}
	}
	return fields
}

func (m *Metadata) streamedFields(r *mem.Reader, class *Class) []Field {
	array := m.field.Stream.Ptr(r, class.Addr)
	s := m.Stream(r.Bytes(array.Add(m.array.Bytes), m.arrayLength(r, array)))
	fields := []Field{}
	declared, injected := s.Uint(), s.Uint()
	for count := declared + injected; count > 0 && s.Err() == nil && r.Err() == nil; count-- {
		name, descriptor, offset, access, flags := s.Uint(), s.Uint(), s.Uint(), s.Uint(), s.Uint()
		optional := func(bit int64) classfile.Index {
			if flags&(1<<bit) == 0 {
				return 0
			}
			return classfile.Index(s.Uint())
		}
		value, signature, _ := optional(m.field.Initialized), optional(m.field.Generic), optional(m.field.Contended)
		field := Field{Offset: mem.Offset(offset), Static: access&accStatic != 0, Injected: flags&(1<<m.field.Injected) != 0}
		field.declared = declaration{classfile.Access(access), classfile.Index(name), classfile.Index(descriptor), value, signature}
		if m.field.Flat != 0 && flags&(1<<m.field.Flat) != 0 {
			field.storage = m.readFlatStorage(s, flags)
		}
		fields = append(fields, m.nameField(r, class, field))
	}
	r.Fail(s.Err())
	return fields
}

func (m *Metadata) nameField(r *mem.Reader, class *Class, field Field) Field {
	text := func(index classfile.Index) string {
		if field.Injected {
			return m.Symbol(r, r.Ptr(m.field.VMSymbols.Add(mem.Offset(index)*m.memory.WordSize)))
		}
		return m.PoolSymbol(r, class.pool, int(index))
	}
	field.Name, field.Descriptor = text(field.declared.name), text(field.declared.descriptor)
	if field.Descriptor == "" {
		r.Fail(fmt.Errorf("field %.40q has no type", field.Name))
	}
	return field
}
