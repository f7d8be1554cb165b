package soft

import (
	"go/constant"
	"math"
	"math/big"
	"slices"
	"time"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/vm/mono/names"
)

func scalar(text string, c constant.Value) debugger.Value {
	value := shown(text)
	value.Scalar = debugger.Known(c)
	return value
}

func primitive(raw sdb.Value) debugger.Value {
	bits, c := uint64(raw.Bits), constant.MakeInt64(raw.Bits)
	switch raw.Kind {
	case cil.KindBool:
		c = constant.MakeBool(bits != 0)
	case cil.KindU1:
		bits = uint64(uint8(bits))
	case cil.KindU2, cil.KindChar:
		bits = uint64(uint16(bits))
	case cil.KindU4:
		bits = uint64(uint32(bits))
	case cil.KindR4:
		c = debugger.Float(float64(math.Float32frombits(uint32(bits))), 32)
	case cil.KindR8:
		c = debugger.Float(math.Float64frombits(bits), 64)
	default:
	}
	if slices.Contains([]cil.Kind{cil.KindU1, cil.KindU2, cil.KindChar, cil.KindU4, cil.KindU8, cil.KindPointer}, raw.Kind) {
		c = constant.MakeUint64(bits)
	}
	return scalar(names.Literal(raw.Kind, bits), c)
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
