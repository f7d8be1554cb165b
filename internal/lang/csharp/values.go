package csharp

import (
	"fmt"
	"go/constant"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"corewalk/internal/cil"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Language describes C# and its class library. The runtime's trace decodes its record of an exception's frames.
func Language(trace func(exception lang.Object) ([]model.ExceptionFrame, error)) *lang.Language {
	value := func(spell func(lang.Object) string, number func(lang.Object) constant.Value) lang.Class {
		return lang.Class{Spell: spell, Number: number, Label: lang.LabelNone}
	}
	classes := map[string]lang.Class{
		"System.String":             {Text: stringText, Label: lang.LabelNone, Leaf: true},
		"System.Text.StringBuilder": {Text: builderText},
		"System.Nullable`1":         {Content: nullable},
		"System.Decimal":            value(decimal, func(o lang.Object) constant.Value { return lang.Decimal(o, decimal(o)) }),
		"System.DateTime":           value(dateTime, func(o lang.Object) constant.Value { return constant.MakeInt64(ticksOf(o)) }),
		"System.TimeSpan":           value(timeSpan, func(o lang.Object) constant.Value { return constant.MakeInt64(o.Int("ticks")) }),
		"System.DateTimeOffset":     value(dateTimeOffset, nil),
		"System.Guid":               value(guid, nil),
		"System.Numerics.BigInteger": value(
			func(o lang.Object) string { return bigInteger(o).String() },
			func(o lang.Object) constant.Value { return constant.Make(bigInteger(o)) }),
		"System.Exception": {Keep: []string{"hresult", "data"}, Thrown: func(o lang.Object) lang.Thrown {
			return lang.Thrown{
				Message: o.Field("message"),
				Cause:   func() model.Value { return o.Field("innerexception").Value },
				Frames: func() ([]model.ExceptionFrame, error) {
					frames, err := trace(o)
					return append(writtenTrace(o), frames...), err
				},
			}
		}},
	}
	maps.Copy(classes, collections())
	return &lang.Language{
		Literal: literal, Quote: strconv.Quote, Classes: classes, Storage: storage(), NativeMemory: nativeMemory(), FieldKey: fieldKey, Hoisted: HoistedVariable,
		Primitives: []string{"bool", "char", "sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"},
		At:         " ", Assign: " = ", SizeFormat: "(Count = %d)", EntryFormat: "[%s] = %s",
		Threads: map[string]func(lang.Object) int64{
			"System.Threading.Thread":         func(o lang.Object) int64 { return o.Field("internalthread").Int("managedid") },
			"System.Threading.InternalThread": func(o lang.Object) int64 { return o.Int("managedid") },
		},
	}
}

// writtenTrace returns the lines that an exception has brought from another domain or process, where it was thrown first.
func writtenTrace(o lang.Object) (lines []model.ExceptionFrame) {
	const longest = 1 << 20
	for _, field := range []string{"remotestacktracestring", "stacktracestring"} {
		text, length := o.Field(field).Text(longest)
		if length > longest {
			text += "…"
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, model.ExceptionFrame{Text: line})
			}
		}
	}
	return lines
}

// fieldKey makes one name of such as m_dateTime, _dateTime and date_time.
func fieldKey(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "m_"), "_", ""))
}

// Primitive returns the value that bits hold for an element type. A type that has no fixed size is taken for a pointer.
func Primitive(kind cil.Kind, bits uint64) model.Value {
	size := mem.Offset(kind.Size())
	switch kind {
	case cil.KindBool:
		return model.Primitive(model.KindBool, size, bits)
	case cil.KindChar:
		return model.Primitive(model.KindChar, size, bits)
	case cil.KindI1, cil.KindI2, cil.KindI4, cil.KindI8:
		return model.Primitive(model.KindInt, size, bits)
	case cil.KindU1, cil.KindU2, cil.KindU4, cil.KindU8:
		return model.Primitive(model.KindUint, size, bits)
	case cil.KindR4:
		return model.Primitive(model.KindFloat32, size, bits)
	case cil.KindR8:
		return model.Primitive(model.KindFloat64, size, bits)
	default:
		return model.Value{Kind: model.KindPointer, Bits: bits}
	}
}

func literal(v model.Value) string {
	if enum := v.Type; enum != nil {
		v.Type = nil
		return enumValue(enum.Constants, v)
	}
	switch v.Kind {
	case model.KindBool:
		return strconv.FormatBool(v.Bits != 0)
	case model.KindChar:
		if utf16.IsSurrogate(rune(v.Bits)) {
			return fmt.Sprintf(`'\u%04x'`, v.Bits)
		}
		return strconv.QuoteRune(rune(v.Bits))
	case model.KindInt:
		return strconv.FormatInt(int64(v.Bits), 10)
	case model.KindFloat32, model.KindFloat64:
		f, width := lang.Float(v)
		return strconv.FormatFloat(f, 'g', -1, width)
	case model.KindPointer:
		return mem.Addr(v.Bits).String()
	default:
		return strconv.FormatUint(v.Bits, 10)
	}
}

// enumValue spells the name of a constant, or else the number, with the flags that add up to it.
func enumValue(constants []model.Constant, v model.Value) string {
	if i := slices.IndexFunc(constants, func(c model.Constant) bool { return c.Bits == v.Bits }); i >= 0 {
		return constants[i].Name
	}
	var flags []string
	var covered uint64
	for _, c := range constants {
		// The top bit of a signed number is extended.
		single := c.Bits&(c.Bits-1) == 0 || v.Kind == model.KindInt && slices.Contains([]uint64{1 << 7, 1 << 15, 1 << 31}, -c.Bits)
		if single && c.Bits&^v.Bits == 0 && c.Bits&^covered != 0 {
			flags, covered = append(flags, c.Name), covered|c.Bits
		}
	}
	if covered != v.Bits || len(flags) == 0 || countsUp(constants) {
		return literal(v)
	}
	return literal(v) + " (" + strings.Join(flags, " | ") + ")"
}

// countsUp reports whether an enum's constants are numbered one after the other, past what two flags make.
func countsUp(constants []model.Constant) bool {
	for i, c := range constants {
		if c.Bits != constants[0].Bits+uint64(i) {
			return false
		}
	}
	return len(constants) > 3
}

func stringText(o lang.Object, limit int) ([]uint16, int) {
	length := o.Len()
	return o.Chars(true, min(length, limit)), length
}

// builderText reads a StringBuilder, which is the last of a chain of chunks.
func builderText(o lang.Object, limit int) (units []uint16, length int) {
	for _, run := range builderRuns(o) {
		units = append(units, o.With(model.Reference(run.Array)).Chars(true, min(run.Len, max(limit-length, 0)))...)
		length += run.Len
	}
	return units, length
}

func nullable(o lang.Object) model.Value {
	if o.Int("hasvalue") == 0 {
		return model.Value{}
	}
	return o.Field("value").Value
}

// decimal spells a 96-bit integer, with the sign and the power of ten that its flags hold.
func decimal(o lang.Object) string {
	const largestScale = 28
	number, flags := new(big.Int), o.Int("flags")
	for _, part := range []string{"hi", "mid", "lo"} {
		number.Lsh(number, 32).Or(number, big.NewInt(int64(uint32(o.Int(part)))))
	}
	if int32(flags) < 0 {
		number.Neg(number)
	}
	scale := flags >> 16 & 0xff
	o.Require(scale <= largestScale && flags&0x7f00ffff == 0)
	return lang.Scaled(number, scale)
}

// bigInteger reads one that is all in its sign, unless it has bits.
func bigInteger(o lang.Object) *big.Int {
	number := big.NewInt(o.Int("sign"))
	if words := o.Field("bits"); !words.Null() {
		number.Mul(number, lang.Magnitude(words, true))
	}
	return number
}

// A tick is 100 ns.
const (
	ticksPerSecond = 10_000_000
	dateLayout     = "2006-01-02 15:04:05.9999999"
)

// ticksOf returns those of a DateTime since the year 1. The two bits above them say whether it is UTC or local.
func ticksOf(o lang.Object) int64 {
	const endOfYear9999 = 3_155_378_976_000_000_000
	ticks := o.Int("datedata") & (1<<62 - 1)
	o.Require(ticks < endOfYear9999)
	return ticks
}

func timeOf(o lang.Object) time.Time {
	const secondsBefore1970 = 62_135_596_800
	ticks := ticksOf(o)
	return time.Unix(ticks/ticksPerSecond-secondsBefore1970, ticks%ticksPerSecond*100).UTC()
}

func dateTime(o lang.Object) string {
	return timeOf(o).Format(dateLayout) + [...]string{"", " UTC", " local", " local"}[uint64(o.Int("datedata"))>>62]
}

func dateTimeOffset(o lang.Object) string {
	return timeOf(o.Field("datetime")).In(time.FixedZone("", int(o.Int("offsetminutes"))*60)).Format(dateLayout + " -07:00")
}

// timeSpan follows TimeSpan.ToString.
func timeSpan(o lang.Object) string {
	text, ticks := "", uint64(o.Int("ticks"))
	if int64(ticks) < 0 {
		text, ticks = "-", -ticks
	}
	seconds := ticks / ticksPerSecond
	if days := seconds / 86400; days > 0 {
		text += fmt.Sprintf("%d.", days)
	}
	text += fmt.Sprintf("%02d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
	if fraction := ticks % ticksPerSecond; fraction > 0 {
		text += fmt.Sprintf(".%07d", fraction)
	}
	return text
}

func guid(o lang.Object) string {
	var last []byte
	for _, field := range "defghijk" {
		last = append(last, byte(o.Int(string(field))))
	}
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", uint32(o.Int("a")), uint16(o.Int("b")), uint16(o.Int("c")), last[:2], last[2:])
}
