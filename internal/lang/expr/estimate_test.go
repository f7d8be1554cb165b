package expr

import (
	"fmt"
	"go/constant"
	"go/token"
	"math"
	"math/rand/v2"
	"testing"

	"corewalk/internal/cil"
)

// The numbers are few, and lie at the edges of what floating point holds, so that many comparisons are close.
func TestComparisonsAreAsExactAsArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var scope fixedScope
	terms := []string{"0.1", "0.3", "3", "10", "9007199254740993", "1e-320", "1e308"}
	add := func(v Value) {
		name := fmt.Sprint("v", len(scope))
		scope, terms = append(scope, Member{Name: name, Read: func() Value { return v }}), append(terms, name)
	}
	for _, f := range []float64{0, 0.1, 0.2, 0.3, 3, -7, 1 << 53, 1e-320, 1e308, math.Inf(1)} {
		add(double(f))
		add(primitive(cil.KindR4, uint64(math.Float32bits(float32(f)))))
	}
	for _, n := range []int64{0, 1, -7, 1<<53 - 1, 1 << 53, 1<<53 + 1, math.MaxInt64, math.MinInt64} {
		add(primitive(cil.KindI8, uint64(n)))
	}
	var sum func(depth int) string
	sum = func(depth int) string {
		if depth == 0 {
			return terms[random.IntN(len(terms))]
		}
		return fmt.Sprintf("(%s %c %s)", sum(depth-1), "+-*/%&|"[random.IntN(7)], sum(random.IntN(depth)))
	}
	exactly := func(text string) constant.Value {
		value, err := Evaluate(text, scope)
		if err != nil {
			return nil
		}
		number, _ := value.Scalar()
		return number
	}
	compared := 0
	for range 5000 {
		left, right := sum(random.IntN(3)), sum(random.IntN(2))
		x, y := exactly(left), exactly(right)
		op := []token.Token{token.EQL, token.LSS, token.GEQ}[random.IntN(3)]
		got := exactly(left + op.String() + right)
		if x == nil || y == nil {
			if got != nil {
				t.Fatalf("%s %v %s is %v, though one side has no value", left, op, right, got)
			}
		} else if compared++; got == nil || constant.BoolVal(got) != constant.Compare(x, op, y) {
			t.Fatalf("%s %v %s is %v, where the sides are %v and %v", left, op, right, got, x, y)
		}
	}
	if compared < 1500 {
		t.Errorf("only %d had values", compared)
	}
}
