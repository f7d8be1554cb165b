package expr

import (
	"errors"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// The names of what is known of an object besides its fields. A field of the same name hides one, unless it is written with $.
const (
	retainedName  = "retained"
	reachableName = "reachable"
	shallowName   = "shallow"
	addressName   = "address"
	className     = "class"
)

var traitNames = []string{retainedName, reachableName, shallowName, addressName, className}

// memberCache holds what a name meant in the last type that it was looked up in.
type memberCache struct {
	class *model.Type
	// field may be nil. It is hidden if the object stands for something that has a member of that name.
	field       *model.Field
	mayBeHidden bool
	// missing is set once the type is known to have no such member.
	missing *Error
}

func isCountName(name string) bool {
	return name == "size" || name == "length" || name == "Count" || name == "Length"
}

// member reads a member of a value into the site's result, and reports whether there is one.
func (ev *Evaluator) member(n *node, s *site, of *operand) (found bool, failure *Error) {
	if !of.isComposite() {
		return ev.listedMember(n, s, of)
	}
	if of.Type == nil {
		if err := ev.readType(of); err != nil {
			return false, ev.unreadable(n, err)
		}
	}
	cache := &s.member
	if cache.class != of.Type {
		field, internal, err := of.in.FieldNamed(of.Type, n.name)
		if err != nil {
			return false, ev.unreadable(n, err)
		}
		*cache = memberCache{class: of.Type, field: field, mayBeHidden: (field == nil || internal) && (isCountName(n.name) || n.name == "cause" || n.name == "frames")}
	}
	if cache.mayBeHidden && isCountName(n.name) {
		if length, ok, err := ev.length(of); err != nil {
			return false, ev.unreadable(n, err)
		} else if ok {
			s.result = numberOf(int64(length))
			return true, nil
		}
	} else if cache.mayBeHidden {
		if found, failure = ev.listedMember(n, s, of); found || failure != nil {
			return found, failure
		}
	}
	if cache.field == nil {
		return ev.trait(n, s, of)
	}
	if s.result.in, s.result.declared, s.result.other = of.in, cache.field.Type, nil; ev.directField(of, cache.field, &s.result) {
		return true, nil
	}
	if s.result.Value = of.in.Field(&of.Value, cache.field); s.result.Kind == model.KindInline { // a struct that only wraps another value gives way to that
		s.result.Value = of.in.Node(s.result.Value).Value
	}
	return true, nil
}

// readType fills in that of an object.
func (ev *Evaluator) readType(o *operand) (err error) {
	if o.Type == nil && ev.direct != nil {
		o.Type = ev.direct.TypeOf(o.Ref)
	}
	if o.Type == nil {
		o.Type, err = o.in.TypeOf(o.Ref)
	}
	return err
}

// length counts the items of an array, a text or a collection.
func (ev *Evaluator) length(o *operand) (length int, hasItems bool, err error) {
	if length, ok := ev.directLength(o); ok {
		return length, true, nil
	}
	if _, length, isText, err := o.units(0); isText || err != nil {
		return length, true, err
	}
	if !o.isComposite() {
		if value := o.value(); value.Elements != nil {
			return value.Elements.Len, true, nil
		}
		return 0, false, nil
	}
	node := o.node()
	shape, hasItems := node.Shape()
	if !hasItems {
		err = node.Problem()
	}
	return shape.Len, hasItems, err
}

// listedMember is member for a value that lists its own, as a class does.
func (ev *Evaluator) listedMember(n *node, s *site, of *operand) (bool, *Error) {
	value := of.value()
	if value.Elements != nil && value.in == nil && isCountName(n.name) {
		s.result = numberOf(int64(value.Elements.Len))
		return true, nil
	}
	return ev.find(n, s, value.Members, n.name)
}

// find reads the member with a name, among those that list gives.
func (ev *Evaluator) find(n *node, s *site, list func() ([]Member, error), name string) (bool, *Error) {
	members, err := list()
	if err != nil {
		return false, ev.unreadable(n, err)
	}
	i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name && !m.internal })
	if i < 0 {
		return false, nil
	}
	value := members[i].Read()
	if _, ambiguous := errors.AsType[*ambiguousError](value.Err); ambiguous {
		return false, ev.mistakef(n, "%w", value.Err)
	}
	s.result = operandOf(value)
	return true, nil
}

// trait reads what is known of an object besides its fields.
func (ev *Evaluator) trait(n *node, s *site, of *operand) (bool, *Error) {
	switch name := strings.TrimPrefix(n.name, "$"); {
	case name == className:
		s.result = textOf(of.Type.Name)
		s.result.other.typeOf = of.Type
	case of.Kind != model.KindObject:
		return false, nil
	case name == retainedName || name == reachableName:
		return true, ev.weigh(n, &s.result, of, name)
	case name == shallowName && of == &ev.object:
		s.result = numberOf(int64(ev.size))
	case name == addressName:
		addr, err := of.in.Address(of.Ref)
		s.result = operand{Value: model.Value{Kind: model.KindPointer, Bits: uint64(addr), Err: err}, in: of.in}
	default:
		if class, isClass := ev.classOf(of); isClass {
			return ev.find(n, s, class.Members, n.name)
		}
		return false, nil
	}
	return true, nil
}

// classOf returns the class that an object stands for, whose static fields are then its members.
func (ev *Evaluator) classOf(object *operand) (Value, bool) {
	if recorded, ok := ev.scope.(*Recorded); ok {
		return recorded.classAt(mem.Addr(object.Ref))
	}
	return Value{}, false
}

func (ev *Evaluator) weigh(n *node, into, of *operand, trait string) *Error {
	recorded, _ := ev.scope.(*Recorded)
	if recorded == nil || recorded.Retained == nil {
		return ev.mistakef(n, "%s needs the graph of the heap: ask `corewalk heap top`, `heap objects` or `explore`", trait)
	}
	bytes, reachable := recorded.Retained(mem.Addr(of.Ref))
	if *into = truthOf(reachable); trait == retainedName {
		*into = numberOf(int64(bytes))
	}
	return nil
}

// noField names the nearest field, or else the first few.
func noField(of *operand, source, name string) error {
	const mostListed = 12
	value := of.value()
	members, _ := value.Members()
	names, kind := namesOf(members), "field"
	if of.isComposite() && of.Type != nil {
		source = of.Type.Name
	} else if source == "" {
		source = "the element"
	}
	if value.Classes != nil {
		kind = "static field"
	}
	hint := didYouMean(name, names)
	if hint == "" && of.isComposite() {
		hint = didYouMean(name, traitNames)
	}
	if hint == "" && len(names) > 0 {
		hint = "; it has " + strings.Join(names[:min(len(names), mostListed)], ", ")
		if len(names) > mostListed {
			hint += fmt.Sprintf(" and %d more", len(names)-mostListed)
		}
	}
	return fmt.Errorf("%s has no %s %q%s", source, kind, name, hint)
}

func (ev *Evaluator) field(n *node, s *site) *Error {
	before := n.operands[0]
	if n.name == "HasValue" || n.name == "Value" { // a nullable has given way to its value
		if content, err := ev.readable(before); err == nil && content.isNullable() && (n.name == "HasValue" || !content.isNull()) {
			if s.result = *content; n.name == "HasValue" {
				s.result = truthOf(!content.isNull())
			}
			return nil
		}
	}
	whole, err := ev.nonNull(before)
	if err != nil {
		if err.Failure == Mistake && isName(n) {
			return ev.qualified(n, s, err)
		}
		return err
	}
	isClass := whole.other != nil && whole.other.Classes != nil
	if found, err := ev.member(n, s, whole); found || err != nil {
		s.settled = err == nil && isClass
		return err
	}
	if s.unknown == nil && before.op == token.IDENT && !isClass { // as in C#'s State == State.Open, where a field has its type's name
		if class, exists := ev.scope.Global(before.name); exists && class.Fields != nil && class.in == nil {
			if found, err := ev.find(n, s, class.Members, n.name); found || err != nil {
				s.settled = err == nil
				return err
			}
		}
	}
	if s.member.missing == nil || !whole.isComposite() {
		s.member.missing = ev.mistakef(n, "%w", noField(whole, before.source, n.name))
	}
	if isClass && isName(n) {
		return ev.qualified(n, s, s.member.missing)
	}
	s.unknown = s.member.missing
	return s.member.missing
}
