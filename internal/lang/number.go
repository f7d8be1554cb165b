package lang

import (
	"errors"
	"go/constant"
	"go/token"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
)

const (
	// maxNumberWords bounds the numbers that are spelled, to some 600 digits.
	maxNumberWords = 64
	// maxExponentLength bounds those that are computed with, since 1E+999999999 takes 400 MB.
	maxExponentLength = len("+999")
)

// Magnitude reads an array of 32-bit words as one unsigned number.
func Magnitude(array Object, leastFirst bool) *big.Int {
	if array.Len() > maxNumberWords {
		array.Fail(errors.New("it has more than 600 digits"))
	}
	words, number := slices.Clone(array.Elements(0, array.Len())), new(big.Int)
	if leastFirst {
		slices.Reverse(words)
	}
	for _, word := range words {
		number.Lsh(number, 32).Or(number, big.NewInt(int64(uint32(array.With(word).Bits))))
	}
	return number
}

// Scaled spells a number with so many of its last digits after the point.
func Scaled(unscaled *big.Int, places int64) string {
	return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(places), nil)).FloatString(int(places))
}

// Decimal returns the exact number that an object is spelled as.
func Decimal(o Object, spelled string) constant.Value {
	if _, exponent, _ := strings.Cut(spelled, "E"); len(exponent) <= maxExponentLength {
		if exact, ok := new(big.Rat).SetString(spelled); ok {
			return constant.Make(exact)
		}
	}
	o.Fail(ErrOpaque)
	return nil
}

func number(v model.Value) constant.Value {
	switch v.Kind {
	case model.KindBool:
		return constant.MakeBool(v.Bits != 0)
	case model.KindInt:
		return constant.MakeInt64(int64(v.Bits))
	case model.KindFloat32, model.KindFloat64:
		// The shortest digits make 0.1f equal to the literal 0.1.
		f, width := Float(v)
		text := strings.NewReplacer("+Inf", "1e999", "Inf", "1e999").Replace(strconv.FormatFloat(f, 'g', -1, width))
		digits, negative := strings.CutPrefix(text, "-")
		if negative {
			return constant.UnaryOp(token.SUB, constant.MakeFromLiteral(digits, token.FLOAT, 0), 0)
		}
		return constant.MakeFromLiteral(digits, token.FLOAT, 0)
	default:
		return constant.MakeUint64(v.Bits)
	}
}

// Float returns a floating-point value, and its width in bits.
func Float(v model.Value) (f float64, width int) {
	if v.Kind == model.KindFloat32 {
		return float64(math.Float32frombits(uint32(v.Bits))), 32
	}
	return math.Float64frombits(v.Bits), 64
}
