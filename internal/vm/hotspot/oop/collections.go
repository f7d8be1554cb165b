package oop

import (
	"errors"
	"iter"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

// StaticsOf returns the static fields of a class, to be read like those of an object.
func (o *Objects) StaticsOf(r *mem.Reader, class *meta.Class) Instance {
	if class == nil {
		return o.Instance(r, 0)
	}
	return Instance{Addr: o.Mirror(r, class), Class: class, objects: o, r: r}
}

// maxMembers bounds a walk of a set, whose chains in damaged memory can be cycles.
const maxMembers = 1 << 25

// Members yields the members of a set that ConcurrentHashMap.newKeySet made. While the map
// grows, one may come twice.
func (i Instance) Members() iter.Seq[Instance] {
	return func(yield func(Instance) bool) {
		for key := range i.nodes() {
			if !yield(key) {
				return
			}
		}
	}
}

// Entries yields the keys and values of a java.util.Properties.
func (i Instance) Entries() iter.Seq2[Instance, Instance] {
	return func(yield func(key, value Instance) bool) {
		for key, node := range i.nodes() {
			field := "value"
			if node.Has("val") {
				field = "val"
			}
			if !yield(key, node.Ref(field)) {
				return
			}
		}
	}
}

// nodes yields each key with its node, from the ConcurrentHashMap that an object wraps, or else from a Hashtable.
func (i Instance) nodes() iter.Seq2[Instance, Instance] {
	return func(yield func(key, node Instance) bool) {
		var tables []Instance
		if i.Has("map") || !i.Has("table") {
			tables = []Instance{i.Ref("map").Ref("table"), i.Ref("map").Ref("nextTable")}
		} else {
			tables = []Instance{i.Ref("table")}
		}
		count := 0
		for _, table := range tables {
			if table.Addr == 0 {
				continue
			}
			for bin := 0; bin < table.Length() && i.r.Err() == nil; bin++ {
				for node := i.firstNode(table.Element(bin)); node.Addr != 0 && i.r.Err() == nil; node = node.Ref("next") {
					count++
					if count > maxMembers {
						i.r.Fail(errors.New("a hash map has no end"))
					}
					// Nodes with no key only mark a bin as moved or reserved.
					if key := node.Ref("key"); key.Addr != 0 && !yield(key, node) {
						return
					}
				}
			}
		}
	}
}

// firstNode returns the head of a bin's chain. A bin that has become a tree keeps a chain as well.
func (i Instance) firstNode(bin mem.Addr) Instance {
	const treeHash = -2
	node := i.objects.Instance(i.r, i.objects.Ref(i.r, bin))
	if node.Addr != 0 && node.Int("hash") == treeHash && node.Has("first") {
		return node.Ref("first")
	}
	return node
}
