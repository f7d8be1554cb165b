package mono

import (
	"cmp"
	"encoding/binary"
	"errors"

	"corewalk/internal/cil"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/loader"
)

// objects is the model.Objects of one instant. A Ref is an address, and a type's ID that of its MonoClass.
type objects struct {
	loader *loader.Loader
	types  map[*loader.Class]*model.Type
	// declared has the fields of each type, whose IDs are indexes in fields.
	declared map[*model.Type][]*model.Field
	fields   []storedField
}

// storedField says where in an object a field lies, and how.
type storedField struct {
	offset  mem.Offset
	storage loader.Storage
	err     error
}

var errUnknownLayout = errors.New("the layout of its type is not known")

func newObjects(l *loader.Loader) *objects {
	return &objects{loader: l, types: map[*loader.Class]*model.Type{}, declared: map[*model.Type][]*model.Field{}}
}

func (o *objects) typeOf(class *loader.Class) *model.Type {
	if t := o.types[class]; t != nil {
		return t
	}
	t := &model.Type{ID: uint64(class.Addr), Name: class.Name.CSharp(), Definition: class.Name.Path.String()}
	o.types[class] = t
	switch storage := o.loader.StorageOf(class); {
	case class.Name.Elem != nil && class.IsArray():
		t.Form, t.Element = model.FormArray, class.Name.Elem.CSharp()
	case storage.Kind == cil.KindValueType:
		t.Form = model.FormStruct
	case storage.Kind != cil.KindObject:
		t.Form, t.Boxed = model.FormStruct, o.newField("", storedField{offset: loader.ObjectHeader, storage: storage})
		if storage.Class != nil {
			t.Constants = o.constants(storage)
		}
	}
	return t
}

func (o *objects) newField(name string, stored storedField) *model.Field {
	o.fields = append(o.fields, stored)
	field := &model.Field{ID: len(o.fields) - 1, Name: name}
	if stored.err == nil {
		field.Type = stored.storage.Name.CSharp()
	}
	return field
}

// storageOf leaves out enums, since a pack must not need their constants for a field that no answer shows.
func storageOf(offset mem.Offset, storage loader.Storage) model.Storage {
	switch kind := storage.Kind; {
	case kind == cil.KindObject:
		return model.Storage{Offset: offset, Kind: model.KindObject, Size: uint8(word)}
	case kind.Size() == 0 || storage.Class != nil:
		return model.Storage{}
	default:
		return model.Storage{Offset: offset, Kind: csharp.Primitive(kind, 0).Kind, Size: uint8(kind.Size())}
	}
}

// constants lists those of an enum that can be read. The others show as numbers.
func (o *objects) constants(enum loader.Storage) (constants []model.Constant) {
	metadata, err := o.loader.Files.Metadata(enum.Class.Image)
	if err != nil {
		return nil
	}
	for field := range metadata.Reader().Fields(enum.Class.Token).All() {
		r := metadata.Reader()
		if constant, ok := r.FindOne(cil.TableConstant, field); ok {
			row := r.Row(cil.TableConstant, constant)
			row.Skip(2) // its type and its field
			var bytes [8]byte
			copy(bytes[:], row.Blob())
			if name := r.Name(field); r.Err() == nil {
				constants = append(constants, model.Constant{Name: name, Bits: csharp.Primitive(enum.Kind, binary.LittleEndian.Uint64(bytes[:])).Bits})
			}
		}
	}
	return constants
}

// at reads the value that lies at an address.
func (o *objects) at(addr mem.Addr, storage loader.Storage) model.Value {
	return o.read(storage, func(offset, size mem.Offset) (uint64, error) {
		r := o.loader.Memory.Reader()
		return r.Uint(addr.Add(offset), size), r.Err()
	})
}

// inRegister reads the value that a register holds.
func (o *objects) inRegister(register mem.Addr, storage loader.Storage) model.Value {
	if storage.Size() > word {
		return model.Value{Err: errUnknownLayout}
	}
	return o.read(storage, func(offset, _ mem.Offset) (uint64, error) { return uint64(register) >> (8 * offset), nil })
}

// read reads a value through load, which gives a number at an offset in it.
func (o *objects) read(storage loader.Storage, load func(offset, size mem.Offset) (uint64, error)) model.Value {
	size := storage.Size()
	if size <= 0 {
		return model.Value{Err: errUnknownLayout}
	}
	if storage.Kind == cil.KindValueType {
		return model.Value{Kind: model.KindInline, Type: o.typeOf(storage.Class), Inline: &model.Inline{Field: func(field *model.Field) model.Value {
			stored := o.fields[field.ID]
			start := stored.offset - loader.ObjectHeader
			if stored.err != nil || start < 0 || start+stored.storage.Size() > size {
				return model.Value{Err: cmp.Or(stored.err, errUnknownLayout)}
			}
			return o.read(stored.storage, func(offset, size mem.Offset) (uint64, error) { return load(start+offset, size) })
		}}}
	}
	bits, err := load(0, size)
	switch addr := mem.Addr(bits); {
	case err != nil:
		return model.Value{Err: err}
	case storage.Kind != cil.KindObject && storage.Kind != cil.KindByRef:
		value := csharp.Primitive(storage.Kind, bits)
		if storage.Class != nil {
			value.Type = o.typeOf(storage.Class)
		}
		return value
	case addr != 0 && storage.Kind == cil.KindByRef:
		return o.at(addr, *storage.Target)
	default:
		return o.reference(addr)
	}
}

// reference follows an object that a collection in progress has copied.
func (o *objects) reference(addr mem.Addr) model.Value {
	if addr == 0 {
		return model.Value{}
	}
	return model.Reference(model.Ref(o.loader.Forwarded(addr)))
}

func (o *objects) TypeOf(object model.Ref) (*model.Type, error) {
	class, err := o.loader.ClassOf(mem.Addr(object))
	if err != nil {
		return nil, err
	}
	return o.typeOf(class), nil
}

func (o *objects) Address(object model.Ref) (mem.Addr, error) { return mem.Addr(object), nil }

func (o *objects) Super(t *model.Type) (*model.Type, error) {
	class, err := o.loader.Class(mem.Addr(t.ID))
	if err != nil || class.Parent == 0 {
		return nil, err
	}
	if class, err = o.loader.Class(class.Parent); err != nil {
		return nil, err
	}
	return o.typeOf(class), nil
}

func (o *objects) Fields(t *model.Type) ([]*model.Field, error) {
	return memo.Try(o.declared, t, func() (fields []*model.Field, _ error) {
		class, err := o.loader.Class(mem.Addr(t.ID))
		if err != nil || class.Kind == cil.KindString || t.Boxed != nil { // their fields only repeat their values
			return nil, err
		}
		all, err := o.loader.Fields(class)
		if all == nil && err == nil && class.Kind == cil.KindValueType {
			return o.placedFields(class), nil
		}
		for _, field := range all {
			if field.Flags&cil.FieldStatic == 0 {
				storage, err := o.loader.Storage(field.Type)
				declared := o.newField(field.SourceName(), storedField{field.Offset, storage, err})
				if fields = append(fields, declared); err == nil {
					declared.Storage = storageOf(field.Offset, storage)
				}
			}
		}
		return fields, err
	})
}

// placedFields reads the primitive fields to which a struct's metadata gives offsets. The runtime
// has no list of the fields of a struct that only precompiled code has used.
func (o *objects) placedFields(class *loader.Class) (fields []*model.Field) {
	metadata, err := o.loader.Files.Metadata(class.Image)
	if err != nil {
		return nil
	}
	r := metadata.Reader()
	for token := range r.Fields(class.Token).All() {
		field, placed := r.Field(token), r.RowOf(cil.TableFieldLayout, token)
		if t := r.FieldType(field.Signature); r.Err() == nil && placed != nil && t.Bare().Kind.IsPrimitive() {
			offset := loader.ObjectHeader + mem.Offset(placed.U32())
			fields = append(fields, o.newField(field.Name, storedField{offset, o.loader.SignatureStorage(r, t, nil, 0), r.Err()}))
		}
	}
	return fields
}

func (o *objects) Field(object model.Ref, field *model.Field) model.Value {
	stored := o.fields[field.ID]
	if stored.err != nil {
		return model.Value{Err: stored.err}
	}
	return o.at(mem.Addr(object).Add(stored.offset), stored.storage)
}

func (o *objects) Dimensions(object model.Ref) ([]model.Dimension, error) {
	const boundSize = 8 // a length and a lower bound
	addr, r := mem.Addr(object), o.loader.Memory.Reader()
	length := func(at mem.Addr) int {
		n := r.I32(at)
		if n < 0 {
			r.Fail(errors.New("its length is damaged"))
		}
		return int(n)
	}
	class, err := o.loader.ClassOf(addr)
	switch {
	case err != nil:
		return nil, err
	case class.Kind == cil.KindString:
		return []model.Dimension{{Length: length(addr.Add(loader.StringLength))}}, r.Err()
	case !class.IsArray():
		return nil, errors.New(class.Name.CSharp() + " is not an array")
	}
	bounds := r.Ptr(addr.Add(loader.ArrayBounds))
	if bounds == 0 {
		return []model.Dimension{{Length: length(addr.Add(loader.ArrayLength))}}, r.Err()
	}
	shape := make([]model.Dimension, class.Name.Rank)
	for i := range shape {
		bound := bounds.Add(mem.Offset(i) * boundSize)
		// A pack may lack the lower bound, and then lacks the elements that it would number.
		shape[i] = model.Dimension{Length: length(bound), Lower: int(o.loader.Memory.Reader().I32(bound.Add(4)))}
	}
	return shape, r.Err()
}

func (o *objects) Elements(array model.Ref, start, count int) ([]model.Value, error) {
	class, err := o.loader.ClassOf(mem.Addr(array))
	if err != nil {
		return nil, err
	}
	element, err := o.loader.Class(class.Element)
	if err != nil {
		return nil, err
	}
	storage, elements := o.loader.StorageOf(element), make([]model.Value, count)
	for i := range elements {
		elements[i] = o.at(mem.Addr(array).Add(loader.ArrayData+mem.Offset(start+i)*class.ElementSize), storage)
	}
	return elements, nil
}

func (o *objects) Chars(object model.Ref, wide bool, count int) ([]uint16, error) {
	class, err := o.loader.ClassOf(mem.Addr(object))
	if err != nil {
		return nil, err
	}
	r, data := o.loader.Memory.Reader(), loader.StringChars
	if class.IsArray() {
		data = loader.ArrayData
	}
	return r.Units(mem.Addr(object).Add(data), wide, count), r.Err()
}
