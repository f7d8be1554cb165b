package csharp

import "corewalk/internal/lang"

// Structures describes the collections of System.Collections.
var Structures = &lang.Structures{ByClass: structures(), Prefix: "System.", FieldKey: fieldKey, LooseNode: "System.Collections.Generic.LinkedListNode`1"}

func structures() map[string]*lang.Structure {
	// Any collection may have these views of itself, and a lock.
	links := func(names ...string) []string { return append(names, "keys", "values", "syncroot") }
	// The subclasses that synchronize or protect one of the old collections wrap another.
	list := &lang.Structure{ValueArray: "items", Wraps: "list", Links: links()}
	queue := &lang.Structure{ValueArray: "array", Wraps: "q", Links: links(), Index: lang.Ring("array", "head")}
	stack := &lang.Structure{ValueArray: "array", Wraps: "s", Links: links(), Index: func(o lang.Object, element int) int { return o.Count("size") - 1 - element }}
	sortedList := &lang.Structure{KeyArray: "keys", ValueArray: "values", Links: []string{"keylist", "valuelist", "syncroot"}}
	classes := map[string]*lang.Structure{}
	for name, structure := range map[string]*lang.Structure{
		"Generic.List`1":                    list,
		"Generic.Queue`1":                   queue,
		"Generic.Stack`1":                   stack,
		"Generic.LinkedList`1":              {Values: []string{"item"}, Links: links("head", "next")},
		"Generic.HashSet`1":                 {Key: "value", Links: links("buckets", "slots")},
		"Generic.Dictionary`2":              {Key: "key", Values: []string{"value"}, Links: links("buckets", "entries")},
		"Generic.SortedSet`1":               {Key: "item", Links: links("root", "left", "right")},
		"Generic.SortedDictionary`2":        {OnSet: true, Key: "item.key", Values: []string{"item.value"}, Links: links("set", "root", "left", "right", "comparer")},
		"Generic.SortedList`2":              sortedList,
		"Concurrent.ConcurrentDictionary`2": {Key: "key", Values: []string{"value"}, Links: links("tables", "buckets", "next", "locks", "countperlock")},
		"Concurrent.ConcurrentStack`1":      {Values: []string{"value"}, Links: links("head", "next")},
		"Concurrent.ConcurrentQueue`1":      {ValueArray: "slots", Pieces: queuePieces, Slot: "Item", Links: links("head", "tail", "nextsegment", "crosssegmentlock")},
		"Concurrent.ConcurrentBag`1":        {ValueArray: "array", Pieces: bagPieces, Links: links("workstealingqueues", "nextqueue")},
		// The thread that has added to a bag holds its queue too, so that the bag does not retain that.
		"Concurrent.ConcurrentBag`1+WorkStealingQueue": {ValueArray: "array", Pieces: bagQueuePieces},
		"ObjectModel.ReadOnlyCollection`1":             {Wraps: "list", Links: links()},
		"ObjectModel.Collection`1":                     {Wraps: "items", Links: links()},

		"ArrayList":  list,
		"Hashtable":  {Key: "key", Values: []string{"val"}, Wraps: "table", Links: links("buckets")},
		"Queue":      queue,
		"Stack":      stack,
		"SortedList": sortedList,
	} {
		classes["System.Collections."+name] = structure
	}
	return classes
}
