package soft

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/names"
)

var (
	errEnclosing = errors.New("it is a box that holds this one")
	errNoTrace   = model.Unsupported("Mono's debugger agent can't name an exception's frames without running code", "use `corewalk what` on the process")
)

// objects is the model.Objects of a program under the debugger agent, until the program resumes.
// Refs and the IDs of types and fields are the agent's.
type objects struct {
	*mirror
	expander  *lang.Expander
	described func(sdb.TypeID) (*model.Type, error)
	declared  func(sdb.TypeID) ([]*model.Field, error)
	// classOf and shapeOf save round trips. They hold only while the program is stopped, and so are small.
	classOf func(sdb.ObjectID) (sdb.TypeID, error)
	shapeOf func(sdb.ObjectID) ([]model.Dimension, error)
}

// language has no state, and takes a while to build.
var language = csharp.Language(func(lang.Object) ([]model.ExceptionFrame, error) { return nil, errNoTrace })

func (m *mirror) newObjects() *objects {
	o := &objects{mirror: m, classOf: memo.Func(m.conn.TypeOf), shapeOf: memo.Func(m.conn.Dimensions)}
	o.described, o.declared = memo.Func(o.describe), memo.Func(o.instanceFields)
	o.expander = lang.NewExpander(o, language, func(error) {})
	return o
}

// csharp spells a type, or nothing if it is not known.
func (m *mirror) csharp(id sdb.TypeID) string {
	if id == 0 {
		return ""
	}
	name, err := m.typeName(id)
	if err != nil {
		return ""
	}
	return name.CSharp()
}

func (o *objects) describe(id sdb.TypeID) (*model.Type, error) {
	name, err := o.typeName(id)
	if err != nil {
		return nil, err
	}
	t := &model.Type{ID: uint64(id), Name: name.CSharp(), Definition: name.Path.String()}
	if name.Shape == names.Array {
		t.Form, t.Element = model.FormArray, name.Elem.CSharp()
	}
	return t, nil
}

func (o *objects) instanceFields(id sdb.TypeID) (fields []*model.Field, err error) {
	all, err := o.fieldsOf(id)
	for _, field := range all {
		if field.Flags&cil.FieldStatic == 0 {
			fields = append(fields, &model.Field{ID: int(field.ID), Name: names.Field(field.Name), Type: o.csharp(field.Type)})
		}
	}
	return fields, err
}

func (m *mirror) readEnum(enum sdb.TypeID) (constants []model.Constant, err error) {
	fields, err := m.fieldsOf(enum)
	for _, field := range fields {
		if field.Flags&cil.FieldLiteral == 0 {
			continue
		}
		raw, err := m.conn.Constant(enum, field.ID)
		if err != nil {
			return nil, err
		}
		if len(raw.Fields) == 1 {
			constants = append(constants, model.Constant{Name: field.Name, Bits: primitive(raw.Fields[0]).Bits})
		}
	}
	return constants, err
}

func primitive(raw sdb.Value) model.Value { return csharp.Primitive(raw.Kind, uint64(raw.Bits)) }

// value converts the agent's answer.
func (o *objects) value(raw sdb.Value, err error) model.Value {
	switch {
	case err != nil:
		return model.Value{Err: err}
	case raw.Kind == sdb.Enclosing:
		return model.Value{Err: errEnclosing}
	case raw.Kind == sdb.Null || raw.Object != 0:
		return model.Reference(model.Ref(raw.Object))
	case raw.Kind != cil.KindValueType:
		return primitive(raw)
	}
	t, err := o.described(raw.Type)
	if err != nil {
		return model.Value{Err: err}
	}
	t.Form = model.FormStruct
	if len(raw.Fields) == 1 && (raw.Enum || isPrimitive(t)) { // a boxed number comes as a struct
		value := primitive(raw.Fields[0])
		if raw.Enum {
			t.Constants, value.Err = o.constantsOf(raw.Type)
			value.Type = t
		}
		return value
	}
	fields, err := o.Fields(t)
	if err == nil && len(fields) != len(raw.Fields) {
		err = fmt.Errorf("the agent sent %d of the struct's %d fields", len(raw.Fields), len(fields))
	}
	return model.Value{Kind: model.KindInline, Type: t, Err: err, Inline: &model.Inline{Field: func(field *model.Field) model.Value {
		return o.value(raw.Fields[slices.Index(fields, field)], nil)
	}}}
}

func isPrimitive(t *model.Type) bool {
	return slices.Contains(language.Primitives, t.Name) || t.Definition == "System.IntPtr" || t.Definition == "System.UIntPtr"
}

func (o *objects) TypeOf(object model.Ref) (*model.Type, error) {
	class, err := o.classOf(sdb.ObjectID(object))
	if err != nil {
		return nil, err
	}
	return o.described(class)
}

func (o *objects) Address(object model.Ref) (mem.Addr, error) {
	return o.conn.Address(sdb.ObjectID(object))
}

func (o *objects) Super(class *model.Type) (*model.Type, error) {
	t, err := o.typeInfo(sdb.TypeID(class.ID))
	if err != nil || t.Base == 0 {
		return nil, err
	}
	return o.described(t.Base)
}

func (o *objects) Fields(class *model.Type) ([]*model.Field, error) {
	return o.declared(sdb.TypeID(class.ID))
}

func (o *objects) Field(object model.Ref, field *model.Field) model.Value {
	return o.value(o.conn.FieldValue(sdb.ObjectID(object), sdb.FieldID(field.ID)))
}

// isString fails for an object that is no array either. The agent would end the program if it were asked for its length.
func (o *objects) isString(object model.Ref) (bool, error) {
	t, err := o.TypeOf(object)
	if err == nil && t.Form != model.FormArray && t.Definition != "System.String" {
		err = errors.New(t.Name + " is not an array")
	}
	return err == nil && t.Form != model.FormArray, err
}

func (o *objects) Dimensions(object model.Ref) ([]model.Dimension, error) {
	if isString, err := o.isString(object); err != nil {
		return nil, err
	} else if isString {
		_, length, err := o.conn.Chars(sdb.ObjectID(object), 0)
		return []model.Dimension{{Length: length}}, err
	}
	return o.shapeOf(sdb.ObjectID(object))
}

func (o *objects) Elements(array model.Ref, start, count int) (elements []model.Value, err error) {
	const perPacket = 1000
	for len(elements) < count {
		run, err := o.conn.Elements(sdb.ObjectID(array), start+len(elements), min(perPacket, count-len(elements)))
		if err != nil {
			return nil, err
		}
		for _, raw := range run {
			elements = append(elements, o.value(raw, nil))
		}
	}
	return elements, nil
}

func (o *objects) Chars(object model.Ref, _ bool, count int) (units []uint16, err error) {
	if isString, err := o.isString(object); err != nil {
		return nil, err
	} else if isString {
		units, _, err = o.conn.Chars(sdb.ObjectID(object), count)
		return units, err
	}
	elements, err := o.Elements(object, 0, count)
	for _, element := range elements {
		units = append(units, uint16(element.Bits))
	}
	return units, err
}
