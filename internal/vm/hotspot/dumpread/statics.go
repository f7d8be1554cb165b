package dumpread

import (
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// classes is the model.Classes of a dump. A class's address is its id.
type classes struct{ values *Values }

func (c classes) Loaded() (names []model.ClassName, _ error) {
	for _, class := range c.values.dump.Classes {
		if class.ID != 0 && class.Element == 0 {
			names = append(names, model.ClassName{Name: class.Name, Address: class.ID})
		}
	}
	return names, nil
}

func (c classes) Type(id mem.Addr) (*model.Type, error) { return c.values.Mirrored(model.Ref(id)) }

func (c classes) Statics(id mem.Addr) (all []model.Variable, _ error) {
	for class := c.values.dump.ClassWithID(id); class != nil; class = class.Super {
		statics := c.values.Statics(class)
		if slices.ContainsFunc(class.Statics, c.isInitLock) {
			java.MarkUninitialized(statics)
		}
		all = append(all, statics...)
	}
	return all, nil
}

// isInitLock knows the lock that HotSpot drops when it has initialized a class.
func (c classes) isInitLock(static hprof.Static) bool {
	return (static.Name == "init_lock" || static.Name == "<init_lock>") && c.values.isInvented(static) && value{static.Type, static.Data}.ref() != 0
}

func (c classes) Loader(id mem.Addr) (where string, stopped bool) {
	return java.InLoader(c.values.Expander, c.values.loaderAt(c.values.dump.ClassWithID(id).Loader))
}
