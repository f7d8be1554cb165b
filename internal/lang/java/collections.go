package java

import (
	"math"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// collections describes those of java.util.
func collections(runtime Runtime) map[string]lang.Class {
	items := func(read func(lang.Object) lang.Collection) lang.Class { return lang.Class{Items: read} }
	oneOrTwo := items(func(o lang.Object) lang.Collection { return oneOrTwo(o, runtime) })
	heap := items(func(o lang.Object) lang.Collection { return withoutNulls(o.Field("queue").Ring(0, o.Count("size"))) })
	classes := map[string]lang.Class{}
	for name, class := range map[string]lang.Class{
		"ArrayList":        lang.ArrayList("elementData", "size"),
		"Vector":           lang.ArrayList("elementData", "elementCount"),
		"Arrays$ArrayList": lang.Wrapper("a"),
		"LinkedList": items(func(o lang.Object) lang.Collection {
			return o.Field("first").Chain("next").List(o.Count("size"), "item")
		}),
		"ArrayDeque":    items(arrayDeque),
		"PriorityQueue": heap,

		"HashMap":   items(func(o lang.Object) lang.Collection { return hashTable(o, "size") }),
		"Hashtable": items(func(o lang.Object) lang.Collection { return hashTable(o, "count") }),
		"Properties": {Keep: []string{"defaults"}, Items: func(o lang.Object) lang.Collection {
			if o.Has("map") { // from JDK 9
				return o.Field("map").Collection()
			}
			return hashTable(o, "count")
		}},
		"LinkedHashMap": items(func(o lang.Object) lang.Collection {
			return o.Field("head").Chain("after").Map(o.Count("size"), "key", "value")
		}),
		"TreeMap": items(func(o lang.Object) lang.Collection {
			return o.Field("root").InOrder("left", "right").Map(o.Count("size"), "key", "value")
		}),
		"WeakHashMap": items(func(o lang.Object) lang.Collection { return weakHashMap(o, runtime) }),
		"IdentityHashMap": items(func(o lang.Object) lang.Collection {
			return pairTable(o).Mapped(true, func(key, value lang.Object) (_, _ lang.Object) {
				return unmasked(o, key, runtime, "java.util.IdentityHashMap"), value
			})
		}),
		"EnumMap":        items(enumMap),
		"RegularEnumSet": items(enumSet),
		"JumboEnumSet":   items(enumSet),
		"HashSet":        keysOf("map"),
		"TreeSet":        keysOf("m"),

		"Collections$UnmodifiableCollection": lang.Wrapper("c"),
		"Collections$SynchronizedCollection": lang.Wrapper("c"),
		"Collections$CheckedCollection":      lang.Wrapper("c"),
		"Collections$UnmodifiableMap":        lang.Wrapper("m"),
		"Collections$SynchronizedMap":        lang.Wrapper("m"),
		"Collections$CheckedMap":             lang.Wrapper("m"),
		"Collections$SetFromMap":             keysOf("m"),
		"Collections$EmptyList":              inFields(),
		"Collections$EmptySet":               inFields(),
		"Collections$EmptyMap":               entriesInFields(),
		"Collections$SingletonList":          inFields("element"),
		"Collections$SingletonSet":           inFields("element"),
		"Collections$SingletonMap":           entriesInFields("k", "v"),

		"ImmutableCollections$List12": oneOrTwo,
		"ImmutableCollections$Set12":  oneOrTwo,
		"ImmutableCollections$ListN":  lang.Wrapper("elements"),
		"ImmutableCollections$SetN":   items(setN),
		"ImmutableCollections$Map1":   entriesInFields("k0", "v0"),
		"ImmutableCollections$MapN":   items(pairTable),
		// JDK 9 and 10 have a class for each small size.
		"ImmutableCollections$List0": inFields(),
		"ImmutableCollections$List1": inFields("e0"),
		"ImmutableCollections$List2": inFields("e0", "e1"),
		"ImmutableCollections$Set0":  inFields(),
		"ImmutableCollections$Set1":  inFields("e0"),
		"ImmutableCollections$Set2":  inFields("e0", "e1"),
		"ImmutableCollections$Map0":  entriesInFields(),

		"concurrent.ConcurrentHashMap":            items(concurrentHashMap),
		"concurrent.ConcurrentHashMap$KeySetView": keysOf("map"),
		"concurrent.ConcurrentSkipListMap":        items(skipList),
		"concurrent.ConcurrentSkipListSet":        keysOf("m"),
		"concurrent.CopyOnWriteArrayList":         lang.Wrapper("array"),
		"concurrent.CopyOnWriteArraySet":          lang.Wrapper("al"),
		"concurrent.ArrayBlockingQueue": items(func(o lang.Object) lang.Collection {
			return withoutNulls(o.Field("items").Ring(o.Count("takeIndex"), o.Count("count")))
		}),
		"concurrent.LinkedBlockingQueue": {Keep: []string{"capacity"}, Items: func(o lang.Object) lang.Collection {
			return withoutNulls(o.Field("head").Field("next").Chain("next").List(o.Field("count").Count("value"), "item"))
		}},
		"concurrent.LinkedBlockingDeque": {Keep: []string{"capacity"}, Items: func(o lang.Object) lang.Collection {
			return withoutNulls(o.Field("first").Chain("next").List(o.Count("count"), "item"))
		}},
		"concurrent.ConcurrentLinkedQueue":                        items(unsizedQueue),
		"concurrent.LinkedTransferQueue":                          items(unsizedQueue),
		"concurrent.PriorityBlockingQueue":                        heap,
		"concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue": heap,
		"concurrent.DelayQueue":                                   lang.Wrapper("q"),
	} {
		classes["java.util."+name] = class
	}
	return classes
}

// keysOf returns the class of a set that is the keys of the map in a field.
func keysOf(field string) lang.Class {
	return lang.Class{Items: func(o lang.Object) lang.Collection {
		entries := o.Field(field).Collection()
		o.Require(entries.Keyed)
		return entries.Mapped(false, func(key, _ lang.Object) (_, _ lang.Object) { return key, key })
	}}
}

func inFields(fields ...string) lang.Class {
	return lang.Class{Items: func(o lang.Object) lang.Collection {
		return lang.Indexed(len(fields), func(i int) lang.Object { return o.Field(fields[i]) })
	}}
}

func entriesInFields(fields ...string) lang.Class {
	return lang.Class{Items: func(o lang.Object) lang.Collection {
		return lang.Pairs(len(fields)/2, func(i int) (_, _ lang.Object) { return o.Field(fields[2*i]), o.Field(fields[2*i+1]) })
	}}
}

// withoutNulls is for a queue, in which a null is an element that is being taken.
func withoutNulls(queue lang.Collection) lang.Collection {
	return queue.Mapped(false, func(key, element lang.Object) (_, _ lang.Object) {
		element.Require(!element.Null())
		return key, element
	})
}

// hashTable also reads the bins that have become trees, since those keep their chains.
func hashTable(o lang.Object, size string) lang.Collection {
	chain := func(bin lang.Object) lang.Nodes { return bin.Chain("next") }
	return o.Field("table").Buckets().Chains(chain).Map(o.Count(size), "key", "value")
}

func concurrentSize(o lang.Object) int {
	size := o.Int("baseCount")
	for cell := range o.Field("counterCells").Buckets() {
		if !cell.Null() {
			size += cell.Int("value")
		}
	}
	o.Require(size >= 0 && size <= math.MaxInt32)
	return int(size)
}

func concurrentHashMap(o lang.Object) lang.Collection {
	const treeBin, reserved = -2, -3 // hashes of nodes that are no entries
	size := concurrentSize(o)
	o.Require(o.Field("nextTable").Null())
	return o.Field("table").Buckets().Chains(func(bin lang.Object) lang.Nodes {
		switch hash := bin.Int("hash"); hash {
		case treeBin:
			bin = bin.Field("first")
		case reserved: // computeIfAbsent is making the value
			bin = bin.Field("next")
		default:
			o.Require(hash >= 0)
		}
		return bin.Chain("next")
	}).Map(size, "key", "val")
}

func arrayDeque(o lang.Object) lang.Collection {
	elements, head, tail := o.Field("elements"), o.Count("head"), o.Count("tail")
	o.Require(elements.At(tail).Null()) // it is full only while it grows
	if tail < head {
		tail += elements.Len()
	}
	return withoutNulls(elements.Ring(head, max(tail-head, 0)))
}

// unsizedQueue reads a queue that keeps no count. A node may have been taken, or be that of a waiting consumer.
func unsizedQueue(o lang.Object) lang.Collection {
	nodes, count := o.Field("head").Chain("next").Where(func(node lang.Object) bool { return !isVacant(node) }).Counted(o)
	return nodes.List(count, "item")
}

// weakHashMap leaves out the entries whose keys were collected, which its size still counts.
func weakHashMap(o lang.Object, runtime Runtime) lang.Collection {
	entries, count := o.Field("table").Buckets().Chains(func(bin lang.Object) lang.Nodes { return bin.Chain("next") }).
		Where(func(entry lang.Object) bool { return !entry.Field("referent").Null() }).Counted(o)
	o.Require(count <= o.Count("size"))
	return entries.Collect(count, true, func(entry lang.Object) (key, value lang.Object) {
		return unmasked(o, entry.Field("referent"), runtime, "java.util.WeakHashMap"), entry.Field("value")
	})
}

// unmasked returns a key of a map in whose class a certain plain Object stands for null.
func unmasked(o, key lang.Object, runtime Runtime, class string) lang.Object {
	if key.Class().Definition == "java.lang.Object" && key.Same(static(o, runtime, class, "NULL_KEY")) {
		return o.With(model.Value{})
	}
	return key
}

// skipList reads the lowest level of a ConcurrentSkipListMap. Its first node and its markers have no key, and a removed entry has no value.
func skipList(o lang.Object) lang.Collection {
	first, value := o.Field("head"), "val"
	if !first.Null() { // as it is before the first use
		if first = first.Field("node"); !first.Has(value) { // before JDK 10
			value = "value"
		}
	}
	nodes, count := first.Chain("next").Where(func(node lang.Object) bool { return !node.Field("key").Null() && !node.Field(value).Null() }).Counted(o)
	return nodes.Map(count, "key", value)
}

// oneOrTwo reads a List12 or a Set12. An absent second element is null, or from JDK 15 a certain plain Object.
func oneOrTwo(o lang.Object, runtime Runtime) lang.Collection {
	first, second := o.Field("e0"), o.Field("e1")
	o.Require(!first.Null())
	if second.Null() || second.Class().Definition == "java.lang.Object" &&
		second.Same(static(o, runtime, "java.util.ImmutableCollections", "EMPTY")) {
		return lang.Of(first)
	}
	return lang.Of(first, second)
}

func setN(o lang.Object) lang.Collection {
	used := o.Field("elements").Buckets().Where(func(slot lang.Object) bool { return !slot.Null() })
	return used.Collect(o.Count("size"), false, func(slot lang.Object) (_, _ lang.Object) { return slot, slot })
}

// pairTable reads a table in which each key is followed by its value.
func pairTable(o lang.Object) lang.Collection {
	table := o.Field("table")
	var key lang.Object
	values := lang.Nodes(func(yield func(lang.Object) bool) {
		isKey := false
		for slot := range table.Buckets() {
			if isKey = !isKey; isKey {
				key = slot
			} else if !key.Null() && !yield(slot) {
				return
			}
		}
	})
	return values.Collect(o.Count("size"), true, func(value lang.Object) (_, _ lang.Object) { return key, value })
}
