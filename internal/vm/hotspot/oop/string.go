package oop

import "unicode/utf16"

// Text reads a String or a char[]: at most limit UTF-16 units, and whether it has more.
func (i Instance) Text(limit int) (text string, cut bool) {
	array, wide := i, true
	if !i.Is("[C") {
		// From JDK 9 a String holds bytes: Latin-1 if its coder is zero, else UTF-16.
		array = i.As("java.lang.String").Ref("value")
		wide = !i.Has("coder") || i.Int("coder") != 0
	}
	length := array.Length()
	if !array.check() {
		return "", false
	}
	if length *= int(array.Class.Shape.ElementSize()); wide {
		length /= 2
	}
	return string(utf16.Decode(i.r.Units(array.Element(0), wide, min(length, limit)))), length > limit
}
