package heapwalk

import (
	"cmp"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type loaderLayout struct {
	First  mem.Addr        `vm:"ClassLoaderDataGraph::_head"`
	Next   mem.Offset      `vm:"ClassLoaderData::_next"`
	Loader vmstructs.Field `vm:"ClassLoaderData::_class_loader"`
	// JDK 8 does not export these two.
	Classes   vmstructs.Field `vm:"ClassLoaderData::_klasses,optional"`
	NextClass vmstructs.Field `vm:"Klass::_next_link,optional"`
	Sibling   mem.Offset      `vm:"Klass::_next_sibling"`

	Pool     mem.Offset `vm:"InstanceKlass::_constants"`
	Cache    mem.Offset `vm:"ConstantPool::_cache"`
	Resolved mem.Offset `vm:"ConstantPoolCache::_resolved_references|ConstantPool::_resolved_references"`
}

// Loaded is what the VM knows of a class that it has loaded.
type Loaded struct {
	// ID is that of its first Type. From JDK 28 a class of arrays has one for each way to lay them out.
	ID     heap.ClassID
	Mirror mem.Addr
	// Loader is zero for the boot loader.
	Loader mem.Addr
	// Constants is the array of the strings and call sites that its code has used, or zero.
	Constants mem.Addr
	// Permanent says that it is never unloaded, so that its static fields are roots.
	Permanent bool
	Statics   []meta.Field
}

// links is what holds objects together besides their fields.
type links struct {
	loaded []*Type
	// mirrored leads from a mirror to its class.
	mirrored map[mem.Addr]*Type
	// held leads from a class loader, or the mirror of a class that is unloaded by itself, to what the VM keeps for it.
	held  map[mem.Addr][]mem.Addr
	roots []Root
	// stronglyHeld has the objects of the strong roots outside frames, once Repeats has needed them.
	stronglyHeld map[mem.Addr]bool
}

// link reads the classes and the roots, once.
func (h *Heap) link() {
	h.linkOnce.Do(func() {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		h.mirrored, h.held = map[mem.Addr]*Type{}, map[mem.Addr][]mem.Addr{}
		h.addGap("some classes, and what their static fields keep alive", h.readLoaders())
		h.readRoots()
	})
}

// LoadedTypes lists the loaded classes.
func (h *Heap) LoadedTypes() []*Type {
	h.link()
	return h.loaded
}

// Mirrored returns the loaded class that a java.lang.Class object stands for, or nil.
func (h *Heap) Mirrored(mirror mem.Addr) *Type { return h.mirrored[mirror] }

// IsPrimitiveMirror reports whether a java.lang.Class object, whose fields are in data, stands for a type such as int.
func (s *Scanner) IsPrimitiveMirror(data []byte) bool { return s.word(data[s.mirror.class:]) == 0 }

// readLoaders reads each ClassLoaderData. It goes on after damage, and returns the first.
func (h *Heap) readLoaders() error {
	r := h.Process.Memory.Reader()
	l := vmstructs.LayoutOf[loaderLayout](r, h.Tables)
	var first error
	for data := range vmstructs.Chain(r, r.Ptr(l.First), l.Next) {
		first = cmp.Or(first, h.readLoader(&l, data))
	}
	return cmp.Or(r.Err(), first)
}

func (h *Heap) readLoader(l *loaderLayout, data mem.Addr) error {
	r, word := h.Process.Memory.Reader(), h.Objects.Memory.WordSize
	classes, nextClass, handles := l.Classes.Offset, l.NextClass.Offset, l.Classes.Offset-word
	if !l.Classes.Present {
		classes, nextClass, handles = l.Next-4*word, l.Sibling+word, l.Next-3*word
	}
	loader := h.Objects.Instance(r, h.Objects.VMField(r, l.Loader, data))
	// A class that can be unloaded by itself, such as a lambda's, has data of its own beside its loader's.
	holder, permanent := mem.Addr(0), loader.Addr == 0 && r.Ptr(data.Add(l.Next)) == 0
	if loader.Class != nil && mem.Addr(loader.As(LoaderClass).Int("loader_data"))<<(64-8*word) == data<<(64-8*word) {
		holder, permanent = loader.Addr, IsBuiltIn(loader.Class.Name)
	}
	unloads, err := h.Tables.Flags.Bool("ClassUnloading")
	r.Fail(err)
	permanent = permanent || err == nil && !unloads
	var held []mem.Addr
	var first error
	for class := range vmstructs.Chain(r, r.Ptr(data.Add(classes)), nextClass) {
		t, err := h.load(l, class, Loaded{Loader: loader.Addr, Permanent: permanent})
		first = cmp.Or(first, err)
		if t == nil {
			continue
		}
		held = append(held, t.Loaded.Mirror)
		if holder == 0 && !t.Shape.IsArray() {
			holder = t.Loaded.Mirror
		}
	}
	h.eachHandle(r, r.Ptr(data.Add(handles)), func(slot mem.Addr) { held = append(held, h.Objects.Root(r, slot)) })
	if l.Loader.Type == "oop" { // up to JDK 10 the VM keeps the loaders that this one depends on in a list of arrays
		held = append(held, h.Objects.Root(r, data.Add(l.Loader.Offset+word)))
	}
	if permanent {
		h.addPermanent(loader.Addr, held, unloads)
	} else if holder != 0 {
		h.held[holder] = held
	}
	return cmp.Or(r.Err(), first)
}

// load notes a class as loaded. It returns nil for one that has no mirror yet.
func (h *Heap) load(l *loaderLayout, class mem.Addr, loaded Loaded) (*Type, error) {
	r := h.Process.Memory.Reader()
	if slot := h.Objects.Meta.MirrorSlot(r, &meta.Class{Addr: class}); slot != 0 {
		loaded.Mirror = h.Objects.Root(r, slot)
	}
	first := h.mirrored[loaded.Mirror]
	if loaded.Mirror == 0 || first != nil && !first.Shape.IsArray() {
		return nil, r.Err()
	}
	t, err := h.typeAt(class)
	if err != nil {
		return nil, err
	}
	if first != nil {
		t.Loaded = first.Loaded
		return nil, nil // there is no new class
	}
	loaded.ID = t.ID
	fields, err := h.Objects.Meta.Fields(t.Class)
	r.Fail(err)
	for _, field := range fields {
		if field.Static {
			loaded.Statics = append(loaded.Statics, field)
		}
	}
	if !t.Shape.IsArray() {
		loaded.Constants = h.constantsOf(r, l, class)
	}
	t.Loaded, t.hasRefs = &loaded, t.hasRefs || !loaded.Permanent
	h.loaded, h.mirrored[loaded.Mirror] = append(h.loaded, t), t
	return t, r.Err()
}

func (h *Heap) constantsOf(r *mem.Reader, l *loaderLayout, class mem.Addr) mem.Addr {
	holder := r.Ptr(class.Add(l.Pool))
	if !h.Tables.Has("ConstantPool::_resolved_references") {
		if holder = r.Ptr(holder.Add(l.Cache)); holder == 0 {
			return 0
		}
	}
	if handle := r.Ptr(holder.Add(l.Resolved)); handle != 0 {
		return h.Objects.Root(r, handle)
	}
	return 0
}

func (h *Heap) addPermanent(loader mem.Addr, held []mem.Addr, unloadsOthers bool) {
	name := BuiltInLoaderName
	if !unloadsOthers {
		name = "a class loader, since this JVM unloads none"
	}
	h.addRoot(Root{Object: loader, Kind: Internal, Name: name})
	seen := map[mem.Addr]bool{}
	for _, object := range held {
		switch t := h.mirrored[object]; {
		case seen[object]:
		case t != nil:
			for _, root := range ClassRoots(t.Name, object, t.Loaded.Constants) {
				h.addRoot(root)
			}
			seen[t.Loaded.Constants] = true
		default:
			h.addRoot(Root{Object: object, Kind: Internal, Name: "a handle of a class loader"})
		}
		seen[object] = true
	}
}
