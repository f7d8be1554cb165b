package expr

import (
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// isInstance goes by base classes. Interfaces are not known of every target.
func (ev *Evaluator) isInstance(n *node) (bool, *Error) {
	o, failure := ev.readable(n.operands[0])
	switch {
	case failure != nil || o.isNull():
		return false, failure
	case o.in == nil || o.Type == nil && !o.isComposite():
		return false, ev.mistakef(n, "%s is no object; to ask whether it has a value, write != null", n.operands[0].source)
	}
	err := ev.readType(o)
	if err != nil {
		return false, ev.unreadable(n.operands[0], err)
	}
	s := &ev.sites[n.number]
	holds, known := s.byType[o.Type]
	if !known {
		if holds, err = extends(o.in, o.Type, lang.ClassTests(n.name)[lang.Generic]); err != nil {
			return false, ev.unreadable(n.operands[0], err)
		}
		if s.remember(o.Type, holds); !holds && !strings.HasSuffix(n.name, "[]") {
			ev.checkClass(n)
		}
	}
	if holds {
		s.successes++
	}
	return holds, nil
}

// checkClass notes the mistake that a test of a class is, if it turns out never to hold.
func (ev *Evaluator) checkClass(n *node) {
	recorded, _ := ev.scope.(*Recorded)
	if class, exists := ev.scope.Global(n.name); !exists {
		_ = ev.mistakef(n, "%w", ev.unknownClass(n.name))
	} else if recorded == nil || recorded.MayBeInterface(class.Classes) {
		_ = ev.mistakef(n, "%s is no base class of %s; whether it is an interface of it is not known", n.name, n.operands[0].source)
	}
}

// extends reports whether a class, or a base class of it, has a name that passes a test.
func extends(values *lang.Expander, class *model.Type, named func(string) bool) (bool, error) {
	lineage, err := values.Lineage(class)
	for _, base := range lineage {
		if named(base.Name) || named(base.Definition) {
			return true, nil
		}
	}
	return false, err
}
