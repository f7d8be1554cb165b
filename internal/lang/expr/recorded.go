package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
)

// Recorded is the Scope of a program that does not run. It has every loaded class, and every object by its address.
type Recorded struct {
	*Classes
	// Locals and Class are those of a frame, if there is one.
	Locals []Member
	Class  string
	// Retained may be nil.
	Retained func(object mem.Addr) (bytes mem.Offset, reachable bool)
	// chosen, if set, stands for all the classes that it can't be told from by name.
	chosen mem.Addr
}

// Classes finds the classes of a program by the names that users give them.
type Classes struct {
	values *lang.Expander
	loaded func() ([]model.ClassName, error)
	byName map[string][]model.ClassName
	byAddr func() map[mem.Addr]model.ClassName
}

// NewClasses returns those of the program whose values these are. It lists them when it first needs to.
func NewClasses(values *lang.Expander) *Classes {
	c := &Classes{values: values, byName: map[string][]model.ClassName{}}
	c.loaded = sync.OnceValues(func() ([]model.ClassName, error) {
		if values == nil || values.Classes == nil {
			return nil, model.Unsupported("the target has no managed classes to read", "")
		}
		return values.Classes.Loaded()
	})
	c.byAddr = sync.OnceValue(func() map[mem.Addr]model.ClassName {
		loaded, _ := c.loaded()
		byAddr := make(map[mem.Addr]model.ClassName, len(loaded))
		for _, class := range loaded {
			byAddr[class.Address] = class
		}
		return byAddr
	})
	return c
}

// Named returns the classes that pass the strictest test of a name that any passes, with those of stopped applications last.
// Letter case counts.
func (c *Classes) Named(name string) []model.ClassName {
	return memo.Get(c.byName, name, func() (found []model.ClassName) {
		simple := lang.SimpleName(name)
		candidates := c.Matching(func(whole string) bool { return strings.Contains(whole, simple) })
		for _, test := range lang.ClassTests(name)[:lang.AnyCase] {
			if found = named(candidates, test); len(found) > 0 {
				break
			}
		}
		stopped := map[mem.Addr]int{}
		for i := 0; i < len(found) && len(found) > 1; i++ {
			if _, isStopped := c.values.Classes.Loader(found[i].Address); isStopped {
				stopped[found[i].Address] = 1
			}
		}
		slices.SortFunc(found, func(a, b model.ClassName) int {
			return cmp.Or(cmp.Compare(stopped[a.Address], stopped[b.Address]), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Address, b.Address))
		})
		return found
	})
}

// Matching returns the classes whose names pass a test.
func (c *Classes) Matching(test func(whole string) bool) []model.ClassName {
	loaded, _ := c.loaded() // Unknown tells of a failure
	return named(loaded, test)
}

// Values returns what reads the program's objects.
func (c *Classes) Values() *lang.Expander { return c.values }

// MayBeInterface reports whether one of some classes has no fields and extends nothing. Not all evidence tells more.
func (c *Classes) MayBeInterface(classes []model.ClassName) bool {
	return slices.ContainsFunc(classes, func(name model.ClassName) bool {
		class, err := c.values.Classes.Type(name.Address)
		return err != nil || c.values.IsBare(class)
	})
}

func named(classes []model.ClassName, test func(whole string) bool) (found []model.ClassName) {
	for _, class := range classes {
		if test(class.Name) || class.Alias != "" && test(class.Alias) {
			found = append(found, class)
		}
	}
	return found
}

// Unknown returns the error for a name that no class has.
func (c *Classes) Unknown(name string) error {
	loaded, err := c.loaded()
	if err != nil {
		return fmt.Errorf("no class %q was found: %w", name, err)
	}
	simple := make([]string, len(loaded))
	for i, class := range loaded {
		simple[i] = lang.SimpleName(class.Name)
	}
	hint := didYouMean(lang.SimpleName(name), simple)
	if i := slices.Index(simple, lang.SimpleName(name)); i >= 0 {
		hint = "; did you mean " + loaded[i].Name + "?"
	}
	return fmt.Errorf("no class %q is loaded%s", name, hint)
}

// Describe names a class with what tells it from its namesakes.
func (c *Classes) Describe(class model.ClassName) string {
	where, _ := c.values.Classes.Loader(class.Address)
	return strings.TrimSpace(class.Name + " " + where)
}

// Variables implements Scope.
func (r *Recorded) Variables() ([]Member, error) { return r.Locals, nil }

// Global implements Scope.
func (r *Recorded) Global(name string) (Value, bool) {
	if isAddress(name) {
		addr, err := strconv.ParseUint(name[1:], 0, 64)
		if class, isClass := r.classAt(mem.Addr(addr)); isClass {
			return class, true
		}
		if err != nil || r.values == nil {
			return Value{}, false
		}
		return NewValue(r.values, model.Variable{Value: model.Reference(model.Ref(addr))}), true
	}
	for class := r.Class; class != ""; class = class[:max(strings.LastIndexAny(class, "$+/"), 0)] {
		statics, _ := r.statics(r.Named(class)) // the name may yet be a class's
		if i := slices.IndexFunc(statics, func(m Member) bool { return m.Name == name }); i >= 0 {
			return statics[i].Read(), true
		}
	}
	classes := r.Named(name)
	if i := slices.IndexFunc(classes, func(class model.ClassName) bool { return class.Address == r.chosen }); i >= 0 {
		classes = classes[i : i+1]
	}
	if len(classes) == 0 {
		return Value{}, false
	}
	return r.classValue(classes), true
}

// At returns the class that has an address.
func (c *Classes) At(addr mem.Addr) (model.ClassName, bool) {
	class, found := c.byAddr()[addr]
	return class, found
}

func (c *Classes) classAt(addr mem.Addr) (Value, bool) {
	class, found := c.At(addr)
	if !found {
		return Value{}, false
	}
	return c.classValue([]model.ClassName{class}), true
}

// classValue stands for all the classes of a name, since a static field may tell which is meant.
func (c *Classes) classValue(classes []model.ClassName) Value {
	value := Text("", "class "+classes[0].Name)
	value.Classes, value.Fields = classes, func() ([]Member, error) { return c.statics(classes) }
	return value
}

func (c *Classes) statics(classes []model.ClassName) (members []Member, _ error) {
	var failure error
	holders := map[string][]model.ClassName{}
	for _, class := range classes {
		statics, err := c.values.Classes.Statics(class.Address)
		if failure = cmp.Or(err, failure); err != nil && !errors.Is(err, model.ErrUnusedClass) {
			return nil, err
		}
		for _, static := range statics {
			if slices.Contains(holders[static.Name], class) { // a field that it hides
				continue
			}
			if holders[static.Name] = append(holders[static.Name], class); len(holders[static.Name]) > 1 {
				continue
			}
			members = append(members, Member{Name: static.Name, Role: model.RoleStatic, Read: func() Value {
				if len(holders[static.Name]) > 1 {
					return Value{Name: static.Name, Err: &ambiguousError{c, static.Name, holders[static.Name]}}
				}
				return NewValue(c.values, static)
			}})
		}
	}
	if members != nil {
		failure = nil
	}
	return members, failure
}

// ambiguousError is for a static field that several classes of one name have.
type ambiguousError struct {
	from    *Classes
	field   string
	classes []model.ClassName
}

func (e *ambiguousError) Error() string {
	const mostListed = 3
	var choices []string
	for _, class := range e.classes[:min(len(e.classes), mostListed)] {
		choices = append(choices, fmt.Sprintf("%v.%s for %s", class.Address, e.field, e.from.Describe(class)))
	}
	return fmt.Sprintf("%d classes of that name have a static field %s; write such as %s", len(e.classes), e.field, strings.Join(choices, ", or "))
}

// Reading is an expression's value in one of the classes that its name fits.
type Reading struct {
	Value
	// In names that class. It is empty if there is only one.
	In string
}

// Readings is Expression.Value, but it has a value for each class of a name that has the static field. If only
// some of them fail, their values have the error.
func (r *Recorded) Readings(e *Expression) ([]Reading, error) {
	value, err := e.Value(r)
	ambiguous, isAmbiguous := errors.AsType[*ambiguousError](err)
	if !isAmbiguous {
		return []Reading{{Value: value}}, err
	}
	var readings []Reading
	failures := 0
	for _, class := range ambiguous.classes {
		one := *r
		one.chosen = class.Address
		if value, err = e.Value(&one); err != nil {
			value, failures = Value{Name: e.String(), Err: err}, failures+1
		}
		readings = append(readings, Reading{value, r.Describe(class)})
	}
	if failures == len(readings) {
		return nil, readings[0].Err
	}
	return readings, nil
}
