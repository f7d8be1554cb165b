package loader

import (
	"errors"
	"fmt"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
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
	switch s.Kind {
	case cil.KindBool, cil.KindI1, cil.KindU1:
		return 1
	case cil.KindChar, cil.KindI2, cil.KindU2:
		return 2
	case cil.KindI4, cil.KindU4, cil.KindR4:
		return 4
	case cil.KindValueType:
		return s.Class.Size - ObjectHeader
	case cil.KindInvalid, cil.KindVoid, cil.KindTypedRef:
		return 0
	default:
		return word
	}
}

// StorageOf returns how a variable of a class holds its value.
func (l *Loader) StorageOf(class *Class) Storage {
	storage := Storage{Name: class.Name, Kind: class.Kind}
	switch {
	case class.IsReference():
		storage.Kind = cil.KindObject
	case class.Kind == cil.KindFunction:
		storage.Kind = cil.KindPointer
	case class.Kind == cil.KindTypeParam || class.Kind == cil.KindMethodParam:
		storage.Kind = cil.KindInvalid
	case class.Kind == cil.KindValueType:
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
	storage := Storage{Name: l.readType(r, addr), Kind: layout.TypeKind(flags)}
	if r.Err() != nil {
		return Storage{}, r.Err()
	}
	name := storage.Name
	switch storage.Kind {
	case cil.KindClass, cil.KindString, cil.KindVector, cil.KindArray:
		storage.Kind = cil.KindObject
	case cil.KindFunction:
		storage.Kind = cil.KindPointer
	case cil.KindValueType:
		storage = l.StorageOf(l.classes[data])
	case cil.KindInstance:
		if l.classes[r.Ptr(data)].IsReference() {
			storage.Kind = cil.KindObject
		} else if class, err := l.Class(r.Ptr(data.Add(instanceClass))); err == nil {
			storage = l.StorageOf(class)
		} else {
			storage.Kind = cil.KindInvalid
		}
	case cil.KindTypeParam, cil.KindMethodParam:
		storage.Kind = cil.KindInvalid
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

// A MonoGenericClass has its definition first, then its arguments, and later the class and its set of images.
const (
	instanceClass = 4 * word
	instanceOwner = 5 * word
)

// SignatureStorage returns the storage for a type of the metadata. The runtime frees the types of a
// method's locals when it has compiled it, so a struct's class is looked up by its name.
func (l *Loader) SignatureStorage(r *cil.Reader, t *cil.Type, within *names.Method, domain mem.Addr) Storage {
	t = t.Bare()
	storage := Storage{Name: names.FromSignature(r, t, within), Kind: t.Kind}
	switch t.Kind {
	case cil.KindClass, cil.KindString, cil.KindVector, cil.KindArray:
		storage.Kind = cil.KindObject
	case cil.KindFunction:
		storage.Kind = cil.KindPointer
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

// ClassNamed returns the one class with a name that a domain's assemblies have loaded.
func (l *Loader) ClassNamed(name *names.Type, domain mem.Addr) (*Class, error) {
	if name.Shape != names.Named || len(name.Path.Names) == 0 {
		return nil, ErrNotClass
	}
	if l.byName == nil {
		l.indexClasses()
	}
	var found *Class
	for _, addr := range l.byName[name.Path.Names[len(name.Path.Names)-1]] {
		if class, err := l.Class(addr); err == nil && class.Name.String() == name.String() && l.hasImage(domain, class.Image) {
			if found != nil && found != class {
				return nil, fmt.Errorf("several classes are called %v", name)
			}
			found = class
		}
	}
	if found == nil {
		return nil, fmt.Errorf("no class %v is loaded", name)
	}
	return found, nil
}

func (l *Loader) hasImage(domain mem.Addr, image *Image) bool {
	images, _ := l.Assemblies(&Domain{Addr: domain})
	for _, loaded := range images {
		if loaded == image {
			return true
		}
	}
	return false
}

// indexClasses lists by bare name the classes in each image's cache, and the generic instances.
func (l *Loader) indexClasses() {
	l.byName = map[string][]mem.Addr{}
	seen := map[mem.Addr]bool{0: true}
	add := func(class mem.Addr) bool {
		if seen[class] {
			return false
		}
		r := l.Memory.Reader()
		name := l.textAt(r, class.Add(l.Layout.Class.Name))
		seen[class], l.byName[name] = true, append(l.byName[name], class)
		return r.Err() == nil
	}
	// A MonoInternalHashTable follows the cache of methods: three functions, its size, and buckets that are chained through the classes.
	const cacheSize, cacheBuckets, nextInCache, maxBuckets = 5 * word, 6 * word, word, 1 << 24
	for _, domain := range l.Domains() {
		images, _ := l.Assemblies(domain) // a class that is not found says so
		for _, image := range images {
			r, cache := l.Memory.Reader(), image.Addr.Add(l.Layout.Image.Assembly)
			buckets, _ := eglib.Words(l.Memory, r.Ptr(cache.Add(cacheBuckets)), int(min(r.U32(cache.Add(cacheSize)), maxBuckets)))
			for _, class := range buckets {
				for layout.PointsTo(l.Memory, class.Add(l.Layout.Class.Image), image.Addr) && add(class) {
					class = r.Ptr(class.Add(l.Layout.Class.FieldCount + nextInCache))
				}
			}
		}
	}
	l.Files.globals.Find(func(memory *mem.Memory, sets mem.Addr) bool {
		instances := genericInstances(memory, sets)
		for _, class := range instances {
			if memory == l.Memory {
				add(class)
			}
		}
		return len(instances) > 0
	})
}

// genericInstances returns the classes of generic instances, if sets is the array of MonoImageSets.
// Each set has a table of the MonoGenericClasses that it owns.
func genericInstances(memory *mem.Memory, sets mem.Addr) (classes []mem.Addr) {
	const setTable, maxSets, maxSlots = 5 * word, 1 << 16, 1 << 22
	r := memory.Reader()
	array, count := r.Ptr(sets), r.U32(sets.Add(word))
	for i := range mem.Offset(min(count, maxSets)) {
		set := r.Ptr(array.Add(i * word))
		table := r.Ptr(r.Ptr(set.Add(setTable)))
		if images := r.U32(set); r.Err() != nil || images == 0 || images > maxSets || r.U32(table) > maxSlots {
			return nil
		}
		pairs, _ := eglib.Words(memory, r.Ptr(table.Add(word)), 2*int(r.U32(table)))
		for j := 0; j < len(pairs); j += 2 {
			if instance := pairs[j]; layout.MayPoint(instance) {
				if !layout.PointsTo(memory, instance.Add(instanceOwner), set) {
					return nil
				}
				classes = append(classes, r.Ptr(instance.Add(instanceClass)))
			}
		}
	}
	return classes
}

// VTable returns a class's vtable in a domain, or zero if it has not been used there.
func (l *Loader) VTable(class *Class, domain *Domain) mem.Addr {
	r := l.Memory.Reader()
	info := r.Ptr(class.Addr.Add(l.Layout.Class.RuntimeInfo))
	if int(r.U16(info)) < domain.ID {
		return 0
	}
	if vtable := r.Ptr(info.Add(word * mem.Offset(1+domain.ID))); r.Ptr(vtable) == class.Addr {
		return vtable
	}
	return 0
}

// VTables lists the vtables that a domain has made.
func (l *Loader) VTables(domain *Domain) ([]mem.Addr, error) {
	const maxVTables = 1 << 24
	if l.Layout.Domain.Name == 0 {
		return nil, nil
	}
	r := l.Memory.Reader()
	array := r.Ptr(domain.Addr.Add(l.Layout.Domain.Name + word))
	vtables, err := eglib.Words(l.Memory, r.Ptr(array), int(min(r.U32(array.Add(word)), maxVTables)))
	if r.Fail(err); len(vtables) > 0 && !layout.PointsTo(l.Memory, vtables[0].Add(VTableDomain), domain.Addr) {
		return nil, errors.New("the domain's list of classes has an unknown layout")
	}
	return vtables, r.Err()
}

// Statics returns where a class's static fields lie. The pointer follows the vtable's methods; where
// those start is settled by String.Empty, which must be an empty string.
func (l *Loader) Statics(class *Class, vtable mem.Addr) (mem.Addr, error) {
	if l.vtableMethods == 0 {
		l.vtableMethods = l.findVTableMethods()
	}
	if l.vtableMethods < 0 {
		return 0, errors.New("MonoVTable has an unknown layout")
	}
	return l.staticsAt(class, vtable, l.vtableMethods)
}

func (l *Loader) staticsAt(class *Class, vtable mem.Addr, methods mem.Offset) (mem.Addr, error) {
	r := l.Memory.Reader()
	count := mem.Offset(r.U32(class.Addr.Add(l.Layout.Class.Token + 4)))
	return r.Ptr(vtable.Add(methods + count*word)), r.Err()
}

func (l *Loader) findVTableMethods() mem.Offset {
	root := &Domain{Addr: l.Layout.Root}
	vtables, _ := l.VTables(root)
	for _, vtable := range vtables {
		class, err := l.ClassOfVTable(vtable)
		if err != nil || class.Kind != cil.KindString {
			continue
		}
		fields, _ := l.Fields(class)
		for _, field := range fields {
			for methods := 7 * word; field.Name == "Empty" && methods < 12*word; methods += word {
				r := l.Memory.Reader()
				statics, _ := l.staticsAt(class, vtable, methods)
				if empty := r.Ptr(statics.Add(field.Offset)); r.Ptr(empty)&^VTableTags == vtable && r.U32(empty.Add(StringLength)) == 0 {
					return methods
				}
			}
		}
		break
	}
	return -1
}

// ThreadStatic returns where a thread has a [ThreadStatic] field, or zero if it has no room for it yet.
// The thread's data is a list of chunks. A table in the domain gives the field's chunk and offset.
func (l *Loader) ThreadStatic(field Field, domain *Domain, threadData mem.Addr) mem.Addr {
	const chunkBits, chunks, perContext = 6, 8, 1 << 31
	var packed mem.Addr
	from := l.Layout.Domain.AOTTable
	layout.FindField(l.Memory, domain.Addr, from, from+12*word, func(memory *mem.Memory, addr mem.Addr) bool {
		table, _ := eglib.OpenTable(memory, addr)
		packed, _ = table.Lookup(field.Addr)
		return packed != 0
	})
	chunk := mem.Offset(packed % (1 << chunkBits))
	start, _ := l.Memory.Ptr(threadData.Add(chunk * word))
	if packed == 0 || packed >= perContext || chunk >= chunks || start == 0 {
		return 0
	}
	return start + packed>>chunkBits
}
