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

// declarationOrderSince is the first release whose records follow the declarations of fields, and not their offsets.
const declarationOrderSince = 25

// FieldsOfRemoved reads the fields or elements of a removed object. They are given in the order
// of their declarations, the inherited ones first.
func (a *Activation) FieldsOfRemoved(object *code.Object, fields []meta.Field) ([]Value, error) {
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
		if next++; kind.Wide() {
			next++
		}
		if errors.Is(values[i].Err, errMisfit) { // as when a JVMCI compiler has merged two fields
			return nil, errMisfit
		}
	}
	if next != len(object.Fields) {
		return nil, errMisfit
	}
	return values, nil
}
