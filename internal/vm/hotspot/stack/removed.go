package stack

import (
	"cmp"
	"errors"
	"slices"

	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// ClassOfRemoved returns the class of an object that escape analysis removed.
func (a *Activation) ClassOfRemoved(object *code.Object) (*meta.Class, error) {
	mirror := a.recorded(object.Mirror)
	if mirror.Err != nil {
		return nil, mirror.Err
	}
	r := a.memory.Reader()
	addr := a.objects.Instance(r, mirror.Object).Mirrored()
	if err := r.Err(); err != nil {
		return nil, err
	}
	return a.meta.Class(addr)
}

// removedOrNull returns a removed object, unless it is of a value class and its record says that it is null.
func (a *Activation) removedOrNull(object *code.Object) Value {
	value := Value{Kind: bytecode.Reference, Removed: object}
	if object.Properties == nil || object.Properties.Form == code.Opaque {
		return value
	}
	if object.Properties.Form == code.Removed || object.Mirror.Form == code.Removed {
		return Value{Err: errWrongType}
	}
	if class, err := a.ClassOfRemoved(object); err != nil || class.Shape.IsArray() {
		return value
	}
	// The marker is a byte, which compiled code may have loaded with its neighbours.
	if present := a.recorded(*object.Properties); present.Err != nil || uint8(present.Bits) == 0 && present.Object == 0 {
		return Value{Kind: bytecode.Reference, Err: present.Err}
	}
	return value
}

// declarationOrderSince is the first release whose records follow the declarations of fields, and not their offsets.
const declarationOrderSince = 25

// FieldsOfRemoved reads the fields or elements of a removed object. They are given in the order
// of their declarations, the inherited ones first.
func (a *Activation) FieldsOfRemoved(object *code.Object, fields []meta.Field) ([]Value, error) {
	if slices.ContainsFunc(fields, func(field meta.Field) bool { return field.Flat }) {
		return nil, errors.New("the order of the value objects within it is not known")
	}
	order := make([]int, len(fields))
	for i := range order {
		order[i] = i
	}
	if a.tables.Version.Feature < declarationOrderSince {
		slices.SortStableFunc(order, func(x, y int) int { return cmp.Compare(fields[x].Offset, fields[y].Offset) })
	}
	values, next := make([]Value, len(fields)), 0
	for _, i := range order {
		kind := bytecode.KindOf(fields[i].Descriptor)
		values[i] = a.recordedAs(kind, object.Fields[min(next, len(object.Fields)):])
		next++
		if kind.Wide() {
			next++
		}
		if errors.Is(values[i].Err, errWrongType) { // as when a JVMCI compiler has merged two fields
			return nil, errWrongType
		}
	}
	if next != len(object.Fields) {
		return nil, errWrongType
	}
	return values, nil
}

// removed resolves a merge of allocations by the path that the code took.
func (a *Activation) removed(object *code.Object) Value {
	const allocated = -1
	if !object.Merged {
		return a.removedOrNull(object)
	}
	if object.Selector.Form == code.Removed || object.Allocated.Form == code.Removed {
		return Value{Err: errWrongType}
	}
	selector := a.recorded(object.Selector)
	switch index := int(int32(selector.Bits)); {
	case selector.Err != nil:
		return selector
	case index == allocated:
		return a.recorded(object.Allocated)
	case index < 0 || index >= len(object.Candidates) || object.Candidates[index].Object == nil:
		return Value{Err: errWrongType}
	default:
		return Value{Kind: bytecode.Reference, Removed: object.Candidates[index].Object}
	}
}
