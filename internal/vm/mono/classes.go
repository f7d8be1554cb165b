package mono

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/loader"
)

// classes is the model.Classes of one instant. Each domain has its own static fields, so a class's address is that
// of its vtable there; or of its MonoClass, if no domain has used it.
type classes struct{ *valueReader }

func (c classes) Loaded() (names []model.ClassName, lost error) {
	used := map[mem.Addr]bool{}
	add := func(class *loader.Class, err error, addr mem.Addr) {
		if lost = cmp.Or(lost, err); err == nil && class.Name.Elem == nil {
			name := model.ClassName{Name: class.Name.CSharp(), Address: addr}
			if path := class.Name.Path; path.Namespace == "System" && !strings.Contains(name.Name, ".") {
				name.Alias = path.String()
			}
			names, used[class.Addr] = append(names, name), true
		}
	}
	for _, domain := range c.loader.Domains() {
		vtables, err := c.loader.VTables(domain)
		lost = cmp.Or(lost, err)
		for _, vtable := range vtables {
			if class, err := c.loader.ClassOfVTable(vtable); !errors.Is(err, loader.ErrNotObject) {
				add(class, err, vtable)
			}
		}
	}
	for _, addr := range c.loader.Classes() {
		if class, err := c.loader.Class(addr); err == nil && !used[addr] {
			add(class, nil, addr)
		}
	}
	return names, lost
}

// at returns no domain for a class that none has used.
func (c classes) at(addr mem.Addr) (*loader.Class, *loader.Domain, error) {
	if class, err := c.loader.Class(addr); err == nil {
		return class, nil, nil
	}
	class, err := c.loader.ClassOfVTable(addr)
	return class, c.loader.DomainAt(c.memory.Reader().Ptr(addr.Add(loader.VTableDomain))), err
}

func (c classes) Type(addr mem.Addr) (*model.Type, error) {
	class, _, err := c.at(addr)
	if err != nil {
		return nil, err
	}
	return c.objects.typeOf(class), nil
}

func (c classes) Statics(addr mem.Addr) (statics []model.Variable, _ error) {
	class, domain, err := c.at(addr)
	if err != nil {
		return nil, err
	}
	if enum := c.objects.typeOf(class); enum.Constants != nil { // the runtime need not have read its fields
		for _, constant := range enum.Constants {
			value := csharp.Primitive(c.loader.StorageOf(class).Kind, constant.Bits)
			value.Type = enum
			statics = append(statics, model.Variable{Name: constant.Name, Role: model.RoleStatic, Type: enum.Name, Value: value})
		}
		return statics, nil
	}
	if fields, err := c.loader.Fields(class); domain == nil && fields == nil && err == nil {
		return nil, model.ErrUnusedClass
	}
	ancestors, err := c.loader.Ancestors(class)
	for _, holder := range ancestors {
		fields, fieldsErr := c.loader.Fields(holder)
		err = cmp.Or(err, fieldsErr)
		for _, field := range fields {
			if field.Flags&cil.FieldLiteral != 0 {
				statics = append(statics, c.constant(holder, field))
			} else if field.Flags&cil.FieldStatic != 0 {
				statics = append(statics, c.static(holder, field, domain))
			}
		}
	}
	return statics, err
}

var errConstant = errors.New("it is a constant, which is only in the assembly; `corewalk il` shows it")

// constant reads one that is a number.
func (c classes) constant(class *loader.Class, field loader.Field) model.Variable {
	v := model.Variable{Name: field.Name, Role: model.RoleStatic, Value: model.Value{Err: errConstant}}
	storage, err := c.loader.Storage(field.Type)
	if err != nil || storage.Kind.Size() == 0 {
		return v
	}
	constants := c.objects.constants(loader.Storage{Class: class, Kind: storage.Kind})
	if i := slices.IndexFunc(constants, func(constant model.Constant) bool { return constant.Name == field.Name }); i >= 0 {
		if v.Type, v.Value = storage.Name.CSharp(), csharp.Primitive(storage.Kind, constants[i].Bits); storage.Class != nil {
			v.Value.Type = c.objects.typeOf(storage.Class)
		}
	}
	return v
}

func (c classes) Loader(addr mem.Addr) (where string, stopped bool) {
	class, domain, err := c.at(addr)
	if err != nil {
		return "", false
	}
	where = "of " + c.loader.ModuleName(class.Image)
	if domain != nil {
		where += fmt.Sprintf(" in domain %d", domain.ID)
	}
	return where, false
}
