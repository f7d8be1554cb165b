package meta

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// With --enable-preview, JDK 28 has value classes. It may store the fields of such an object in the field or
// the array that would otherwise refer to it.
type flatLayout struct {
	NullMarker int64 `vm:"FieldInfo::FieldFlags::_ff_null_marker"`

	// Infos has an entry for each field of a class that has a flat one.
	Infos     vmstructs.Field `vm:"InstanceKlass::_value_field_layout_info_array"`
	FirstInfo mem.Offset      `vm:"Array<ValueFieldLayoutInfo>::_data"`
	InfoSize  mem.Offset      `vm:"sizeof ValueFieldLayoutInfo"`
	InfoClass mem.Offset      `vm:"ValueFieldLayoutInfo::_klass"`

	Members vmstructs.Field `vm:"InstanceKlass::_adr_value_klass_members"`
	// Payload is where the fields begin in an object that is not flat.
	Payload vmstructs.Field `vm:"ValueKlass::Members::_payload_offset"`
}

// ErrFlatArray is the reason why the elements of a flat array are not read.
var ErrFlatArray = model.Unsupported("it holds value objects in place, which is a preview feature that is not read", "run without --enable-preview")

// maxFlatNesting is above what fits into the few words that the VM stores flat.
const maxFlatNesting = 8

// flatStorage says how a field holds a value object.
type flatStorage struct {
	// nullMarker is the offset of a byte that is zero for null, or is itself zero if the field can't be null.
	nullMarker mem.Offset
}

// readFlatStorage reads the numbers that end the record of a flat field.
func (m *Metadata) readFlatStorage(s Stream, flags uint32) *flatStorage {
	s.Uint() // the kind of layout
	if flags&(1<<m.flat.NullMarker) == 0 {
		return &flatStorage{}
	}
	return &flatStorage{nullMarker: mem.Offset(s.Uint())}
}

// withFlatFields replaces each flat field of a class by those of its value object.
func (m *Metadata) withFlatFields(r *mem.Reader, class *Class, declared []Field) []Field {
	if m.field.Flat == 0 {
		return declared
	}
	fields := []Field{}
	for index, field := range declared {
		if field.storage == nil {
			fields = append(fields, field)
		} else if r.Err() == nil {
			fields = append(fields, m.flatFields(r, class, index, field)...)
		}
	}
	return fields
}

// flatFields returns the parts of a flat field, named like "price.cents". A boolean "price.<present>" comes first if it can be null.
func (m *Metadata) flatFields(r *mem.Reader, class *Class, index int, outer Field) (fields []Field) {
	l := &m.flat
	if marker := outer.storage.nullMarker; marker != 0 {
		fields = append(fields, Field{Name: outer.Name + ".<present>", Descriptor: "Z", Offset: marker, Flat: true})
	}
	m.flatNesting++
	if m.flatNesting > maxFlatNesting {
		r.Fail(errors.New("its flat fields are nested without end"))
	}
	defer func() { m.flatNesting-- }()
	value, err := m.Class(r.Ptr(l.Infos.Ptr(r, class.Addr).Add(l.FirstInfo + mem.Offset(index)*l.InfoSize + l.InfoClass)))
	r.Fail(err)
	if r.Err() != nil {
		return nil
	}
	shift := outer.Offset - mem.Offset(l.Payload.Int(r, l.Members.Ptr(r, value.Addr)))
	for _, inner := range m.AllFields(r, value) {
		if !inner.Static && !inner.Injected {
			fields = append(fields, Field{Name: outer.Name + "." + inner.Name, Descriptor: inner.Descriptor, Offset: inner.Offset + shift, Flat: true})
		}
	}
	if mem.Offset(len(fields)) > class.Shape.InstanceSize() { // each takes a byte at least
		r.Fail(errors.New("its flat fields do not fit its objects"))
	}
	return fields
}
