package loader

import (
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

// Storage says how a variable of some type holds its value.
type Storage struct {
	Name *names.Type
	// Kind is that of a primitive, KindObject for any reference, KindValueType for a struct, KindPointer,
	// or KindByRef. For an enum it is that of its values. It is KindInvalid if the type is not known.
	Kind cil.Kind
	// Class is set for a struct and for an enum.
	Class *Class
	// Target is what a KindByRef leads to.
	Target *Storage
}

// Size returns the bytes that a value takes, or zero if that is not known.
func (s Storage) Size() mem.Offset {
	if size := s.Kind.Size(); size > 0 {
		return mem.Offset(size)
	}
	switch s.Kind {
	case cil.KindValueType:
		return s.Class.Size - ObjectHeader
	case cil.KindInvalid, cil.KindVoid, cil.KindTypedRef:
		return 0
	default:
		return word
	}
}

// heldAs returns the Kind of a Storage for an element type, as far as that alone tells.
func heldAs(kind cil.Kind) cil.Kind {
	switch kind {
	case cil.KindClass, cil.KindString, cil.KindVector, cil.KindArray:
		return cil.KindObject
	case cil.KindFunction:
		return cil.KindPointer
	case cil.KindInstance, cil.KindTypeParam, cil.KindMethodParam:
		return cil.KindInvalid
	default:
		return kind
	}
}

// StorageOf returns how a variable of a class holds its value.
func (l *Loader) StorageOf(class *Class) Storage {
	storage := Storage{Name: class.Name, Kind: heldAs(class.Kind)}
	if class.Kind == cil.KindValueType {
		// The element class of an enum is that of its values.
		storage.Class = class
		if element, err := l.Class(class.Element); err == nil && element.Kind.IsPrimitive() && l.DerivesFrom(class, "System.Enum") {
			storage.Kind = element.Kind
		}
	}
	return storage
}

// Storage reads a MonoType.
func (l *Loader) Storage(addr mem.Addr) (Storage, error) {
	r := l.Memory.Reader()
	data, flags := r.Ptr(addr), r.U32(addr.Add(layout.TypeFlags))
	name, kind := l.readType(r, addr), layout.TypeKind(flags)
	if r.Err() != nil {
		return Storage{}, r.Err()
	}
	storage := Storage{Name: name, Kind: heldAs(kind)}
	switch kind { // readType has read the classes
	case cil.KindValueType:
		storage = l.StorageOf(l.classes[data])
	case cil.KindInstance:
		if l.classes[r.Ptr(data)].IsReference() {
			storage.Kind = cil.KindObject
		} else if class, err := l.Class(r.Ptr(data.Add(instanceClass))); err == nil {
			storage = l.StorageOf(class)
		}
	case cil.KindTypeParam, cil.KindMethodParam:
		if sharedAs := r.Ptr(data.Add(2 * word)); sharedAs != 0 && layout.TypeKind(r.U32(sharedAs.Add(layout.TypeFlags))) == cil.KindObject {
			storage.Kind = cil.KindObject
		}
	default:
	}
	if flags&l.Layout.ByRef == 0 {
		return storage, r.Err()
	}
	storage.Name = name.Elem
	return Storage{Name: name, Kind: cil.KindByRef, Target: &storage}, r.Err()
}

// SignatureStorage returns the storage for a type of the metadata. The runtime frees the types of a
// method's locals when it has compiled it, so a struct's class is looked up by its name.
func (l *Loader) SignatureStorage(r *cil.Reader, t *cil.Type, within *names.Method, domain mem.Addr) Storage {
	t = t.Bare()
	storage := Storage{Name: names.FromSignature(r, t, within), Kind: heldAs(t.Kind)}
	switch t.Kind {
	case cil.KindByRef:
		storage.Target = new(l.SignatureStorage(r, t.Elem, within, domain))
	case cil.KindValueType, cil.KindInstance, cil.KindTypeParam, cil.KindMethodParam:
		if t.Kind == cil.KindInstance && t.Elem.Kind == cil.KindClass || storage.Name.Shape == names.Array {
			storage.Kind = cil.KindObject
		} else if class, err := l.ClassNamed(storage.Name, domain); err == nil {
			storage = l.StorageOf(class)
		} else {
			storage.Kind = cil.KindInvalid
		}
	default:
	}
	return storage
}
