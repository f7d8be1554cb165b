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
	return array.Characters(wide, limit)
}

// Characters reads the array in which a String keeps its text: UTF-16 if it is wide, and else Latin-1.
func (i Instance) Characters(wide bool, limit int) (text string, cut bool) {
	length := i.Length()
	if !i.check() {
		return "", false
	}
	unitSize := 1
	if wide {
		unitSize = 2
	}
	length = length * int(i.Class.Shape.ElementSize()) / unitSize
	data := i.r.Bytes(i.Element(0), min(length, limit)*unitSize)
	units := make([]uint16, len(data)/unitSize)
	for n := range units {
		if wide {
			units[n] = i.objects.Memory.Order.Uint16(data[2*n:])
		} else {
			units[n] = uint16(data[n])
		}
	}
	return string(utf16.Decode(units)), length > limit
}
