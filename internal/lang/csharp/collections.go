package csharp

import "corewalk/internal/lang"

// collections describes those of System.Collections.
func collections() map[string]lang.Class {
	items := func(read func(lang.Object) lang.Collection) lang.Class { return lang.Class{Items: read} }
	queue := items(func(o lang.Object) lang.Collection { return o.Field("array").Ring(o.Count("head"), o.Count("size")) })
	classes := map[string]lang.Class{}
	for name, class := range map[string]lang.Class{
		"Generic.List`1":  lang.ArrayList("items", "size"),
		"Generic.Queue`1": queue,
		"Generic.Stack`1": items(stack),
		"Generic.LinkedList`1": items(func(o lang.Object) lang.Collection {
			return o.Field("head").Circle("next").List(o.Count("count"), "item")
		}),
		"Generic.HashSet`1": items(func(o lang.Object) lang.Collection {
			return usedSlots(o.Field("slots"), o.Count("lastindex")).List(o.Count("count"), "value")
		}),
		"Generic.Dictionary`2": items(func(o lang.Object) lang.Collection {
			filled, free := o.Count("count"), o.Count("freecount")
			o.Require(free <= filled)
			return usedSlots(o.Field("entries"), filled).Map(filled-free, "key", "value")
		}),
		"Generic.SortedSet`1": items(func(o lang.Object) lang.Collection {
			return o.Field("root").InOrder("left", "right").List(o.Count("count"), "item")
		}),
		"Generic.SortedDictionary`2": items(func(o lang.Object) lang.Collection {
			return o.Field("set").Collection().Mapped(true, func(_, pair lang.Object) (_, _ lang.Object) { return pair.Field("key"), pair.Field("value") })
		}),
		"Generic.SortedList`2": items(func(o lang.Object) lang.Collection {
			keys, values := o.Field("keys"), o.Field("values")
			return lang.Pairs(o.Count("size"), func(i int) (_, _ lang.Object) { return keys.At(i), values.At(i) })
		}),
		"Concurrent.ConcurrentDictionary`2":            items(concurrentDictionary),
		"Concurrent.ConcurrentQueue`1":                 items(concurrentQueue),
		"Concurrent.ConcurrentStack`1":                 items(concurrentStack),
		"Concurrent.ConcurrentBag`1":                   inPieces(bagPieces),
		"Concurrent.ConcurrentBag`1+WorkStealingQueue": inPieces(bagQueuePieces),
		"ObjectModel.ReadOnlyCollection`1":             lang.Wrapper("list"),
		"ObjectModel.Collection`1":                     lang.Wrapper("items"),

		"ArrayList": lang.ArrayList("items", "size"),
		"Hashtable": items(hashtable),
		"Queue":     queue,
		"Stack":     items(stack),

		// These subclasses don't keep their items in the fields that they inherit.
		"ArrayList+SyncArrayList":        lang.Wrapper("list"),
		"ArrayList+ReadOnlyArrayList":    lang.Wrapper("list"),
		"ArrayList+FixedSizeArrayList":   lang.Wrapper("list"),
		"ArrayList+IListWrapper":         lang.Wrapper("list"),
		"ArrayList+Range":                {},
		"Hashtable+SyncHashtable":        lang.Wrapper("table"),
		"Queue+SynchronizedQueue":        lang.Wrapper("q"),
		"Stack+SyncStack":                lang.Wrapper("s"),
		"Generic.SortedSet`1+TreeSubSet": {},
	} {
		classes["System.Collections."+name] = class
	}
	return classes
}

// stack lists the top first, as its enumerator does.
func stack(o lang.Object) lang.Collection {
	array, size := o.Field("array"), o.Count("size")
	o.Require(size <= array.Len())
	return lang.Indexed(size, func(i int) lang.Object { return array.At(size - 1 - i) })
}

// usedSlots skips those whose items were removed, which have a negative hash code.
func usedSlots(slots lang.Object, filled int) lang.Nodes {
	return slots.Slots(filled).Where(func(slot lang.Object) bool { return slot.Int("hashcode") >= 0 })
}

func hashtable(o lang.Object) lang.Collection {
	o.Require(o.Int("iswriterinprogress") == 0)
	buckets := o.Field("buckets")
	return buckets.Buckets().Where(func(bucket lang.Object) bool {
		key := bucket.Field("key")
		return !key.Null() && !key.Same(buckets) // the table itself marks a removed key
	}).Map(o.Count("count"), "key", "val")
}

func concurrentDictionary(o lang.Object) lang.Collection {
	tables, size := o.Field("tables"), 0
	for count := range tables.Field("countperlock").Buckets() {
		size += int(int32(count.Bits))
	}
	o.Require(size >= 0)
	chain := func(bucket lang.Object) lang.Nodes { return bucket.Chain("next") }
	return tables.Field("buckets").Buckets().Chains(chain).Map(size, "key", "value")
}
