package heapwalk

import (
	"context"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/metaspace"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// LoaderList sorts classes by their loaders. The reader of heap dumps uses it too.
type LoaderList struct {
	loaders []heap.Loader
	index   map[mem.Addr]int
}

// Add adds a class, unless its loader is unknown.
func (l *LoaderList) Add(class *heap.Class, mirror mem.Addr) {
	definer := class.Definer
	if definer == (model.ClassLoader{}) {
		return
	}
	at, known := l.index[definer.Address]
	if !known {
		if l.index == nil {
			l.index = map[mem.Addr]int{}
		}
		at, l.index[definer.Address] = len(l.loaders), len(l.loaders)
		l.loaders = append(l.loaders, heap.Loader{
			ClassLoader: definer, Permanent: definer.Address == 0 || IsBuiltIn(definer.Class), Internal: java.IsReflectionLoader(definer.Class),
		})
	}
	definition := heap.Definition{Name: class.Name, Object: mirror, Array: strings.HasPrefix(class.Name, "["), Generated: java.IsGeneratedClass(class.Name)}
	l.loaders[at].Classes = append(l.loaders[at].Classes, definition)
}

// Loaded returns the list, with what is known of Java's loaders.
func (l *LoaderList) Loaded(metadataErr error) *heap.Loaded {
	return &heap.Loaded{Loaders: l.loaders, MetadataErr: metadataErr, IsPermanent: isPermanent, UseOf: java.LoaderUse, CauseOf: java.LoaderLeakCause}
}

// isPermanent knows one more loader than IsBuiltIn, which defines no class: it finds the boot loader's resources.
func isPermanent(loaderClass string) bool {
	return IsBuiltIn(loaderClass) || loaderClass == "jdk.internal.loader.ClassLoaders$BootClassLoader"
}

// Loaded implements heap.Loading.
func (h *Heap) Loaded(context.Context, model.Progress) (*heap.Loaded, error) {
	types := h.LoadedTypes()
	classes := h.Classes()
	var list LoaderList
	for _, t := range types {
		list.Add(&classes[t.ID], t.Loaded.Mirror)
	}
	used, err := h.usedMetaspace()
	if err == nil && !liesInOwnChunks(types, used) {
		err = model.Because("no class lies where its loader's Metaspace seems to be", vmstructs.FixUnknownBuild)
	}
	for i := range list.loaders {
		for _, chunk := range used[list.loaders[i].Address] {
			list.loaders[i].Metadata += int64(chunk.Size())
		}
	}
	return list.Loaded(err), nil
}

// usedMetaspace has the chunks of each loader, with those of its classes that are unloaded by themselves.
func (h *Heap) usedMetaspace() (map[mem.Addr][]mem.Range, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	r, used := h.Process.Memory.Reader(), map[mem.Addr][]mem.Range{}
	l := vmstructs.LayoutOf[loaderLayout](r, h.Tables)
	for data := range vmstructs.Chain(r, r.Ptr(l.First), l.Next) {
		loader := h.Objects.VMField(r, l.Loader, data)
		used[loader] = append(used[loader], metaspace.Used(r, h.Tables, data.Add(l.Loader.Offset))...)
	}
	return used, r.Err()
}

// liesInOwnChunks proves the layout. It can't ask that of every class, since some lie in the archive of class data.
func liesInOwnChunks(types []*Type, used map[mem.Addr][]mem.Range) bool {
	return slices.ContainsFunc(types, func(t *Type) bool {
		return slices.ContainsFunc(used[t.Loaded.Loader], func(chunk mem.Range) bool { return chunk.Contains(t.Addr) })
	})
}
