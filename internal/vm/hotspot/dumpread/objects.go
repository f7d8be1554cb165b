package dumpread

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/hprof"
	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
)

const fixUseCore model.Fix = "use a core or the running process"

var (
	errAbsent      = model.Because("not in the dump", "get a whole dump, or use a core or the running process")
	errNoElements  = model.Unsupported("the dump has the array, but not its elements", "take a dump that has the contents of arrays")
	errClassFields = model.Unsupported("a heap dump does not have the fields of a class's own object", fixUseCore)
	errByteOrder   = model.Unsupported("the dump does not tell the byte order of this text", fixUseCore)
)

// Values is the model.Objects and the java.Runtime of a dump. A Ref is an id, and a type's ID an index into
// File.Classes. It is not safe for concurrent use.
type Values struct {
	*lang.Expander
	dump *Dump
	// Gaps says why values that were shown are lacking.
	Gaps model.Gaps

	types map[*hprof.Class]*model.Type
	// declared has the fields of each type, whose IDs are indexes in fields.
	declared map[*model.Type][]*model.Field
	fields   []declaredField
	finder   *hprof.Finder

	bootClasses func() map[string]*hprof.Class
	symbols     func() map[mem.Addr][]byte
	textOrder   func() binary.ByteOrder
}

// declaredField is found from the end of an object's data, since a subclass's fields come before it.
type declaredField struct {
	hprof.Type
	holder  *hprof.Class
	fromEnd int
}

// Values returns a new reader of single objects.
func (d *Dump) Values() *Values {
	v := &Values{dump: d, types: map[*hprof.Class]*model.Type{}, declared: map[*model.Type][]*model.Field{}, finder: d.Finder()}
	v.Expander = lang.NewExpander(v, java.Language(v), v.noteLost)
	v.Expander.Classes = classes{v}
	v.symbols, v.textOrder = sync.OnceValue(d.Symbols), sync.OnceValue(v.findTextOrder)
	v.bootClasses = sync.OnceValue(func() map[string]*hprof.Class {
		byName := map[string]*hprof.Class{}
		for _, class := range d.Classes {
			if class.Loader == 0 {
				byName[class.Name] = class
			}
		}
		return byName
	})
	return v
}

// noteLost makes a gap of the reason for a missing value, if a better dump would not have it.
func (v *Values) noteLost(err error) {
	for _, reason := range []error{errAbsent, errNoElements} {
		if errors.Is(err, reason) {
			v.Gaps.Add("some values", err)
		}
	}
}

// Type returns the type of a class.
func (v *Values) Type(class *hprof.Class) *model.Type {
	return memo.Get(v.types, class, func() *model.Type {
		t := &model.Type{ID: uint64(class.Index), Name: java.SourceName(class.Name), Definition: class.Name}
		if class.Element != 0 {
			t.Form, t.Element = model.FormArray, strings.TrimSuffix(t.Name, "[]")
		}
		return t
	})
}

// object also gives a class's own object, which has no data.
func (v *Values) object(ref model.Ref) (hprof.Object, error) {
	o, found := hprof.Object{ID: mem.Addr(ref)}, false
	if v.dump.ClassWithID(o.ID) == nil {
		found = v.finder.Find(o.ID, &o)
	} else if o.Class = v.bootClasses()["java.lang.Class"]; o.Class != nil {
		found = true
	}
	if !found {
		return hprof.Object{}, fmt.Errorf("%v is %w", mem.Addr(ref), errAbsent)
	}
	return o, nil
}

// TypeOf implements model.Objects.
func (v *Values) TypeOf(object model.Ref) (*model.Type, error) {
	o, err := v.object(object)
	if err != nil {
		return nil, err
	}
	return v.Type(o.Class), nil
}

// Address implements model.Objects.
func (v *Values) Address(object model.Ref) (mem.Addr, error) { return mem.Addr(object), nil }

// Super implements model.Objects.
func (v *Values) Super(t *model.Type) (*model.Type, error) {
	if super := v.dump.Classes[t.ID].Super; super != nil {
		return v.Type(super), nil
	}
	return nil, nil
}

// Fields implements model.Objects.
func (v *Values) Fields(t *model.Type) ([]*model.Field, error) {
	return memo.Get(v.declared, t, func() (fields []*model.Field) {
		class, size := v.dump.Classes[t.ID], 0
		for f := range v.dump.fieldsOf(class) {
			size += f.Type.Width(v.dump.IDSize)
		}
		for _, f := range class.Fields {
			storage := model.Storage{Offset: -mem.Offset(size), Kind: model.KindObject, Size: uint8(f.Type.Width(v.dump.IDSize))}
			if f.Type != hprof.Reference {
				storage.Kind = java.Primitive(f.Type.Letter(), 0).Kind
			}
			fields = append(fields, &model.Field{ID: len(v.fields), Name: f.Name, Type: typeName(f.Type), Storage: storage})
			v.fields = append(v.fields, declaredField{f.Type, class, size})
			size -= f.Type.Width(v.dump.IDSize)
		}
		if v.listsFieldsBackward() {
			slices.Reverse(fields)
		}
		return fields
	}), nil
}

// typeName is empty for a reference, whose declared type a dump does not have.
func typeName(t hprof.Type) string {
	if t == hprof.Reference {
		return ""
	}
	return strings.TrimSuffix(java.SourceName("["+string(t.Letter())), "[]")
}

// listsFieldsBackward reports whether a class's last field comes first, as up to JDK 20. Enum declares its name first.
func (v *Values) listsFieldsBackward() bool {
	enum := v.bootClasses()["java.lang.Enum"]
	return enum != nil && len(enum.Fields) > 1 && enum.Fields[len(enum.Fields)-1].Name == "name"
}

// Field implements model.Objects.
func (v *Values) Field(object model.Ref, field *model.Field) model.Value {
	o, err := v.object(object)
	f := v.fields[field.ID]
	switch {
	case err != nil:
		return model.Value{Err: err}
	case v.dump.ClassWithID(o.ID) != nil:
		return model.Value{Err: errClassFields}
	case len(o.Data) < f.fromEnd:
		return model.Value{Err: fmt.Errorf("the object is no %s", f.holder.Name)}
	}
	return value{f.Type, o.Data[len(o.Data)-f.fromEnd:][:f.Width(v.dump.IDSize)]}.model()
}

func (v value) model() model.Value {
	if v.Type == hprof.Reference {
		return model.Reference(model.Ref(v.bits()))
	}
	return java.Primitive(v.Letter(), v.bits())
}

// Dimensions implements model.Objects.
func (v *Values) Dimensions(array model.Ref) ([]model.Dimension, error) {
	o, err := v.array(array)
	return []model.Dimension{{Length: o.Length}}, err
}

func (v *Values) array(ref model.Ref) (hprof.Object, error) {
	o, err := v.object(ref)
	if err == nil && o.Class.Element == 0 {
		return hprof.Object{}, fmt.Errorf("the %s at %v is no array", o.Class.Name, o.ID)
	}
	return o, err
}

// contents returns an array whose elements the dump has.
func (v *Values) contents(ref model.Ref) (hprof.Object, error) {
	o, err := v.array(ref)
	if err == nil && len(o.Data) < o.Length {
		err = errNoElements
	}
	return o, err
}

// Elements implements model.Objects.
func (v *Values) Elements(array model.Ref, start, count int) ([]model.Value, error) {
	o, err := v.contents(array)
	if err != nil {
		return nil, err
	}
	elements, width := make([]model.Value, count), o.Class.Element.Width(v.dump.IDSize)
	for i := range elements {
		elements[i] = value{o.Class.Element, o.Data[(start+i)*width:][:width]}.model()
	}
	return elements, nil
}

// Statics reads the static fields of a class, without those that the dump's writer made up to hold what the VM does.
func (v *Values) Statics(class *hprof.Class) (statics []model.Variable) {
	for _, static := range class.Statics {
		if !v.isInvented(static) {
			statics = append(statics, model.Variable{
				Name: static.Name, Role: model.RoleStatic, Type: typeName(static.Type), Value: value{static.Type, static.Data}.model(),
			})
		}
	}
	if v.listsFieldsBackward() {
		slices.Reverse(statics)
	}
	return statics
}

// isInvented knows HotSpot's "<resolved_references>", and Android's "$class$status" and "$classOverhead".
func (v *Values) isInvented(static hprof.Static) bool {
	if static.Name == "init_lock" { // JDK 8 has no brackets around this one
		lock, err := v.object(model.Ref(value{static.Type, static.Data}.ref()))
		return err == nil && lock.Class.Element == hprof.Int && lock.Length == 0
	}
	return strings.HasPrefix(static.Name, "<") || strings.HasPrefix(static.Name, "$class$") || static.Name == "$classOverhead" || static.Name == "$staticOverhead"
}
