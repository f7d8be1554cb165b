package lang

import (
	"go/constant"
	"math/big"
	"slices"
	"strings"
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
		array.Fail(ErrOpaque)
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
