package oop

import (
	"errors"
	"iter"

	"corewalk/internal/mem"
)

// maxMembers bounds a walk of a set, whose chains in damaged memory can be cycles.
const maxMembers = 1 << 25

// Entries yields each key with its node, from a Hashtable or from the ConcurrentHashMap that an object wraps, as a
// Properties or a set from newKeySet does. While such a map grows, a key may come twice.
func (i Instance) Entries() iter.Seq2[Instance, Instance] {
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
