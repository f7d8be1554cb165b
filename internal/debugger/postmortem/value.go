package postmortem

import (
	"errors"
	"go/constant"
	"go/token"
	"regexp"
	"strconv"
	"strings"

	"corewalk/internal/debugger"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// maxChars is the length of the longest string that can be compared.
const maxChars = 1 << 20

func (p *Program) members(variables []report.Variable) []debugger.Member {
	members := make([]debugger.Member, len(variables))
	for i, v := range variables {
		members[i] = debugger.Member{Name: v.Name, Role: v.Role, Read: func() debugger.Value { return p.value(v) }}
	}
	return members
}

// value adds to a variable the ways to look further into it.
func (p *Program) value(v report.Variable) debugger.Value {
	value := debugger.Value{Variable: v, Null: v.Value == "null"}
	switch scalar := number(v); {
	case v.Unavailable != "" || value.Null:
	case strings.HasPrefix(v.Value, `"`):
		value.Scalar = func() (constant.Value, error) { return p.wholeString(v) }
		value.Fields = lengthOf(v)
	case v.Length != nil:
		value.Fields = lengthOf(v)
		value.Elements = &debugger.Elements{Len: *v.Length, Read: func(start, count int) ([]debugger.Value, error) { return p.elements(v, start, count) }}
	case scalar != nil:
		value.Scalar = debugger.Known(scalar)
	case v.Address != 0 || len(v.Fields) > 0:
		value.Fields = func() ([]debugger.Member, error) {
			parts, err := p.parts(v, model.View{Depth: 1})
			return p.members(parts), err
		}
	}
	return value
}

// lengthOf offers Java's spelling and C#'s.
func lengthOf(v report.Variable) func() ([]debugger.Member, error) {
	return func() ([]debugger.Member, error) {
		if v.Length == nil {
			return nil, nil
		}
		return []debugger.Member{debugger.Count("length", *v.Length), debugger.Count("Length", *v.Length)}, nil
	}
}

var floatType = regexp.MustCompile(`^(?:System\.Nullable<|ref )?(?:float|double)[>?]?$`)

// number reads back a number, a character or a truth value.
func number(v report.Variable) constant.Value {
	// C# prints a whole double without a point, but it still divides as a double.
	if f, err := strconv.ParseFloat(v.Value, 64); err == nil && floatType.MatchString(v.Type) {
		return debugger.Float(f, 64)
	}
	digits, negative := strings.CutPrefix(v.Value, "-")
	c := debugger.Literal(digits)
	if c == nil || !negative {
		return c
	}
	if c.Kind() != constant.Int && c.Kind() != constant.Float {
		return nil
	}
	return constant.UnaryOp(token.SUB, c, 0)
}

func (p *Program) wholeString(v report.Variable) (constant.Value, error) {
	if v.Address != 0 {
		var err error
		if v, err = p.Object(v.Address, model.View{Text: maxChars}); err != nil {
			return nil, err
		}
	}
	if text := debugger.Literal(v.Value); text != nil && (v.Length == nil || *v.Length <= maxChars) {
		return text, nil
	}
	return nil, errors.New("the string is too long to compare, or is not valid text")
}

func (p *Program) parts(v report.Variable, view model.View) ([]report.Variable, error) {
	if v.Address == 0 {
		return v.Fields[min(view.First, len(v.Fields)):], nil
	}
	object, err := p.Object(v.Address, view)
	return object.Fields, err
}

func (p *Program) elements(v report.Variable, start, count int) ([]debugger.Value, error) {
	parts, err := p.parts(v, model.View{Depth: 1, First: start, Elements: count})
	return debugger.ReadAll(p.members(parts[:min(count, len(parts))])), err
}
