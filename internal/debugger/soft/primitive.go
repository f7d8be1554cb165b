package soft

import (
	"fmt"
	"go/constant"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
)

func scalar(text string, c constant.Value) debugger.Value {
	value := shown(text)
	value.Scalar = debugger.Known(c)
	return value
}

func unsigned(n uint64) debugger.Value {
	return scalar(strconv.FormatUint(n, 10), constant.MakeUint64(n))
}

func primitive(raw sdb.Value) debugger.Value {
	switch bits := raw.Bits; raw.Kind {
	case cil.KindBool:
		return scalar(strconv.FormatBool(bits != 0), constant.MakeBool(bits != 0))
	case cil.KindChar:
		return scalar(quote([]uint16{uint16(bits)}, '\''), constant.MakeUint64(uint64(uint16(bits))))
	case cil.KindU1:
		return unsigned(uint64(uint8(bits)))
	case cil.KindU2:
		return unsigned(uint64(uint16(bits)))
	case cil.KindU4:
		return unsigned(uint64(uint32(bits)))
	case cil.KindU8:
		return unsigned(uint64(bits))
	case cil.KindR4:
		return float(float64(math.Float32frombits(uint32(bits))), 32)
	case cil.KindR8:
		return float(math.Float64frombits(uint64(bits)), 64)
	case cil.KindPointer:
		return scalar(fmt.Sprintf("%#x", uint64(bits)), constant.MakeUint64(uint64(bits)))
	default:
		return scalar(strconv.FormatInt(bits, 10), constant.MakeInt64(bits))
	}
}

func float(f float64, bits int) debugger.Value {
	format := byte('g')
	if size := math.Abs(f); size >= 1 && size < 1e15 {
		format = 'f'
	}
	text := strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(strconv.FormatFloat(f, format, -1, bits))
	return scalar(text, debugger.Float(f, bits))
}

// decimal shows a 96-bit integer, with the sign and the power of ten that its flags hold.
func decimal(flags, hi, mid, lo int64) debugger.Value {
	number := new(big.Int)
	for _, part := range []int64{hi, mid, lo} {
		number.Lsh(number, 32).Or(number, big.NewInt(int64(uint32(part))))
	}
	if int32(flags) < 0 {
		number.Neg(number)
	}
	scale := flags >> 16 & 0xff
	exact := new(big.Rat).SetFrac(number, new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil))
	return scalar(exact.FloatString(int(scale)), constant.Make(exact))
}

// dateTime shows a count of 100 ns since the year 1, whose two top bits say whether it is UTC or local.
func dateTime(data uint64) debugger.Value {
	const ticksPerSecond, secondsBefore1970 = 10_000_000, 62_135_596_800
	ticks := int64(data << 2 >> 2)
	moment := time.Unix(ticks/ticksPerSecond-secondsBefore1970, ticks%ticksPerSecond*100).UTC()
	return scalar(moment.Format("2006-01-02 15:04:05.9999999")+[...]string{"", " UTC", " local", " local"}[data>>62], constant.MakeInt64(ticks))
}

// quote writes UTF-16 as a C# literal. Half of a surrogate pair stays visible as an escape.
func quote(units []uint16, mark rune) string {
	var text strings.Builder
	text.WriteRune(mark)
	for i := 0; i < len(units); i++ {
		char := rune(units[i])
		if i+1 < len(units) && utf16.DecodeRune(char, rune(units[i+1])) != unicode.ReplacementChar {
			i++
			char = utf16.DecodeRune(char, rune(units[i]))
		}
		switch short := strings.IndexRune("\x00\t\n\r", char); {
		case char == mark || char == '\\':
			text.WriteString(`\` + string(char))
		case short >= 0:
			text.WriteString(`\` + "0tnr"[short:short+1])
		case char <= 0xffff && !unicode.IsGraphic(char):
			fmt.Fprintf(&text, `\u%04x`, char)
		default:
			text.WriteRune(char)
		}
	}
	text.WriteRune(mark)
	return text.String()
}
