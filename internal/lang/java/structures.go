package java

import "corewalk/internal/lang"

// Structures describes the collections of java.util.
var Structures = &lang.Structures{ByClass: structures(), Prefix: "java."}

func structures() map[string]*lang.Structure {
	// Any collection may have these views of itself, locks and counters.
	links := func(names ...string) []string {
		return append(names, "keySet", "values", "entrySet", "navigableKeySet", "descendingMap",
			"lock", "putLock", "takeLock", "sync", "notEmpty", "notFull", "available", "count", "counterCells", "adder", "cells")
	}
	wraps := func(field string) *lang.Structure { return &lang.Structure{Wraps: field, Links: links()} }
	keysOf := func(field string) *lang.Structure { return &lang.Structure{Wraps: field, OfKeys: true, Links: links()} }
	array := func(field string) *lang.Structure { return &lang.Structure{ValueArray: field, Links: links()} }
	ring := func(field, first string) *lang.Structure {
		return &lang.Structure{ValueArray: field, Links: links(), Index: lang.Ring(field, first)}
	}
	entries := func(key, value string, more ...string) *lang.Structure {
		return &lang.Structure{Key: key, Values: []string{value}, Links: links(more...)}
	}
	inFields := func(fields ...string) *lang.Structure { return &lang.Structure{Values: fields} }
	chain := &lang.Structure{Values: []string{"item"}, Links: links("first", "next")}
	queue := &lang.Structure{Values: []string{"item"}, Links: links("head", "next"), Vacant: isVacant}
	hashtable := entries("key", "value", "table", "next")
	hashtable.Wraps = "map" // of Properties, from JDK 9

	classes := map[string]*lang.Structure{"java.lang.ThreadLocal$ThreadLocalMap": entries("referent", "value", "table")}
	for name, structure := range map[string]*lang.Structure{
		"ArrayList":        array("elementData"),
		"Vector":           array("elementData"),
		"Arrays$ArrayList": array("a"),
		"LinkedList":       chain,
		"ArrayDeque":       ring("elements", "head"),
		"PriorityQueue":    array("queue"),

		"HashMap":         entries("key", "value", "table", "next", "left", "right", "head", "header", "before", "after"),
		"Hashtable":       hashtable,
		"TreeMap":         entries("key", "value", "root", "left", "right"),
		"WeakHashMap":     entries("referent", "value", "table", "next", "queue"),
		"IdentityHashMap": {PairArray: "table", Links: links()},
		"EnumMap":         {KeyArray: "keyUniverse", ValueArray: "vals", Links: links()},
		"HashSet":         keysOf("map"),
		"TreeSet":         keysOf("m"),

		"Collections$UnmodifiableCollection": wraps("c"),
		"Collections$SynchronizedCollection": wraps("c"),
		"Collections$CheckedCollection":      wraps("c"),
		"Collections$UnmodifiableMap":        wraps("m"),
		"Collections$SynchronizedMap":        wraps("m"),
		"Collections$CheckedMap":             wraps("m"),
		"Collections$SetFromMap":             keysOf("m"),
		"Collections$SingletonList":          inFields("element"),
		"Collections$SingletonSet":           inFields("element"),
		"Collections$SingletonMap":           entries("k", "v"),

		"ImmutableCollections$List12": inFields("e0", "e1"),
		"ImmutableCollections$Set12":  inFields("e0", "e1"),
		"ImmutableCollections$ListN":  array("elements"),
		"ImmutableCollections$SetN":   {KeyArray: "elements"},
		"ImmutableCollections$Map1":   entries("k0", "v0"),
		"ImmutableCollections$MapN":   {PairArray: "table", Links: links()},
		"ImmutableCollections$List1":  inFields("e0"),
		"ImmutableCollections$List2":  inFields("e0", "e1"),
		"ImmutableCollections$Set1":   inFields("e0"),
		"ImmutableCollections$Set2":   inFields("e0", "e1"),

		// JDK 7 has segments, and calls a node's val its value.
		"concurrent.ConcurrentHashMap": {Key: "key", Values: []string{"val", "value"}, Links: links("table", "nextTable", "next", "first", "segments")},
		"concurrent.ConcurrentSkipListMap": {
			Key: "key", Values: []string{"val", "value"}, Links: links("head", "node", "next", "down", "right"),
		},
		"concurrent.ConcurrentHashMap$KeySetView":                 keysOf("map"),
		"concurrent.ConcurrentSkipListSet":                        keysOf("m"),
		"concurrent.CopyOnWriteArrayList":                         array("array"),
		"concurrent.CopyOnWriteArraySet":                          wraps("al"),
		"concurrent.ArrayBlockingQueue":                           ring("items", "takeIndex"),
		"concurrent.LinkedBlockingQueue":                          queue,
		"concurrent.LinkedBlockingDeque":                          chain,
		"concurrent.ConcurrentLinkedQueue":                        queue,
		"concurrent.ConcurrentLinkedDeque":                        queue,
		"concurrent.LinkedTransferQueue":                          queue,
		"concurrent.PriorityBlockingQueue":                        array("queue"),
		"concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue": array("queue"),
		"concurrent.DelayQueue":                                   wraps("q"),
	} {
		classes["java.util."+name] = structure
	}
	return classes
}

// isVacant tells the nodes of a queue that were taken, or are those of waiting consumers.
func isVacant(node lang.Object) bool {
	item := node.Field("item")
	return item.Null() || item.Same(node) || node.Has("isData") && node.Int("isData") == 0
}
