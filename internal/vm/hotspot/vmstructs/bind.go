package vmstructs

import (
	"errors"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Field is a field that may be absent, or whose width differs between releases.
type Field struct {
	Offset  mem.Offset
	Present bool
	// Type is the field's C++ type.
	Type     string
	size     mem.Offset
	unsigned bool
}

// Int reads the field of the structure at base as an integer of its own width and sign.
func (f Field) Int(r *mem.Reader, base mem.Addr) int64 {
	switch {
	case f.size == 0:
		r.Fail(model.Unsupported("the JVM does not export a field that is needed, or its width", FixUnknownBuild))
		return 0
	case f.unsigned:
		return int64(r.Uint(base.Add(f.Offset), f.size))
	default:
		return r.Int(base.Add(f.Offset), f.size)
	}
}

// Ptr reads the field of the structure at base as an address.
func (f Field) Ptr(r *mem.Reader, base mem.Addr) mem.Addr {
	if !f.Present {
		r.Fail(model.Unsupported("the JVM does not export a field that is needed", FixUnknownBuild))
	}
	return r.Ptr(base.Add(f.Offset))
}

// Bind fills in each member of *layout that has a vm tag. The member's type says what the tag names:
//
//	mem.Offset  `vm:"Method::_constMethod"`     a field's offset
//	mem.Offset  `vm:"sizeof ConstMethod"`       a type's size
//	Field       `vm:"nmethod::_comp_level"`     a field's offset and width
//	mem.Addr    `vm:"Universe::_collectedHeap"` a static field's address
//	int64       `vm:"_thread_in_Java"`          a constant
//
// Names that differ by release are separated by "|". After ",optional", an absent name leaves
// the member zero. After ",since=N" it does so only before JDK N, so that a later release which drops it is
// not taken for an early one. The error lists every other absent name.
func Bind[Layout any](t *Tables, layout *Layout) error {
	return BindRenamed(t, layout, func(names string) string { return names })
}

// LayoutOf returns a bound layout, and fails r if the VM lacks a part of it.
func LayoutOf[Layout any](r *mem.Reader, t *Tables) (layout Layout) {
	r.Fail(Bind(t, &layout))
	return layout
}

// BindRenamed is Bind for structures that have a twin with other names, such as those of the two ZGCs.
func BindRenamed[Layout any](t *Tables, layout *Layout, rename func(names string) string) error {
	var absent []string
	for member, value := range reflect.ValueOf(layout).Elem().Fields() {
		tag, tagged := member.Tag.Lookup("vm")
		if !tagged {
			continue
		}
		names, option, _ := strings.Cut(rename(tag), ",")
		bound := slices.ContainsFunc(strings.Split(names, "|"), func(name string) bool { return t.bind(value, name) })
		if !bound && !t.mayLack(option) {
			absent = append(absent, strings.ReplaceAll(names, "|", " or "))
		}
	}
	if len(absent) > 0 {
		return t.Version.Refuse("does not export " + strings.Join(absent, ", "))
	}
	return nil
}

func (t *Tables) mayLack(option string) bool {
	since, err := strconv.Atoi(strings.TrimPrefix(option, "since="))
	return option == "optional" || err == nil && t.Version.Feature < since
}

func (t *Tables) bind(member reflect.Value, name string) bool {
	field, found := t.fields[name]
	if _, wantsStatic := member.Interface().(mem.Addr); field.static != wantsStatic {
		field, found = fieldEntry{}, false
	}
	switch target := member.Addr().Interface().(type) {
	case *mem.Addr:
		*target = field.addr
	case *Field:
		kind := t.typeOf(field.typeName)
		*target = Field{Offset: field.offset, Present: found, Type: field.typeName, size: kind.size, unsigned: kind.unsigned}
	case *mem.Offset:
		if typeName, isSize := strings.CutPrefix(name, "sizeof "); isSize {
			*target = t.types[typeName].size
			return *target != 0
		}
		*target = field.offset
	case *int64:
		*target, found = t.constants[name]
	default:
		panic("vmstructs: can't bind a member of type " + member.Type().String())
	}
	return found
}

// Chain yields the records of a linked list, each of which points to the next at that offset. A cycle fails r.
func Chain(r *mem.Reader, first mem.Addr, next mem.Offset) iter.Seq[mem.Addr] {
	const longest = 1 << 22
	return func(yield func(mem.Addr) bool) {
		seen := map[mem.Addr]bool{}
		for record := first; record != 0; record = r.Ptr(record.Add(next)) {
			if seen[record] || len(seen) == longest {
				r.Fail(errors.New("a list has no end"))
			}
			if r.Err() != nil || !yield(record) {
				return
			}
			seen[record] = true
		}
	}
}
