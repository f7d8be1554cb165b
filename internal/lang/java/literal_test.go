package java

import (
	"math"
	"testing"
)

func TestLiteralsAreSpelledAsInJava(t *testing.T) {
	for _, c := range []struct {
		primitive byte
		bits      uint64
		want      string
	}{
		{'Z', 0x100, "false"}, {'B', 0x80, "-128"}, {'S', 0xffff, "-1"}, {'I', 0xdead_8000_0000, "-2147483648"}, {'J', 1 << 63, "-9223372036854775808"},
		{'C', 0, `'\u0000'`}, {'C', '\'', `'\''`}, {'C', '"', `'"'`}, {'C', 0xd800, `'\ud800'`},
		{'F', uint64(math.Float32bits(0.1)), "0.1"}, {'F', uint64(math.Float32bits(1e7)), "1.0E7"},
		{'D', math.Float64bits(100), "100.0"}, {'D', 1 << 63, "-0.0"}, {'D', math.Float64bits(0.00099), "9.9E-4"},
		{'D', math.Float64bits(math.Inf(-1)), "-Infinity"}, {'D', math.Float64bits(math.NaN()), "NaN"},
	} {
		if got := Literal(Primitive(c.primitive, c.bits)); got != c.want {
			t.Errorf("%c %#x = %s, want %s", c.primitive, c.bits, got, c.want)
		}
	}
	if got, want := Quote("a\\\n\x1b'😀\U000e0001"), `"a\\\n\u001b'😀\udb40\udc01"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
