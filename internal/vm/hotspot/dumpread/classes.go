package dumpread

import (
	"fmt"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
)

// Classes returns those whose names are wanted, but for the classes of arrays.
func (v *Values) Classes(wanted func(name string) bool) (found []model.ClassCopy) {
	loaders := map[mem.Addr]*model.ClassLoader{}
	for _, class := range v.dump.Classes {
		if class.Element == 0 && wanted(class.Name) {
			found = append(found, dumpedClass{v, class, memo.Get(loaders, class.Loader, func() *model.ClassLoader { return v.loaderAt(class.Loader) })})
		}
	}
	return found
}

// dumpedClass is a model.ClassCopy.
type dumpedClass struct {
	values *Values
	*hprof.Class
	loader *model.ClassLoader
}

func (c dumpedClass) Describe(withMembers bool) (model.LoadedClass, error) {
	described := model.LoadedClass{Name: c.Name, Address: c.ID, Kind: c.kind(), Loader: c.loader}
	if c.Super != nil {
		described.Super = c.Super.Name
	}
	if !withMembers {
		return described, nil
	}
	for _, static := range c.values.Statics(c.Class) {
		described.Fields = append(described.Fields, model.ClassField{Name: static.Name, Type: static.Type, Modifiers: []string{"static"}})
	}
	fields, err := c.values.Fields(c.values.Type(c.Class))
	for _, field := range fields {
		described.Fields = append(described.Fields, model.ClassField{Name: field.Name, Type: field.Type})
	}
	return described, err
}

// kind is empty where a class can't be told from an interface, which a dump also has extend Object.
func (c dumpedClass) kind() string {
	switch {
	case c.Super != nil && extends(c.Super, "java.lang.Enum"):
		return "enum"
	case c.Super != nil && c.Super.Name == "java.lang.Record":
		return "record"
	case len(c.Fields) > 0 || c.Name == "java.lang.Object" || c.Super != nil && c.Super.Super != nil:
		return "class"
	default:
		return ""
	}
}

// loaderAt returns nil for the boot loader.
func (v *Values) loaderAt(id mem.Addr) *model.ClassLoader {
	if id == 0 {
		return nil
	}
	described := v.dump.loaderAt(id)
	if described.Class == "" {
		v.Gaps.Add("some class loaders", fmt.Errorf("%v is %w", id, errAbsent))
	}
	return &described
}

// loaderAt gives only the address of a loader that the dump lacks.
func (d *Dump) loaderAt(id mem.Addr) model.ClassLoader {
	described := model.ClassLoader{Address: id}
	if loader, found := d.Find(id); found {
		described.Class = loader.Class.Name
		described.Name, _ = d.text(d.fieldOf(loader, "java.lang.ClassLoader", "name").ref())
	}
	return described
}

func (dumpedClass) File() (string, []byte, error) {
	return "", nil, model.WithFix(fmt.Errorf("a heap dump has %w", model.ErrNoBytecode), fixUseCore)
}
