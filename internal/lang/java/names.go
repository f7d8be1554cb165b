package java

import (
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// DecodeText reads the class file's encoding (JVMS 4.4.7). It differs from UTF-8 in writing
// a zero as two bytes, and a supplementary character as two surrogates.
func DecodeText(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	units := make([]uint16, 0, len(data))
	for len(data) > 0 {
		unit, size := uint16(data[0]), 1
		switch {
		case unit < 0x80:
		case unit>>5 == 0b110 && len(data) >= 2:
			unit, size = unit&0x1f<<6|uint16(data[1]&0x3f), 2
		case unit>>4 == 0b1110 && len(data) >= 3:
			unit, size = unit<<12|uint16(data[1]&0x3f)<<6|uint16(data[2]&0x3f), 3
		default:
			unit = utf8.RuneError
		}
		units, data = append(units, unit), data[size:]
	}
	return string(utf16.Decode(units))
}

// hiddenSuffix matches the address that makes a hidden class's name unique.
var hiddenSuffix = regexp.MustCompile(`\+(0x[0-9a-f]{8,16};?)$`)

// ExternalName turns the name by which HotSpot knows a class into what Class.getName gives.
func ExternalName(internal string) string {
	name := strings.ReplaceAll(internal, "/", ".")
	if strings.Contains(name, "+0x") {
		return hiddenSuffix.ReplaceAllString(name, "/$1")
	}
	return name
}
