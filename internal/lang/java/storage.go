package java

import (
	"math/bits"

	"corewalk/internal/lang"
)

// storage describes the strings, builders and collections that can hold more than they do.
func storage() map[string]lang.Storage {
	hashed, wraps := lang.InArrays(tableSize, "table"), lang.Storage{Wraps: true}
	// These two tell their sizes without a walk, and the second also while it grows.
	weak, concurrent := hashed, hashed
	weak.Used = func(o lang.Object) int { return o.Count("size") }
	concurrent.Used = concurrentSize
	builder := lang.InArrays(nil, "value")
	builder.Runs, builder.Used = textRuns, func(o lang.Object) int {
		if o.Has("coder") && o.Int("coder") != 0 {
			return 2 * o.Count("count")
		}
		return o.Count("count")
	}
	classes := map[string]lang.Storage{"java.lang.String": {Runs: textRuns}, "java.lang.AbstractStringBuilder": builder}
	for name, class := range map[string]lang.Storage{
		"ArrayList":     lang.InArrays(nil, "elementData"),
		"Vector":        lang.InArrays(nil, "elementData"),
		"ArrayDeque":    lang.InArrays(func(items int) int { return items + 1 }, "elements"),
		"PriorityQueue": lang.InArrays(nil, "queue"),
		"LinkedList":    lang.InArrays(nil),
		"TreeMap":       lang.InArrays(nil),
		"HashMap":       hashed,
		"LinkedHashMap": hashed,
		"WeakHashMap":   weak,
		"Hashtable":     lang.InArrays(withLoadFactor, "table"),

		"concurrent.ConcurrentHashMap":     concurrent,
		"concurrent.CopyOnWriteArrayList":  lang.InArrays(nil, "array"),
		"concurrent.ArrayBlockingQueue":    lang.InArrays(nil, "items"),
		"concurrent.PriorityBlockingQueue": lang.InArrays(nil, "queue"),

		"HashSet":                                 wraps,
		"TreeSet":                                 wraps,
		"Collections$UnmodifiableCollection":      wraps,
		"Collections$SynchronizedCollection":      wraps,
		"Collections$UnmodifiableMap":             wraps,
		"Collections$SynchronizedMap":             wraps,
		"Collections$SetFromMap":                  wraps,
		"concurrent.ConcurrentHashMap$KeySetView": wraps,
		"concurrent.CopyOnWriteArraySet":          wraps,
	} {
		classes["java.util."+name] = class
	}
	return classes
}

// withLoadFactor gives the buckets that are filled to three quarters, as is the default.
func withLoadFactor(items int) int { return (4*items + 2) / 3 }

// tableSize rounds that up to a power of two.
func tableSize(items int) int { return 1 << bits.Len(uint(max(withLoadFactor(items), 1)-1)) }

// textRuns reads a builder, or a string of any release. Android's count also holds a flag, and its array is just the text.
func textRuns(o lang.Object) []lang.Run {
	array := o.Field("value")
	run := lang.Run{Array: array.Ref, Wide: array.Class().Element == "char", Len: array.Len()}
	if o.Has("coder") && o.Int("coder") != 0 {
		run.Wide, run.Len = true, run.Len/2
	}
	capacity := run.Len
	switch {
	case o.Has("offset"):
		run.Start, run.Len = o.Count("offset"), o.Count("count")
	case o.Class().Definition != "java.lang.String":
		run.Len = o.Count("count")
	}
	o.Require(run.Start+run.Len <= capacity)
	return []lang.Run{run}
}
