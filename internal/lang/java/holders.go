package java

import (
	"go/constant"
	"strconv"

	"corewalk/internal/lang"
)

// holders describes the classes that only hold a number or a text.
func holders() map[string]lang.Class {
	counter := lang.Class{
		Spell:  func(o lang.Object) string { return strconv.FormatInt(o.Int("value"), 10) },
		Number: func(o lang.Object) constant.Value { return constant.MakeInt64(o.Int("value")) },
	}
	return map[string]lang.Class{
		"java.util.concurrent.atomic.AtomicInteger": counter,
		"java.util.concurrent.atomic.AtomicLong":    counter,
		"java.util.concurrent.atomic.AtomicBoolean": {
			Spell:  func(o lang.Object) string { return strconv.FormatBool(o.Int("value") != 0) },
			Number: func(o lang.Object) constant.Value { return constant.MakeBool(o.Int("value") != 0) },
		},
		"org.apache.tomcat.util.buf.MessageBytes": {Text: messageText},
	}
}

// messageText reads a part of a request, which Tomcat keeps in its input buffer until a string is asked for. Bytes count as Latin-1.
func messageText(o lang.Object, limit int) (units []uint16, length int) {
	const unset, inString, inBytes, inChars = 0, 1, 2, 3
	kind, chunk := o.Int("type"), o.Field("charC")
	switch kind {
	case unset:
		return nil, 0
	case inString:
		return stringText(o.Field("strValue"), limit)
	case inBytes:
		chunk = o.Field("byteC")
	default:
		o.Require(kind == inChars)
	}
	start := chunk.Count("start")
	if length = chunk.Count("end") - start; length == 0 {
		return nil, 0
	}
	for _, unit := range chunk.Field("buff").Elements(start, min(length, limit)) {
		if kind == inBytes {
			unit.Bits &= 0xff
		}
		units = append(units, uint16(unit.Bits))
	}
	return units, length
}
