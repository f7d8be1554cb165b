package damage

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// mostReferrers are named for one object.
const mostReferrers = 3

// referrers has, by an object's address, what refers to it or to its copy. A root has no slot.
type referrers map[mem.Addr][]field

// originals maps each address of some objects to the first.
func originals(objects []Object) map[mem.Addr]mem.Addr {
	original := map[mem.Addr]mem.Addr{}
	for _, o := range objects {
		original[o.Start], original[o.Copy] = o.Start, o.Start
	}
	delete(original, 0)
	return original
}

// fieldsReferringTo looks around the first object, and farther until each has a field.
func (f *finder) fieldsReferringTo(objects ...Object) referrers {
	found, original := referrers{}, originals(objects)
	var keys []uint32
	for target := range original {
		keys = append(keys, f.Keys(target)...)
	}
	objectIn := func(slot mem.Addr) mem.Addr {
		stored, _ := f.read(mem.Span(slot, f.RefSize))
		return original[f.Target(stored)]
	}
	wanted := func(slot mem.Addr) bool {
		object := objectIn(slot)
		return object != 0 && len(found[object]) < mostReferrers
	}
	for referring := range f.scan(keys, objects[0].Start, wanted, func() bool { return len(found) == len(objects) }) {
		found.add(objectIn(referring.slot.Start), referring)
	}
	for _, o := range objects {
		if o.Plain && len(found[o.Start]) > 0 {
			found[o.Start] = fitting(found[o.Start], o.Type)
		}
	}
	return found
}

// fitting keeps the fields that are declared as an array's type, if any is. Unused memory still has the objects that lay
// there before a collection, and their fields may lead to whatever has taken an address since.
func fitting(fields []field, arrayType string) []field {
	if !slices.ContainsFunc(fields, func(f field) bool { return f.Declared == arrayType }) {
		return fields
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.Declared != arrayType })
}

// add leaves out the same field of another holder, which in a collection is mostly a copy of the first.
func (r referrers) add(object mem.Addr, referring field) {
	if len(r[object]) < mostReferrers && !slices.ContainsFunc(r[object], func(other field) bool { return other.Name == referring.Name }) {
		r[object] = append(r[object], referring)
	}
}

// referrersOf looks among the roots for the objects to which no field refers.
func (f *finder) referrersOf(objects ...Object) referrers {
	found := f.fieldsReferringTo(objects...)
	original := originals(slices.DeleteFunc(slices.Clone(objects), func(o Object) bool { return len(found[o.Start]) > 0 }))
	if len(original) > 0 {
		for _, root := range f.roots() {
			if object := original[root.Object]; object != 0 {
				found.add(object, field{Referrer: root.Referrer})
			}
		}
	}
	return found
}

// name has a pack keep the fields.
func (f *finder) name(fields []field) (named []model.Referrer) {
	for _, referring := range fields {
		if named = append(named, referring.Referrer); referring.slot.Size() > 0 {
			f.keep(referring.slot)
			f.describe(referring.holder)
		}
	}
	return named
}
