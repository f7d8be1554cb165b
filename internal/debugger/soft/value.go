package soft

import (
	"cmp"
	"errors"
	"fmt"
	"go/constant"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/report"
	"corewalk/internal/vm/mono/names"
)

const (
	// shownChars is how much of a string is shown, and maxChars how much can be compared.
	shownChars, maxChars = 1000, 1 << 20
	// A struct's one line shows this many fields, to this depth.
	shownFields, shownDepth = 8, 2
)

func reference(object sdb.ObjectID) sdb.Value { return sdb.Value{Kind: cil.KindClass, Object: object} }

func (m *mirror) member(name string, declared sdb.TypeID, read func() (sdb.Value, error)) debugger.Member {
	return debugger.Member{Name: name, Read: func() debugger.Value {
		raw, err := read()
		if err != nil {
			return debugger.Unavailable(name, m.csharp(declared), err)
		}
		return m.value(name, declared, raw)
	}}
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

func (m *mirror) value(name string, declared sdb.TypeID, raw sdb.Value) debugger.Value {
	value, err := m.describe(raw, 0)
	if err != nil {
		return debugger.Unavailable(name, m.csharp(declared), err)
	}
	value.Name, value.Type = name, m.csharp(declared)
	return value
}

func shown(text string) debugger.Value { return debugger.Value{Variable: report.Variable{Value: text}} }

func (m *mirror) describe(raw sdb.Value, depth int) (debugger.Value, error) {
	switch raw.Kind {
	case sdb.Null:
		return null(), nil
	case sdb.Enclosing:
		return shown("(a box that holds this one)"), nil
	case cil.KindString:
		return m.describeString(raw.Object)
	case cil.KindClass, cil.KindObject, cil.KindVector, cil.KindArray:
		return m.describeObject(raw)
	case cil.KindValueType:
		return m.describeStruct(raw, depth)
	default:
		return primitive(raw), nil
	}
}

func null() debugger.Value {
	value := shown("null")
	value.Null = true
	return value
}

func (m *mirror) describeString(object sdb.ObjectID) (debugger.Value, error) {
	units, length, err := m.conn.Chars(object, shownChars)
	value := shown(strconv.Quote(string(utf16.Decode(units))))
	if value.Length = &length; length > len(units) {
		value.Value += "…"
	}
	value.Scalar = func() (constant.Value, error) { return m.wholeString(object) }
	value.Fields = func() ([]debugger.Member, error) { return []debugger.Member{debugger.Count("Length", length)}, nil }
	value.Elements = &debugger.Elements{Len: min(length, maxChars), Read: func(start, count int) ([]debugger.Value, error) {
		units, _, err := m.conn.Chars(object, start+count)
		var chars []debugger.Value
		for _, unit := range units[min(start, len(units)):] {
			chars = append(chars, primitive(sdb.Value{Kind: cil.KindChar, Bits: int64(unit)}))
		}
		return chars, err
	}}
	return value, err
}

func (m *mirror) wholeString(object sdb.ObjectID) (constant.Value, error) {
	units, length, err := m.conn.Chars(object, maxChars)
	if err == nil && length > maxChars {
		err = fmt.Errorf("the string is longer than %d characters", maxChars)
	}
	return constant.MakeString(string(utf16.Decode(units))), err
}

func (m *mirror) describeObject(raw sdb.Value) (debugger.Value, error) {
	class, classErr := m.conn.TypeOf(raw.Object)
	address, addressErr := m.conn.Address(raw.Object)
	if err := cmp.Or(classErr, addressErr); err != nil {
		return debugger.Value{}, err
	}
	name, err := m.typeName(class)
	if err != nil {
		return debugger.Value{}, err
	}
	value := shown(name.CSharp())
	value.Address = report.Addr(address)
	value.Fields = func() ([]debugger.Member, error) { return m.fieldsOf(raw) }
	if raw.Kind == cil.KindVector || raw.Kind == cil.KindArray {
		err = m.asArray(&value, raw.Object, class)
	} else {
		err = m.asCollection(&value, raw.Object, class)
	}
	value.Value += " " + address.String()
	if value.Length == nil && value.Elements != nil {
		value.Value += fmt.Sprintf(" (Count = %d)", value.Elements.Len)
	}
	return value, err
}

func (m *mirror) describeStruct(raw sdb.Value, depth int) (debugger.Value, error) {
	name, err := m.typeName(raw.Type)
	if err != nil {
		return debugger.Value{}, err
	}
	slots, err := m.instanceSlots(raw)
	if err != nil {
		return debugger.Value{}, err
	}
	if raw.Enum && len(raw.Fields) == 1 {
		return m.describeEnum(raw)
	}
	if value, known, err := m.describeSystemStruct(name, slots, depth); known {
		return value, err
	}
	value := shown("{…}")
	value.Fields = func() ([]debugger.Member, error) { return m.fieldsOf(raw) }
	if depth >= shownDepth {
		return value, nil
	}
	var parts []string
	for i, field := range raw.Fields[:min(len(raw.Fields), shownFields)] {
		part, err := m.describe(field, depth+1)
		if err != nil {
			return debugger.Value{}, err
		}
		parts = append(parts, names.Field(slots[i].name)+" = "+part.Value)
	}
	if len(raw.Fields) > shownFields {
		parts = append(parts, "…")
	}
	value.Value = "{" + strings.Join(parts, ", ") + "}"
	return value, nil
}

// describeSystemStruct shows those structs of the framework whose fields say little.
func (m *mirror) describeSystemStruct(name *names.Type, slots []slot, depth int) (value debugger.Value, known bool, err error) {
	if name.Path.Namespace != "System" || len(name.Path.Names) != 1 || len(slots) == 0 {
		return value, false, nil
	}
	fields := map[string]sdb.Value{}
	for _, slot := range slots {
		fields[plainField(slot.name)], _ = slot.read() // a struct's fields came with it
	}
	content, hasContent := fields["value"]
	switch kind := name.Path.Names[0]; {
	case kind == "Nullable`1" && hasContent:
		if fields["hasvalue"].Bits == 0 {
			return null(), true, nil
		}
		value, err = m.describe(content, depth)
		return value, true, err
	case kind == "Decimal" && len(slots) >= 4:
		return decimal(fields["flags"].Bits, fields["hi"].Bits, fields["mid"].Bits, fields["lo"].Bits), true, nil
	case kind == "DateTime" && fields["datedata"].Kind == cil.KindU8:
		return dateTime(uint64(fields["datedata"].Bits)), true, nil
	case hasContent && len(slots) == 1 && (content.Kind == cil.KindPointer || content.Kind.IsPrimitive() && content.Object == 0):
		return primitive(content), true, nil // a boxed number, or an IntPtr
	default:
		return value, false, nil
	}
}

// plainField evens out the spellings that versions of the framework give one private field.
func plainField(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "m_"), "_", ""))
}

// instanceSlots lists the fields of a struct, or of an object, starting with its own class's.
func (m *mirror) instanceSlots(raw sdb.Value) ([]slot, error) {
	classes := []sdb.TypeID{raw.Type}
	if raw.Kind != cil.KindValueType {
		if raw.Object == 0 {
			return nil, errors.New("it is null")
		}
		class, err := m.conn.TypeOf(raw.Object)
		if err != nil {
			return nil, err
		}
		if classes, err = m.lineage(class); err != nil {
			return nil, err
		}
	}
	var slots []slot
	for _, class := range classes {
		fields, err := m.fields.get(class)
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			if index := len(slots); field.Flags&cil.FieldStatic == 0 {
				slots = append(slots, slot{name: field.Name, declared: field.Type, read: func() (sdb.Value, error) {
					if raw.Kind == cil.KindValueType {
						return raw.Fields[index], nil
					}
					return m.conn.FieldValue(raw.Object, field.ID)
				}})
			}
		}
	}
	if raw.Kind == cil.KindValueType && len(slots) != len(raw.Fields) {
		return nil, fmt.Errorf("Mono sent %d of the struct's %d fields", len(raw.Fields), len(slots)) //nolint:staticcheck // a proper name
	}
	return slots, nil
}

func (m *mirror) fieldsOf(raw sdb.Value) ([]debugger.Member, error) {
	slots, err := m.instanceSlots(raw)
	members := make([]debugger.Member, len(slots))
	for i, slot := range slots {
		members[i] = m.member(names.Field(slot.name), slot.declared, slot.read)
	}
	return members, err
}

// fieldNamed reads a private field of one of the framework's classes.
func (m *mirror) fieldNamed(object sdb.ObjectID, name string) (sdb.Value, error) {
	slots, err := m.instanceSlots(reference(object))
	if err != nil {
		return sdb.Value{}, err
	}
	for _, slot := range slices.Backward(slots) { // a subclass may have a field of the same name
		if plainField(slot.name) == plainField(name) {
			return slot.read()
		}
	}
	return sdb.Value{}, sdb.ErrInvalidField
}
