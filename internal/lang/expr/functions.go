package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"go/constant"
	"go/token"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"corewalk/internal/model"
)

// function is one of corewalk's own, which reads like the method that Java or C# has for the job.
type function struct {
	usage string
	// least and most count the operands, with the one before the name.
	least, most int
	// overItems says that the second operand is evaluated for each item of the first.
	overItems bool
	call      func(ev *Evaluator, n *node, into *operand) *Error
}

// functions is keyed by names in lower case.
var functions = sync.OnceValue(func() map[string]*function {
	size := &function{usage: "items.size()", least: 1, most: 1, call: (*Evaluator).sizeOf}
	weigh := func(trait string) *function {
		return &function{usage: trait + "(object)", least: 1, most: 1, call: func(ev *Evaluator, n *node, into *operand) *Error {
			object, err := ev.nonNull(n.operands[0])
			if err != nil {
				return err
			} else if object.Kind != model.KindObject {
				return ev.mistakef(n, "%s is not an object", n.operands[0].source)
			}
			return ev.weigh(n, into, object, trait)
		}}
	}
	pair := func(usage string, call func(*Evaluator, *node, *operand) *Error) *function {
		return &function{usage: usage, least: 2, most: 2, call: call}
	}
	overItems := func(usage string, least int, call func(*Evaluator, *node, *operand) *Error) *function {
		return &function{usage: usage, least: least, most: 2, overItems: true, call: call}
	}
	return map[string]*function{
		"size": size, "length": size, "len": size,
		"isempty":     {usage: "items.isEmpty()", least: 1, most: 1, call: (*Evaluator).isEmpty},
		retainedName:  weigh(retainedName),
		reachableName: weigh(reachableName),
		"equals":      pair("a.equals(b)", (*Evaluator).equals),
		"get":         pair("items.get(key); what a reference holds is in its field referent or value", (*Evaluator).element),
		"contains":    pair(`text.contains("part") or items.contains(value)`, (*Evaluator).contains),
		"containskey": pair("map.containsKey(key)", (*Evaluator).contains),
		"hasflag":     pair("flags.HasFlag(flag)", (*Evaluator).hasFlag),
		"startswith":  pair(`text.startsWith("part")`, textTest(startsWith, surely(bytes.HasPrefix))),
		"endswith":    pair(`text.endsWith("part")`, textTest(endsWith, surely(bytes.HasSuffix))),
		"matches":     pair(`text.matches("pattern")`, (*Evaluator).matches),
		"any":         overItems("items.any(condition)", 2, (*Evaluator).anyOrAll),
		"all":         overItems("items.all(condition)", 2, (*Evaluator).anyOrAll),
		"count":       overItems("items.count(condition)", 1, (*Evaluator).count),
		"sum":         overItems("items.sum(number)", 2, (*Evaluator).sum),
	}
})

func functionNamed(name string) *function { return functions()[strings.ToLower(name)] }

func unknownFunction(name string) error {
	hint := didYouMean(strings.ToLower(name), slices.Collect(maps.Keys(functions())))
	for _, prefix := range []string{"get", "is", "Get"} {
		if rest, found := strings.CutPrefix(name, prefix); found {
			if first, size := utf8.DecodeRuneInString(rest); unicode.IsUpper(first) {
				hint = "; try the field, such as " + string(unicode.ToLower(first)) + rest[size:]
			}
		}
	}
	return fmt.Errorf("methods can't be called: corewalk runs no code in the program%s", hint)
}

func (ev *Evaluator) sizeOf(n *node, into *operand) *Error {
	o, failure := ev.nonNull(n.operands[0])
	if failure != nil {
		return failure
	}
	length, hasItems, err := ev.length(o)
	if err != nil {
		return ev.unreadable(n.operands[0], err)
	} else if !hasItems {
		return ev.mistakef(n, "%s is no text, array or collection that corewalk knows; name one of its fields", n.operands[0].source)
	}
	*into = numberOf(int64(length))
	return nil
}

func (ev *Evaluator) isEmpty(n *node, into *operand) *Error {
	err := ev.sizeOf(n, into)
	*into = truthOf(into.Bits == 0)
	return err
}

func (ev *Evaluator) equals(n *node, into *operand) *Error {
	same, err := ev.equal(n)
	*into = truthOf(same)
	return err
}

func startsWith(text, part []uint16) bool {
	return len(text) >= len(part) && slices.Equal(text[:len(part)], part)
}

func endsWith(text, part []uint16) bool {
	return len(text) >= len(part) && slices.Equal(text[len(text)-len(part):], part)
}

func hasPart(text, part []uint16) bool {
	for ; len(text) >= len(part); text = text[1:] {
		if len(part) == 0 || text[0] == part[0] && startsWith(text, part) {
			return true
		}
	}
	return false
}

// wholeText reads an operand of a node that needs a text.
func (ev *Evaluator) wholeText(n, of *node) ([]uint16, *Error) {
	o, failure := ev.nonNull(of)
	if failure != nil {
		return nil, failure
	} else if o.other != nil && o.other.char != "" {
		return encode(o.other.char), nil
	}
	units, _, isText, err := o.units(math.MaxInt)
	if err != nil {
		return nil, ev.unreadable(of, err)
	} else if !isText {
		return nil, ev.mistakef(n, "%s is not a text", of.source)
	}
	return units, nil
}

func textTest(test func(text, part []uint16) bool, direct byteTest) func(*Evaluator, *node, *operand) *Error {
	return func(ev *Evaluator, n *node, into *operand) *Error {
		whole, err := ev.nonNull(n.operands[0])
		if err != nil {
			return err
		}
		holds, sure := ev.directTest(whole, n.operands[1], direct)
		if !sure {
			holds, err = ev.testText(n, test)
		}
		into.setTruth(holds)
		return err
	}
}

func (ev *Evaluator) testText(n *node, test func(text, part []uint16) bool) (bool, *Error) {
	text, err := ev.wholeText(n, n.operands[0])
	if err != nil {
		return false, err
	}
	part, err := ev.wholeText(n, n.operands[1])
	return test(text, part), err
}

// matches wants all of the text to match, as in Java.
func (ev *Evaluator) matches(n *node, into *operand) *Error {
	s := &ev.sites[n.number]
	if s.pattern == nil {
		literal := n.operands[1].literal
		if literal == nil || literal.Kind() != constant.String {
			return ev.mistakef(n, "the pattern must be a text in quotes")
		}
		if _, err := regexp.Compile(constant.StringVal(literal)); err != nil {
			return ev.mistakef(n, "%w", err)
		}
		var err error
		if s.pattern, err = regexp.Compile(`^(?s:` + constant.StringVal(literal) + `)$`); err != nil {
			return ev.mistakef(n, "%w", err)
		}
	}
	text, err := ev.wholeText(n, n.operands[0])
	*into = truthOf(s.pattern.MatchString(decode(text)))
	return err
}

// contains looks for a part of a text, an element of a collection, or a key of a map.
func (ev *Evaluator) contains(n *node, into *operand) *Error {
	whole, err := ev.nonNull(n.operands[0])
	if err != nil {
		return err
	}
	if holds, sure := ev.directTest(whole, n.operands[1], hasBytes); sure {
		into.setTruth(holds)
		return nil
	}
	if _, _, isText, _ := whole.units(0); isText {
		holds, err := ev.testText(n, hasPart)
		into.setTruth(holds)
		return err
	}
	wanted, err := ev.readable(n.operands[1])
	if err != nil {
		return err
	}
	search, found := newKeySearch(wanted), false
	err = ev.eachItem(n, func(item subject) (bool, *Error) {
		var err error
		if found, err = search.is(cmp.Or(item.key, item.value)); err != nil {
			return false, ev.unreadable(n, err)
		}
		return !found, nil
	})
	if doubt := search.doubt(); err == nil && !found && doubt != nil {
		return ev.searchFailure(n, doubt)
	}
	*into = truthOf(found)
	return err
}

func (ev *Evaluator) hasFlag(n *node, into *operand) *Error {
	var numbers [2]constant.Value
	for i, operand := range n.operands {
		var err *Error
		if numbers[i], err = ev.scalar(n, operand); err != nil {
			return err
		} else if numbers[i].Kind() != constant.Int {
			return ev.mistakef(n, "%s is not an integer", operand.source)
		}
	}
	*into = truthOf(constant.Compare(constant.BinaryOp(numbers[0], token.AND, numbers[1]), token.EQL, numbers[1]))
	return nil
}

// eachItem visits the items of a node's first operand, as long as visit asks for more.
func (ev *Evaluator) eachItem(n *node, visit func(subject) (more bool, _ *Error)) *Error {
	whole, failure := ev.nonNull(n.operands[0])
	if failure != nil {
		return failure
	}
	length, hasItems, err := ev.length(whole)
	if err != nil {
		return ev.unreadable(n.operands[0], err)
	} else if !hasItems || !whole.isComposite() {
		return ev.mistakef(n, "%s is no array or collection that corewalk knows", n.operands[0].source)
	}
	value, key := operand{in: whole.in}, operand{in: whole.in}
	for item, err := range allItems(whole.node(), length) {
		if err != nil {
			return ev.unreadable(n.operands[0], err)
		}
		about := subject{value: &value}
		if value.Value = item.Value; item.Key != nil {
			key.Value, about.key = *item.Key, &key
		}
		if more, failure := visit(about); !more || failure != nil {
			return failure
		}
	}
	return nil
}

// eachSubject is eachItem for a visit that evaluates the second operand. An item for which that has no value is passed over.
func (ev *Evaluator) eachSubject(n *node, visit func() (more bool, _ *Error)) *Error {
	return ev.eachItem(n, func(item subject) (bool, *Error) {
		ev.subjects = append(ev.subjects, item)
		more, err := visit()
		ev.subjects = ev.subjects[:len(ev.subjects)-1]
		if err != nil && err.Failure != Unreadable {
			return more, nil
		}
		return more, err
	})
}

// anyOrAll is || or && over the items: if none decides, one that has no answer leaves the whole without.
func (ev *Evaluator) anyOrAll(n *node, into *operand) *Error {
	decisive, decided := strings.EqualFold(n.name, "any"), false
	var undecided *Error
	err := ev.eachSubject(n, func() (bool, *Error) {
		holds, err := ev.truth(n.operands[1])
		if decided = err == nil && holds == decisive; !ev.subjects[len(ev.subjects)-1].value.isNull() {
			undecided = cmp.Or(undecided, err)
		}
		return !decided, err
	})
	if *into = truthOf(decided == decisive); err == nil && !decided {
		return undecided
	}
	return err
}

func (ev *Evaluator) count(n *node, into *operand) *Error {
	if len(n.operands) == 1 {
		return ev.sizeOf(n, into)
	}
	var count int64
	err := ev.eachSubject(n, func() (bool, *Error) {
		holds, err := ev.truth(n.operands[1])
		if holds {
			count++
		}
		return true, err
	})
	*into = numberOf(count)
	return err
}

func (ev *Evaluator) sum(n *node, into *operand) *Error {
	total := constant.MakeInt64(0)
	var mistake *Error
	err := ev.eachSubject(n, func() (bool, *Error) {
		number, err := ev.scalar(n, n.operands[1])
		if err == nil && isNumber(number) {
			total = constant.BinaryOp(total, token.ADD, number)
		} else if err == nil || err == ev.sites[n.number].mistake {
			mistake = ev.mistakef(n, "%s is not a number", n.operands[1].source)
		}
		return mistake == nil, err
	})
	if *into = computed(total); mistake != nil {
		return mistake
	}
	return err
}
