package csharp

import (
	"slices"

	"corewalk/internal/lang"
)

// storage describes the builders and collections that can hold more than they do.
func storage() map[string]lang.Storage {
	// Each chunk of a builder counts the text before it too, so that only the sole chunk of a short one looks unused.
	builder := lang.InArrays(nil, "chunkchars")
	builder.Runs, builder.Used = builderRuns, func(o lang.Object) int { return o.Count("chunkoffset") + o.Count("chunklength") }
	classes := map[string]lang.Storage{"System.Text.StringBuilder": builder}
	for name, class := range map[string]lang.Storage{
		"Generic.List`1":       lang.InArrays(nil, "items"),
		"Generic.Queue`1":      lang.InArrays(nil, "array"),
		"Generic.Stack`1":      lang.InArrays(nil, "array"),
		"Generic.LinkedList`1": lang.InArrays(nil),
		"Generic.HashSet`1":    lang.InArrays(tableSize, "buckets", "slots"),
		"Generic.Dictionary`2": lang.InArrays(tableSize, "buckets", "entries"),
		"Generic.SortedSet`1":  lang.InArrays(nil),
		"Generic.SortedList`2": lang.InArrays(nil, "keys", "values"),
		"Concurrent.ConcurrentDictionary`2": {Fit: tableSize, Arrays: func(o lang.Object) []lang.Object {
			return []lang.Object{o.Field("tables").Field("buckets")}
		}},
		"ArrayList": lang.InArrays(nil, "items"),
		"Hashtable": lang.InArrays(func(items int) int { return tableSize(items * 100 / 72) }, "buckets"), // by its default load factor
		"Queue":     lang.InArrays(nil, "array"),
		"Stack":     lang.InArrays(nil, "array"),

		"Generic.SortedDictionary`2":       {Wraps: true},
		"ObjectModel.ReadOnlyCollection`1": {Wraps: true},
		"ObjectModel.Collection`1":         {Wraps: true},
	} {
		classes["System.Collections."+name] = class
	}
	return classes
}

// tableSize allows for the prime that the library takes from a list, in which each is about a fifth above the last.
func tableSize(items int) int {
	const smallest = 3
	return max(items+items/5, smallest)
}

func builderRuns(o lang.Object) (runs []lang.Run) {
	end := o.Count("chunkoffset") + o.Count("chunklength")
	for chunk := range o.Chain("chunkprevious") {
		chars, start, used := chunk.Field("chunkchars"), chunk.Count("chunkoffset"), chunk.Count("chunklength")
		o.Require(start+used == end && used <= chars.Len())
		runs, end = append(runs, lang.Run{Array: chars.Ref, Wide: true, Len: used}), start
	}
	o.Require(end == 0)
	slices.Reverse(runs)
	return runs
}
