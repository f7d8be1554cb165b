package expr

import (
	"errors"
	"go/constant"
	"math"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/model"
)

type fixedScope []Member

func (s fixedScope) Variables() ([]Member, error) { return s, nil }
func (s fixedScope) Global(name string) (Value, bool) {
	return literal("99"), name == "Acme.Limit"
}

func literal(text string) Value {
	return scalar(text, parseLiteral(text))
}

func primitive(kind cil.Kind, bits uint64) Value {
	return NewValue(lang.NewExpander(nil, csharp.Language(nil), nil), model.Variable{Value: csharp.Primitive(kind, bits)})
}

func double(f float64) Value { return primitive(cil.KindR8, math.Float64bits(f)) }

func sampleScope() Scope {
	member := func(name string, v Value) Member { return Member{Name: name, Read: func() Value { return v }} }
	fields := func(members ...Member) Value { return Value{Fields: func() ([]Member, error) { return members, nil }} }
	squares := Value{Elements: &Elements{Len: 4, Read: func(start, _ int) ([]Value, error) {
		return []Value{literal(strconv.Itoa(start * start))}, nil
	}}}
	return fixedScope{
		member("i", literal("7")), member("type", literal(`"a\tb"`)), member("größe", literal("2.5")), member("squares", squares),
		member("none", Value{Null: true}), member("lost", Value{Err: errors.New("optimized out")}),
		member("this", fields(member("i", literal("1")), member("total", literal("10")))),
		member("price", double(3)), member("rate", primitive(cil.KindR4, uint64(math.Float32bits(0.1)))), member("count", primitive(cil.KindI4, 0xffff_fffd)),
		member("nan", double(math.NaN())), member("low", double(math.Inf(-1))),
	}
}

func TestEvaluate(t *testing.T) {
	for text, want := range map[string]string{
		"i": "7", " this . i ": "1", "total": "10", "Acme.Limit": "99", "@type": `"a\tb"`,
		"1 + 2 * 3": "7", "(1 + 2) * 3": "9", "10 - 3 - 2": "5", "-i / 2": "-3", "-i % 4": "-3", "größe * 2": "5", "i / 2.0": "3.5",
		"squares[i - 4] == 9": "true", "i>=7&&i<8": "true", "!(i == 7) || größe > 2": "true",
		"0x1F + 010 + 1_000L + 0b11u": "1044", "1.5f == 1.5m": "true", `type == "a\u0009b"`: "true", `'\0' == 0 && 'a' == 97`: "true",
		"none == null": "true", "i != null": "true", "none != null && none.x == 1": "false",
		"nan == nan": "false", "nan < 1": "false", "low < -1e308": "true",
		"i & 2 + 1 == 3": "true", "i | 8 & 9": "15", "none is null": "true", "i is not null": "true", "i<9": "true", "count / 2": "-1", "price / 2": "1.5", "rate == 0.1": "true",
	} {
		value, err := Evaluate(text, sampleScope())
		if value.Shown().Text != want || err != nil {
			t.Errorf("%s = %s (%v), want %s", text, value.Shown().Text, err, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "ends too soon", "i +": "ends too soon", "squares[1": "ends too soon", "i i": "unexpected i", `"open`: "not closed",
		"i = 3": "write ==", "this.Go()": "can't be called", "j": `no variable "j"`, "Acme.Nope": `no variable "Acme"`,
		"this.j": `no field "j"`, "none.x": "none is null", "i[0]": "no array or collection", "(i > 1) & (i < 9)": "write &&", "squares[4]": "out of range",
		"squares[1.5]": "must be an integer", "i / 0": "division by zero", "type + 1": "not a number", `i == "7"`: "can't be compared",
		"!i": "neither true nor false", "lost == 0": "optimized out", strings.Repeat("(", 5000): "longer than",
	} {
		if value, err := Evaluate(text, sampleScope()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s = %s (%v), want an error with %q", text, value.Shown().Text, err, want)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	for _, seed := range []string{"squares[i % 4] >= 1e3 || !(type != \"\\n\")", "-größe / nan * low", `squares.any(it > 1) && type.matches("a.*") || none is Acme.Limit`, "count(0x10.x[1], 2KB)", "this.total == 'x'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Evaluate(text, sampleScope())
		if err == nil && value.Scalar != nil {
			if c, _ := value.Scalar(); c == nil || c.Kind() == constant.Complex {
				t.Errorf("%q gives %v", text, c)
			}
		}
	})
}
