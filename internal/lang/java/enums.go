package java

import (
	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// enumMap reads an array that has a value at the ordinal of each key. An object of an anonymous class stands for a null value.
func enumMap(o lang.Object) lang.Collection {
	keys, array := o.Field("keyUniverse"), o.Field("vals")
	values := array.Elements(0, min(array.Len(), mostConstants))
	var ordinals []int
	for ordinal, value := range values {
		if !o.With(value).Null() {
			ordinals = append(ordinals, ordinal)
		}
	}
	o.Require(len(ordinals) == o.Count("size"))
	return lang.Pairs(len(ordinals), func(i int) (key, value lang.Object) {
		if value = o.With(values[ordinals[i]]); value.Class().Definition == "java.util.EnumMap$1" {
			value = o.With(model.Value{})
		}
		return keys.At(ordinals[i]), value
	})
}

// mostConstants is the most fields that a class file can declare.
const mostConstants = 1 << 16

// enumSet reads a word, or an array of words, with a bit for each ordinal.
func enumSet(o lang.Object) lang.Collection {
	const wordBits = 64
	universe, elements := o.Field("universe"), o.Field("elements")
	words := []model.Value{elements.Value}
	if elements.Kind == model.KindObject {
		words = elements.Elements(0, min(elements.Len(), mostConstants/wordBits))
	}
	var ordinals []int
	for i, word := range words {
		for bit := range wordBits {
			if word.Bits>>bit&1 != 0 {
				ordinals = append(ordinals, i*wordBits+bit)
			}
		}
	}
	return lang.Indexed(len(ordinals), func(i int) lang.Object { return universe.At(ordinals[i]) })
}
