package loader

import (
	"fmt"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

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

// Classes lists, by address, those that are loaded.
func (l *Loader) Classes() (all []mem.Addr) {
	if l.byName == nil {
		l.indexClasses()
	}
	for _, named := range l.byName {
		all = append(all, named...)
	}
	slices.Sort(all)
	return all
}

func (l *Loader) hasImage(domain mem.Addr, image *Image) bool {
	images, _ := l.Assemblies(&Domain{Addr: domain}) // a class that is not found says so
	return slices.Contains(images, image)
}

// An image's cache of classes is a MonoInternalHashTable, which follows the cache of methods: three functions,
// its size, and buckets that are chained through the classes.
const cacheSize, cacheBuckets, nextInCache, maxBuckets = 5 * word, 6 * word, word, 1 << 24

// ClassDefinedAs returns the class of a TypeDef, or nil if it is not loaded. The cache is keyed by those tokens.
func (l *Loader) ClassDefinedAs(image *Image, token cil.Token) *Class {
	const longestChain = 1 << 10
	r, cache := l.Memory.Reader(), image.Addr.Add(l.Layout.Image.Assembly)
	size := r.U32(cache.Add(cacheSize))
	if size == 0 {
		return nil
	}
	addr := r.Ptr(r.Ptr(cache.Add(cacheBuckets)).Add(mem.Offset(uint32(token)%size) * word))
	for i := 0; i < longestChain && addr != 0; i++ {
		if cil.Token(l.Memory.Metadata().Reader().U32(addr.Add(l.Layout.Class.Token))) == token {
			if class, err := l.Class(addr); err == nil && class.Image == image {
				return class
			}
			break
		}
		addr = r.Ptr(addr.Add(l.Layout.Class.FieldCount + nextInCache))
	}
	return nil
}

// AncestorLike returns the class of an object, or the base class of that, which has the same definition as another. It is
// zero if there is none. It reads no names, and so needs no assembly.
func (l *Loader) AncestorLike(memory *mem.Memory, object mem.Addr, class *Class) mem.Addr {
	r, at := memory.Reader(), &l.Layout.Class
	addr := r.Ptr(r.Ptr(object) &^ VTableTags)
	for depth := 0; addr != 0 && depth < maxDepth; depth++ {
		if cil.Token(r.U32(addr.Add(at.Token))) == class.Token && r.Ptr(addr.Add(at.Image)) == class.Image.Addr {
			return addr
		}
		addr = r.Ptr(addr.Add(at.Parent))
	}
	return 0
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
	for _, image := range l.AllImages() {
		r, cache := l.Memory.Reader(), image.Addr.Add(l.Layout.Image.Assembly)
		buckets, _ := eglib.Words(l.Memory.Metadata(), r.Ptr(cache.Add(cacheBuckets)), int(min(r.U32(cache.Add(cacheSize)), maxBuckets)))
		for _, class := range buckets {
			for layout.PointsTo(l.Memory, class.Add(l.Layout.Class.Image), image.Addr) && add(class) {
				class = r.Ptr(class.Add(l.Layout.Class.FieldCount + nextInCache))
			}
		}
	}
	var instances []mem.Addr
	if _, found := l.Files.globals.Find(func(memory *mem.Memory, sets mem.Addr) bool {
		instances = genericInstances(memory, sets)
		return len(instances) > 0
	}); found {
		for _, class := range instances {
			add(class)
		}
	}
}

// A MonoGenericClass has its definition first, then its arguments, and later the class and its set of images.
const (
	instanceClass = 4 * word
	instanceOwner = 5 * word
)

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
		pairs, _ := eglib.Words(memory.Metadata(), r.Ptr(table.Add(word)), 2*int(r.U32(table)))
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
