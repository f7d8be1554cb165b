package expr

import (
	"cmp"
	"go/constant"
	"math"

	"corewalk/internal/model"
)

// Key is what an expression's value is sorted by. The zero Key, for no value, comes last.
type Key struct {
	kind   keyKind
	number float64
	// fine orders the keys of one number: large integers, and the moments in a second.
	fine int64
	text string
}

type keyKind uint8

const (
	noKey keyKind = iota
	textKey
	numberKey
)

// Key sets that of the expression's value: a number, a date, a truth value, a text, or the name of an enum's constant.
func (ev *Evaluator) Key(into *Key) *Error {
	n := ev.root
	if isArithmetic(n) {
		if near := ev.estimate(n); near.known && near.slack == 0 {
			*into = Key{kind: numberKey, number: near.value}
			return nil
		}
	}
	o, failure := ev.nonNull(n)
	if failure == nil && o.Kind == model.KindInt {
		into.setWhole(int64(o.Bits))
	} else if *into = (Key{}); failure == nil {
		*into, failure = ev.keyOf(n, o)
	}
	if failure == nil {
		ev.sites[n.number].use.successes++
	}
	return failure
}

func (k *Key) setWhole(number int64) {
	k.kind, k.number, k.fine, k.text = numberKey, float64(number), number, ""
}

func (ev *Evaluator) keyOf(n *node, o *operand) (key Key, _ *Error) {
	if value, ok := o.primitive(); ok && value.Kind == model.KindInt {
		key.setWhole(int64(value.Bits))
		return key, nil
	}
	if near := ev.estimateOf(n, o); near.known && !math.IsNaN(near.value) {
		return Key{kind: numberKey, number: near.value}, nil
	}
	if o.isComposite() {
		if name, isEnum, err := o.node().Constant(); isEnum && err == nil {
			return Key{kind: textKey, text: name}, nil
		}
	}
	if moment, isDate := o.moment(false); isDate {
		return Key{kind: numberKey, number: float64(moment.Unix()), fine: int64(moment.Nanosecond())}, nil
	}
	if o.value().Scalar == nil && o.value().Err == nil {
		return Key{}, ev.misused(n, "is not a number, a date or a text to sort by; name one of its fields, its size or its retained bytes")
	}
	c, failure := ev.scalar(n, n)
	switch {
	case failure != nil || c.Kind() == constant.Unknown:
		return Key{}, failure
	case c.Kind() == constant.String:
		return Key{kind: textKey, text: constant.StringVal(c)}, nil
	case c.Kind() == constant.Bool:
		return Key{kind: numberKey, number: float64(truthOf(constant.BoolVal(c)).Bits)}, nil
	}
	number, _ := constant.Float64Val(c)
	return Key{kind: numberKey, number: number}, nil
}

// Compare puts the largest number first, and texts in the order of their characters; or both the other way round.
func (k *Key) Compare(other *Key, reversed bool) int {
	if k.kind != other.kind {
		return cmp.Compare(other.kind, k.kind)
	}
	order := cmp.Compare(other.number, k.number)
	if order == 0 {
		order = cmp.Or(cmp.Compare(other.fine, k.fine), cmp.Compare(k.text, other.text))
	}
	if reversed {
		return -order
	}
	return order
}
