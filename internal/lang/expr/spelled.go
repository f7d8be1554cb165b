package expr

import (
	"slices"
	"strings"
	"time"

	"corewalk/internal/model"
)

// spelled returns how a date, a UUID or the like is written, without its class.
func (o *operand) spelled() (text string, ok bool) {
	if !o.isComposite() {
		return "", false
	}
	return o.node().Spelled()
}

// moment reads a date. With asText set, a text that spells one counts too.
func (o *operand) moment(asText bool) (time.Time, bool) {
	text, ok := o.spelled()
	if units, _, isText, err := o.units(len(time.RFC3339Nano)); !ok && asText && isText && err == nil {
		text, ok = decode(units), true
	}
	if !ok {
		return time.Time{}, false
	}
	text, _, _ = strings.Cut(text, "[") // the name of a zone follows its offset
	text = strings.NewReplacer(" UTC", "", " local", "", " +", "+", " -", "-", " ", "T").Replace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// orderInTime compares a date with another, or with a text that spells one.
func orderInTime(left, right *operand) (order int, ok bool) {
	_, leftIsSpelled := left.spelled()
	if _, rightIsSpelled := right.spelled(); !leftIsSpelled && !rightIsSpelled {
		return 0, false
	}
	x, isDate := left.moment(true)
	y, ok := right.moment(true)
	return x.Compare(y), isDate && ok
}

// isConstantNamed compares a number of an enum with the name of a constant, or with those of several flags.
func isConstantNamed(value model.Value, text string) bool {
	var bits uint64
	for _, name := range flagNames(text) {
		i := slices.IndexFunc(value.Type.Constants, func(c model.Constant) bool { return c.Name == name })
		if i < 0 {
			return false
		}
		bits |= value.Type.Constants[i].Bits
	}
	return bits == value.Bits && text != ""
}

func flagNames(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
}

// checkConstant notes the mistake that a comparison of an enum with a text is, if that names none of its constants.
// It reports whether the comparison is sound.
func (ev *Evaluator) checkConstant(n *node, enum, text *operand) bool {
	if enum.in == nil || text.in != nil || text.other == nil || text.other.text == nil {
		return true
	}
	s, node := &ev.sites[n.number], enum.in.Node(enum.Value)
	if sound, known := s.byType[node.Type]; known {
		return sound
	}
	var names []string
	if _, isEnum, _ := node.Constant(); isEnum && node.Type.Constants != nil {
		for _, constant := range node.Type.Constants {
			names = append(names, constant.Name)
		}
	} else if isEnum {
		class, _ := ev.scope.Global(node.Type.Name)
		statics, _ := class.Members() // without them there is nothing to check
		names = namesOf(statics)
	}
	typed := flagNames(decode(text.other.text))
	i := slices.IndexFunc(typed, func(name string) bool { return names != nil && !slices.Contains(names, name) })
	if s.remember(node.Type, i < 0); i >= 0 {
		_ = ev.mistakef(n, "%s has no constant %q%s", node.Type.Name, typed[i], didYouMean(typed[i], names))
	}
	return i < 0
}
