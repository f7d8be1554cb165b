package mono

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
	"corewalk/internal/vm/mono/sgen"
	"corewalk/internal/vm/mono/threads"
)

const largestStruct = 1 << 20

// valueReader implements vm.ValueReader.
type valueReader struct {
	engine   *engine.Engine
	memory   *mem.Memory
	loader   *loader.Loader
	roots    *code.Roots
	threads  *threads.List
	unwinder *callstack.Unwinder
	sgen     func() (*sgen.Heap, error)

	variables map[*callstack.Site][]variable
	notes     []string
}

// shower turns values into variables.
type shower struct {
	*valueReader
	view model.View
	// left counts the variables that may still be shown.
	left int
	// opened holds the objects whose fields have been shown.
	opened map[mem.Addr]bool
	// structs counts the structs around the current value, and inBox says that one of them is boxed, and shown in one line.
	structs int
	inBox   bool
}

func (s *valueReader) shower(view model.View) *shower {
	return &shower{valueReader: s, view: view, left: model.MaxShown, opened: map[mem.Addr]bool{}}
}

// Object implements vm.ObjectReader.
func (s *valueReader) Object(addr mem.Addr, view model.View) (model.Variable, error) {
	var v model.Variable
	sh := s.shower(view)
	err := sh.object(&v, addr, max(view.Text, model.BriefText))
	if err == nil && view.Depth > 0 {
		err = sh.open(&v, view.First)
		sh.deepen(v.Fields)
	}
	return v, err
}

// deepen opens the levels below the first.
func (sh *shower) deepen(first []model.Variable) {
	sh.view.OpenLevels(first, func(v *model.Variable) { unavailable(v, sh.open(v, 0)) })
}

func unavailable(v *model.Variable, err error) {
	if err != nil {
		v.Value, v.Fields, v.Unavailable = "", nil, err.Error()
	}
}

// at shows the value that lies at an address.
func (sh *shower) at(v *model.Variable, addr mem.Addr, storage loader.Storage) {
	data, err := sh.memory.Bytes(addr, int(min(storage.Size(), largestStruct)))
	if v.Type = storage.Name.CSharp(); err != nil {
		unavailable(v, err)
		return
	}
	sh.value(v, data, storage)
}

// value shows a value from its bytes.
func (sh *shower) value(v *model.Variable, data []byte, storage loader.Storage) {
	sh.left--
	v.Type = storage.Name.CSharp()
	if size := storage.Size(); size <= 0 || mem.Offset(len(data)) < size {
		v.Unavailable = "the layout of its type is not known"
		return
	}
	if storage.Kind == cil.KindValueType {
		unavailable(v, sh.structure(v, data, storage.Class))
		return
	}
	var bytes [8]byte
	copy(bytes[:storage.Size()], data)
	bits := binary.LittleEndian.Uint64(bytes[:])
	switch addr := mem.Addr(bits); {
	case storage.Kind != cil.KindObject && storage.Kind != cil.KindByRef:
		v.Value = sh.nameEnum(names.Literal(storage.Kind, bits), bits, storage)
	case addr == 0:
		v.Value = "null"
	case storage.Kind == cil.KindByRef:
		sh.at(v, addr, *storage.Target)
		v.Type = storage.Name.CSharp()
	default:
		unavailable(v, sh.object(v, addr, model.BriefText))
	}
}

// nameEnum replaces a number by the name that an enum has for it.
func (sh *shower) nameEnum(number string, bits uint64, storage loader.Storage) string {
	if storage.Class == nil {
		return number
	}
	metadata, err := sh.loader.Files.Metadata(storage.Class.Image)
	if err != nil {
		return number
	}
	r := metadata.Reader()
	for field := range r.Fields(storage.Class.Token).All() {
		if constant, ok := r.FindOne(cil.TableConstant, field); ok {
			row := r.Row(cil.TableConstant, constant)
			row.Skip(2) // its type and its field
			var bytes [8]byte
			if copy(bytes[:], row.Blob()); binary.LittleEndian.Uint64(bytes[:]) == bits && r.Err() == nil {
				return r.Name(field)
			}
		}
	}
	return number
}

// structure shows a struct. It has no address to ask about, so it always has its fields.
func (sh *shower) structure(v *model.Variable, data []byte, class *loader.Class) error {
	const deepest, longestSummary = 16, 120
	fields, err := sh.loader.Fields(class)
	if sh.structs++; sh.structs > deepest {
		err = errors.New("it is nested too deeply")
	}
	defer func() { sh.structs-- }()
	var parts []string
	for _, field := range fields {
		offset := field.Offset - loader.ObjectHeader
		if err != nil || field.Flags&cil.FieldStatic != 0 || offset < 0 || offset >= mem.Offset(len(data)) || sh.left <= 0 {
			continue
		}
		member := model.Variable{Name: field.SourceName()}
		storage, err := sh.loader.Storage(field.Type)
		if unavailable(&member, err); err == nil {
			sh.value(&member, data[offset:], storage)
		}
		v.Fields, parts = append(v.Fields, member), append(parts, member.Name+" = "+cmp.Or(member.Value, "?"))
	}
	// The flag was renamed, and moved before the value, in Mono 6.
	if flag := slices.IndexFunc(v.Fields, func(f model.Variable) bool { return f.Name != "value" }); class.Is("System.Nullable`1") && len(v.Fields) == 2 && flag >= 0 {
		set, value := v.Fields[flag].Value == "true", v.Fields[1-flag]
		if v.Value, v.Fields = "null", nil; set {
			v.Value, v.Fields, v.Unavailable = value.Value, value.Fields, value.Unavailable
		}
		return err
	}
	if v.Value = "{" + strings.Join(parts, ", ") + "}"; len(v.Value) > longestSummary {
		v.Value = "{…}"
	}
	return err
}

// object shows the object at addr in one line, with at most so many characters if it is a string.
func (sh *shower) object(v *model.Variable, addr mem.Addr, characters int) error {
	addr = sh.loader.Forwarded(addr)
	class, err := sh.loader.ClassOf(addr)
	if err != nil {
		return fmt.Errorf("%v: %w", addr, err)
	}
	v.Type, v.Address, v.Value = cmp.Or(v.Type, class.Name.CSharp()), addr, class.Name.CSharp()+" "+addr.String()
	switch storage := sh.loader.StorageOf(class); {
	case class.Kind == cil.KindString:
		return sh.text(v, addr, characters)
	case class.IsArray():
		return sh.array(v, addr, class)
	case storage.Kind == cil.KindObject, storage.Kind == cil.KindValueType && sh.inBox:
		return nil
	default: // A box shows its value, but not those of the structs that it refers to, which can lead back to it.
		var boxed model.Variable
		wasInBox := sh.inBox
		sh.inBox = true
		sh.at(&boxed, addr.Add(loader.ObjectHeader), storage)
		v.Value, v.Unavailable, sh.inBox = boxed.Value, boxed.Unavailable, wasInBox
		return nil
	}
}

// open gives a variable the fields or elements of its object, unless they have been shown before.
func (sh *shower) open(v *model.Variable, first int) error {
	if v.Address == 0 || v.Unavailable != "" || sh.opened[v.Address] || sh.left <= 0 {
		return nil
	}
	sh.opened[v.Address] = true
	addr := mem.Addr(v.Address)
	class, err := sh.loader.ClassOf(addr)
	if err != nil {
		return err
	}
	switch kind := sh.loader.StorageOf(class).Kind; {
	case class.IsArray():
		return sh.elements(v, addr, class, first)
	case class.Kind != cil.KindString && (kind == cil.KindObject || kind == cil.KindValueType):
		return sh.fields(v, addr, class)
	default:
		return nil
	}
}

func (sh *shower) text(v *model.Variable, addr mem.Addr, limit int) error {
	r := sh.memory.Reader()
	text, length := sh.loader.String(r, addr, limit)
	if v.Value, v.Length = strconv.Quote(text), &length; length > limit {
		v.Value += "…"
	}
	return r.Err()
}

func (sh *shower) array(v *model.Variable, addr mem.Addr, class *loader.Class) error {
	r := sh.memory.Reader()
	length := int(r.U32(addr.Add(loader.ArrayLength)))
	element, err := sh.loader.Class(class.Element)
	if r.Fail(err); r.Err() != nil {
		return r.Err()
	}
	v.Length, v.Value = &length, fmt.Sprintf("%s[%s] %v", element.Name.CSharp(), sh.dimensions(r, addr, class, length), addr)
	return r.Err()
}

func (sh *shower) elements(v *model.Variable, addr mem.Addr, class *loader.Class, first int) error {
	element, err := sh.loader.Class(class.Element)
	if err != nil || v.Length == nil {
		return err
	}
	storage, length := sh.loader.StorageOf(element), *v.Length
	next := min(max(first, 0), length)
	for ; next < length && len(v.Fields) < sh.view.Elements && sh.left > 0; next++ {
		item := model.Variable{Name: "[" + strconv.Itoa(next) + "]"}
		sh.at(&item, addr.Add(loader.ArrayData+mem.Offset(next)*class.ElementSize), storage)
		v.Fields = append(v.Fields, item)
	}
	v.Omitted = length - next
	return nil
}

// dimensions returns "3", or "2,5" for an array that has bounds: a length and a lower bound for each rank.
func (sh *shower) dimensions(r *mem.Reader, array mem.Addr, class *loader.Class, length int) string {
	const boundSize = 8
	bounds := r.Ptr(array.Add(loader.ArrayBounds))
	if bounds == 0 {
		return strconv.Itoa(length)
	}
	sizes := make([]string, class.Name.Rank)
	for i := range sizes {
		sizes[i] = strconv.Itoa(int(r.U32(bounds.Add(mem.Offset(i) * boundSize))))
	}
	return strings.Join(sizes, ",")
}

func (sh *shower) fields(v *model.Variable, addr mem.Addr, class *loader.Class) error {
	ancestors, err := sh.loader.Ancestors(class)
	for _, ancestor := range ancestors {
		fields, err := sh.loader.Fields(ancestor)
		if err != nil {
			return err
		}
		for _, field := range fields {
			if field.Flags&cil.FieldStatic == 0 {
				member := sh.field(field, addr)
				if ancestor != class {
					member.DeclaredIn = ancestor.Name.CSharp()
				}
				v.Fields = append(v.Fields, member)
			}
		}
	}
	return err
}

func (sh *shower) field(field loader.Field, base mem.Addr) model.Variable {
	v := model.Variable{Name: field.SourceName()}
	storage, err := sh.loader.Storage(field.Type)
	if unavailable(&v, err); err == nil {
		sh.at(&v, base.Add(field.Offset), storage)
	}
	return v
}

// class shows a class with the static fields that a domain has for it. Constants have no storage.
func (sh *shower) class(class *loader.Class, domain *loader.Domain) *model.Class {
	shown := &model.Class{Name: class.Name.CSharp()}
	ancestors, _ := sh.loader.Ancestors(class)
	for _, ancestor := range ancestors[min(1, len(ancestors)):] {
		shown.Extends = append(shown.Extends, ancestor.Name.CSharp())
	}
	fields, _ := sh.loader.Fields(class)
	for _, field := range fields {
		if field.Flags&cil.FieldStatic == 0 || field.Flags&cil.FieldLiteral != 0 {
			continue
		}
		v := model.Variable{Name: field.SourceName(), Unavailable: "the class has not been used"}
		if vtable := sh.loader.VTable(class, domain); field.Offset < 0 {
			v.Unavailable = "each thread has its own"
		} else if vtable != 0 {
			statics, err := sh.loader.Statics(class, vtable)
			v = sh.field(field, statics)
			unavailable(&v, err)
		}
		v.Role = model.RoleStatic
		shown.Statics = append(shown.Statics, v)
	}
	sh.deepen(shown.Statics)
	return shown
}
