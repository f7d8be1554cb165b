package show

import (
	"cmp"
	"errors"

	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Classes is the model.Classes of one instant. A class's address is that of its mirror.
type Classes struct {
	*Reader
	Tables *vmstructs.Tables
	Values *lang.Expander
}

// Loaded implements model.Classes.
func (c Classes) Loaded() (names []model.ClassName, lost error) {
	r := c.objects.Memory.Reader()
	if r.Fail(c.objects.FormatErr); c.Compacting {
		r.Fail(ErrCompacting)
	}
	for addr := range c.objects.Meta.Hierarchy(r).All(r) {
		class, err := c.objects.Meta.Class(addr)
		if err == nil && !class.Shape.IsArray() {
			own := c.objects.Memory.Reader()
			if mirror := c.objects.Mirror(own, class); mirror != 0 {
				names = append(names, model.ClassName{Name: class.Name, Address: mirror})
			}
			err = own.Err()
		}
		lost = cmp.Or(lost, err)
	}
	return names, cmp.Or(r.Err(), lost)
}

// Type implements model.Classes.
func (c Classes) Type(class mem.Addr) (*model.Type, error) { return c.Mirrored(model.Ref(class)) }

func (c Classes) at(mirror mem.Addr) (*meta.Class, error) {
	instance, r := c.instance(model.Ref(mirror))
	class, err := c.objects.Meta.Class(instance.Mirrored())
	return class, cmp.Or(r.Err(), err)
}

// Statics implements model.Classes.
func (c Classes) Statics(mirror mem.Addr) (all []model.Variable, _ error) {
	class, err := c.at(mirror)
	if err != nil {
		return nil, err
	}
	lineage, err := c.objects.Meta.Lineage(class)
	for _, holder := range lineage {
		statics, staticsErr := c.Reader.Statics(holder)
		r := c.objects.Memory.Reader()
		if inUse := c.objects.Meta.Hierarchy(r).InUse(r, holder.Addr); !inUse && r.Err() == nil {
			java.MarkUninitialized(statics)
		}
		all, err = append(all, statics...), errors.Join(err, staticsErr)
	}
	return all, err
}

// Loader implements model.Classes.
func (c Classes) Loader(mirror mem.Addr) (where string, stopped bool) {
	r := c.objects.Memory.Reader()
	class, err := c.at(mirror)
	definers := c.objects.Definers(r, c.Tables)
	if err != nil || r.Err() != nil {
		return "", false
	}
	loader, err := definers.Of(class)
	if err != nil {
		return "", false
	}
	return java.InLoader(c.Values, loader)
}
