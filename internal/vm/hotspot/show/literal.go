// Package show turns HotSpot's values into the variables of a report, spelled as Java spells them.
package show

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// literal spells a primitive value, whose type is the first letter of its descriptor.
func literal(primitive byte, bits uint64) string {
	switch primitive {
	case 'Z':
		return strconv.FormatBool(uint8(bits) != 0)
	case 'B':
		return strconv.Itoa(int(int8(bits)))
	case 'S':
		return strconv.Itoa(int(int16(bits)))
	case 'C':
		return "'" + escape(rune(uint16(bits)), '\'') + "'"
	case 'J':
		return strconv.FormatInt(int64(bits), 10)
	case 'F':
		return decimal(float64(math.Float32frombits(uint32(bits))), 32)
	case 'D':
		return decimal(math.Float64frombits(bits), 64)
	default:
		return strconv.Itoa(int(int32(bits)))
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

// quoted spells a string. An ellipsis after the quote says that it goes on.
func quoted(text string, cut bool) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		out.WriteString(escape(r, '"'))
	}
	out.WriteByte('"')
	if cut {
		out.WriteString("…")
	}
	return out.String()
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
