package expr

import (
	"go/constant"
	"strconv"
	"strings"
	"unicode/utf16"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// operand is the result of a node. Unlike a Value it costs nothing to make, so that a scan allocates little.
type operand struct {
	// Value is the program's if in is set, and else null, a truth value or a whole number.
	model.Value
	in *lang.Expander
	// declared is the type of the field that was read.
	declared string
	// other, if set, is what a Scope gave, or a literal, or the result of arithmetic.
	other *Value
}

func operandOf(v Value) operand {
	o := operand{Value: v.read, in: v.in, other: &v}
	o.Err = v.Err
	return o
}

// setTruth is for the result of a node that never has any other.
func (o *operand) setTruth(holds bool) {
	if o.Kind, o.Bits = model.KindBool, 0; holds {
		o.Bits = 1
	}
}

func truthOf(holds bool) (o operand) {
	o.setTruth(holds)
	return o
}

func numberOf(number int64) operand {
	return operand{Value: model.Value{Kind: model.KindInt, Bits: uint64(number)}}
}

func textOf(text string) operand {
	return operandOf(scalar(strconv.Quote(text), constant.MakeString(text)))
}

func (o *operand) isNull() bool {
	if o.in == nil && o.other != nil {
		return o.other.Null
	}
	return o.Kind == model.KindNull && o.Err == nil
}

// isComposite reports whether the operand is one of the program's objects or structs.
func (o *operand) isComposite() bool {
	return o.in != nil && (o.Kind == model.KindObject || o.Kind == model.KindInline)
}

// isNullable reports whether the operand was declared as C#'s Nullable.
func (o *operand) isNullable() bool {
	declared := o.declared
	if o.other != nil {
		declared = o.other.Shown().Type
	}
	return strings.HasSuffix(declared, "?") || strings.HasPrefix(declared, "System.Nullable<")
}

// node needs isComposite.
func (o *operand) node() lang.Node {
	if o.Kind == model.KindObject && o.Type != nil {
		return o.in.NodeOf(o.Ref, o.Type)
	}
	return o.in.Node(o.Value)
}

func (o *operand) value() Value {
	switch {
	case o.other != nil:
		return *o.other
	case o.in != nil:
		return NewValue(o.in, model.Variable{Type: o.declared, Value: o.Value})
	case o.Kind == model.KindBool:
		return scalar(strconv.FormatBool(o.Bits != 0), constant.MakeBool(o.Bits != 0))
	case o.Kind == model.KindInt:
		return scalar(strconv.FormatInt(int64(o.Bits), 10), constant.MakeInt64(int64(o.Bits)))
	default:
		null := Text("", "null")
		null.Null = true
		return null
	}
}

// primitive returns the operand's number or truth value, also from a box.
func (o *operand) primitive() (model.Value, bool) {
	if o.isComposite() {
		return o.node().Content()
	}
	return o.Value, o.Kind.IsPrimitive()
}

// units reads the first limit characters of a text and its whole length, and reports whether the operand is one.
func (o *operand) units(limit int) (units []uint16, length int, isText bool, err error) {
	if o.isComposite() {
		node := o.node()
		if isText = node.IsText(); isText {
			units, length, err = node.Units(limit)
			return units, length, true, err
		}
		return nil, 0, false, node.Err
	}
	if o.other == nil || o.other.text == nil {
		return nil, 0, false, nil
	}
	return o.other.text[:min(limit, len(o.other.text))], len(o.other.text), true, nil
}

// encode never returns nil.
func encode(text string) []uint16 { return append([]uint16{}, utf16.Encode([]rune(text))...) }

func decode(units []uint16) string { return string(utf16.Decode(units)) }
