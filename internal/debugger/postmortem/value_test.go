package postmortem

import (
	"testing"

	"corewalk/internal/debugger"
	"corewalk/internal/report"
)

func TestNumbersKeepTheirKind(t *testing.T) {
	variables := scope(new(Program).members([]report.Variable{
		{Name: "count", Type: "int", Value: "-3"},
		{Name: "price", Type: "double", Value: "3"},
		{Name: "rate", Type: "float", Value: "0.1"},
		{Name: "maybe", Type: "System.Nullable<double>", Value: "-5"},
		{Name: "limit", Type: "double", Value: "-Infinity"},
		{Name: "ratio", Type: "double", Value: "NaN"},
	}))
	for expression, want := range map[string]string{
		"count / 2": "-1", "price / 2": "1.5", "rate == 0.1": "true", "maybe / 2": "-2.5", "limit < count": "true", "ratio == ratio": "false",
	} {
		if got, err := debugger.Evaluate(expression, variables); got.Value != want || err != nil {
			t.Errorf("%s is %s, %v; want %s", expression, got.Value, err, want)
		}
	}
}
