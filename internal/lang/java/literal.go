package java

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// Literal spells a primitive value.
func Literal(v model.Value) string {
	switch v.Kind {
	case model.KindBool:
		return strconv.FormatBool(v.Bits != 0)
	case model.KindChar:
		return "'" + escape(rune(v.Bits), '\'') + "'"
	case model.KindFloat32, model.KindFloat64:
		return decimal(lang.Float(v))
	default:
		return strconv.FormatInt(int64(v.Bits), 10)
	}
}

// Primitive returns the value that bits hold for a type, which is given by the first letter of its descriptor.
func Primitive(letter byte, bits uint64) model.Value {
	switch letter {
	case 'Z':
		return model.Primitive(model.KindBool, 1, bits)
	case 'B':
		return model.Primitive(model.KindInt, 1, bits)
	case 'S':
		return model.Primitive(model.KindInt, 2, bits)
	case 'C':
		return model.Primitive(model.KindChar, 2, bits)
	case 'J':
		return model.Primitive(model.KindInt, 8, bits)
	case 'F':
		return model.Primitive(model.KindFloat32, 4, bits)
	case 'D':
		return model.Primitive(model.KindFloat64, 8, bits)
	default:
		return model.Primitive(model.KindInt, 4, bits)
	}
}

// decimal follows Double.toString.
func decimal(number float64, width int) string {
	switch size := math.Abs(number); {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(number, 'f', -1, width))
	default:
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(number, 'e', -1, width), "e")
		power, _ := strconv.Atoi(exponent)
		return withPoint(digits) + "E" + strconv.Itoa(power)
	}
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

// Quote spells a string.
func Quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		out.WriteString(escape(r, '"'))
	}
	return `"` + out.String() + `"`
}

func escape(r, quote rune) string {
	switch i := strings.IndexRune("\b\t\n\f\r\\", r); {
	case i >= 0:
		return `\` + string(`btnfr\`[i])
	case r == quote:
		return `\` + string(r)
	case unicode.IsPrint(r):
		return string(r)
	case r > math.MaxUint16:
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	default:
		return fmt.Sprintf(`\u%04x`, r)
	}
}

// SourceName spells a JVM's array class as Java does: "[[B" is "byte[][]".
func SourceName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := strings.Repeat("[]", len(class)-len(element))
	primitives := map[string]string{"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double"}
	switch {
	case dimensions != "" && primitives[element] != "":
		return primitives[element] + dimensions
	case dimensions != "" && strings.HasPrefix(element, "L") && strings.HasSuffix(element, ";"):
		return element[1:len(element)-1] + dimensions
	default:
		return class
	}
}

var hiddenClassAddress = regexp.MustCompile(`/(0x[0-9a-f]+|[0-9]+)\b`)

// WithoutAddress renames a hidden class, such as "Shop$$Lambda/0x1800", so that it is the same in another process.
func WithoutAddress(class string) string { return hiddenClassAddress.ReplaceAllString(class, "") }
