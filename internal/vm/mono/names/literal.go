package names

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
)

// Literal spells a primitive value as C# does. Its bits are zero-extended.
func Literal(kind cil.Kind, bits uint64) string {
	switch kind {
	case cil.KindBool:
		return strconv.FormatBool(bits != 0)
	case cil.KindChar:
		if utf16.IsSurrogate(rune(bits)) {
			return fmt.Sprintf(`'\u%04x'`, bits)
		}
		return strconv.QuoteRune(rune(bits))
	case cil.KindI1:
		return strconv.Itoa(int(int8(bits)))
	case cil.KindI2:
		return strconv.Itoa(int(int16(bits)))
	case cil.KindI4:
		return strconv.Itoa(int(int32(bits)))
	case cil.KindI8:
		return strconv.FormatInt(int64(bits), 10)
	case cil.KindR4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case cil.KindR8:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	case cil.KindI, cil.KindU, cil.KindPointer:
		return mem.Addr(bits).String()
	default:
		return strconv.FormatUint(bits, 10)
	}
}
