package show

import (
	"slices"
	"strconv"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// tree expands objects level by level, so that each is opened once, where it is nearest to the top.
type tree struct {
	*Viewer
	view   model.View
	opened map[mem.Addr]bool
	room   int
}

func (v *Viewer) newTree(view model.View) *tree {
	return &tree{Viewer: v, view: view, opened: map[mem.Addr]bool{}, room: model.MaxShown}
}

// Object shows the object at addr with its fields or elements.
func (v *Viewer) Object(addr mem.Addr, view model.View) model.Variable {
	top := []model.Variable{v.line(addr, max(view.Text, model.BriefText))}
	if t := v.newTree(view); view.Depth > 0 {
		t.open(&top[0], view.First)
		t.deepen(top[0].Fields)
	}
	return top[0]
}

// Class shows a class with its static fields.
func (v *Viewer) Class(class *meta.Class, view model.View) (*model.Class, error) {
	r := v.objects.Memory.Reader()
	if v.Compacting {
		r.Fail(errCompacting)
	}
	lineage, err := v.objects.Meta.Lineage(class)
	r.Fail(err)
	fields, err := v.objects.Meta.Fields(class)
	r.Fail(err)
	mirror := v.objects.Mirror(r, class)
	if err := r.Err(); err != nil {
		return nil, err
	}
	shown := &model.Class{Name: ClassName(class)}
	for _, super := range lineage[1:] {
		shown.Extends = append(shown.Extends, ClassName(super))
	}
	for _, field := range fields {
		if field.Static && !field.Injected && view.Depth > 0 {
			static := v.stored(field.Name, field.Descriptor, mirror.Add(field.Offset))
			static.Role = model.RoleStatic
			shown.Statics = append(shown.Statics, static)
		}
	}
	v.newTree(view).deepen(shown.Statics)
	return shown, nil
}

// deepen opens the levels below the first.
func (t *tree) deepen(first []model.Variable) {
	t.view.OpenLevels(first, func(shown *model.Variable) {
		// Strings and boxes say all in their line.
		if !isValueLike(t.briefs[mem.Addr(shown.Address)].Type) {
			t.open(shown, 0)
		}
	})
}

func isValueLike(class string) bool {
	return class == "java.lang.String" || class == "java.lang.Class" || isBox(class)
}

// open gives a variable its Fields, unless its object has been opened before.
func (t *tree) open(shown *model.Variable, first int) {
	if shown.Address == 0 || shown.Unavailable != "" || t.opened[shown.Address] || t.room <= 0 {
		return
	}
	t.opened[shown.Address] = true
	r := t.objects.Memory.Reader()
	object := t.objects.Instance(r, mem.Addr(shown.Address))
	switch {
	case object.Class == nil:
	case object.Class.Shape.IsFlatArray():
		r.Fail(meta.ErrFlatArray)
	case object.Class.Shape.IsArray():
		length := object.Length()
		first = min(max(first, 0), length)
		count := min(length-first, t.view.Elements, t.room)
		for i := first; i < first+count; i++ {
			shown.Fields = append(shown.Fields, t.stored(index(i), object.Class.Name[1:], object.Element(i)))
		}
		shown.Omitted = length - first - len(shown.Fields)
	default:
		fields, err := t.instanceFields(object.Class)
		r.Fail(err)
		for _, field := range fields {
			shown.Fields = append(shown.Fields, field.mark(t.stored(field.Name, field.Descriptor, object.Addr.Add(field.Offset))))
		}
	}
	if err := r.Err(); err != nil {
		shown.Fields = []model.Variable{{Name: "fields", Unavailable: t.lose(err)}}
	}
	t.room -= len(shown.Fields)
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// field is an instance field, with the superclass that declares it if it is inherited.
type field struct {
	meta.Field
	declaredIn string
}

func (f field) mark(shown model.Variable) model.Variable {
	shown.DeclaredIn = f.declaredIn
	return shown
}

// instanceFields lists the fields that Java code sees, in the order of declaration, the inherited ones first.
func (v *Viewer) instanceFields(class *meta.Class) ([]field, error) {
	lineage, err := v.objects.Meta.Lineage(class)
	if err != nil {
		return nil, err
	}
	var fields []field
	for _, holder := range slices.Backward(lineage) {
		declared, err := v.objects.Meta.Fields(holder)
		if err != nil {
			return nil, err
		}
		declaredIn := ""
		if holder != class {
			declaredIn = holder.Name
		}
		for _, each := range declared {
			if !each.Static && !each.Injected {
				fields = append(fields, field{each, declaredIn})
			}
		}
	}
	return fields, nil
}

// stored shows a field or an element in the heap.
func (v *Viewer) stored(name, descriptor string, slot mem.Addr) model.Variable {
	var shown model.Variable
	r := v.objects.Memory.Reader()
	switch bytecode.KindOf(descriptor) {
	case bytecode.Reference:
		shown = v.Brief(v.objects.Ref(r, slot))
	case bytecode.Unset:
		shown.Unavailable = "its type is damaged"
	default:
		shown.Value = v.primitive(r, slot, descriptor[0])
	}
	if err := r.Err(); err != nil {
		shown = model.Variable{Unavailable: v.lose(err)}
	}
	shown.Name, shown.Type = name, bytecode.TypeName(descriptor)
	return shown
}

// PartAt names the field or element at an offset in an object. It is empty for the header and for padding.
func (v *Viewer) PartAt(object oop.Instance, offset mem.Offset) string {
	if shape := object.Class.Shape; shape.IsArray() {
		if past := offset - shape.ArrayHeaderSize(); past >= 0 && offset < object.Size() {
			return "element " + strconv.Itoa(int(past/shape.ElementSize()))
		}
		return ""
	}
	fields, _ := v.instanceFields(object.Class) // the object's own fields say why they are lost
	for _, field := range fields {
		if field.Offset <= offset && offset < field.Offset+v.objects.WidthOf(field.Descriptor[0]) {
			return "the field " + field.Name
		}
	}
	return ""
}
