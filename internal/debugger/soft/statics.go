package soft

import (
	"errors"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/lang/expr"
	"corewalk/internal/vm/mono/names"
)

// Global implements expr.Scope.
func (sc *scope) Global(name string) (expr.Value, bool) {
	classes := []sdb.TypeID{sc.method.owner}
	for path := sc.method.Class.Path; len(path.Names) > 1; { // the enclosing classes
		path.Names = path.Names[:len(path.Names)-1]
		if outer, err := sc.conn.LoadType(sc.method.assembly.id, path.String()+sc.outerArguments(path)); err == nil && outer != 0 {
			classes = append(classes, outer)
		}
	}
	for _, class := range classes {
		statics, _ := sc.statics(class) // the name may yet be a type's
		if i := slices.IndexFunc(statics, func(m expr.Member) bool { return m.Name == name }); i >= 0 {
			return statics[i].Read(), true
		}
	}
	class := sc.typeNamed(name)
	if class == 0 {
		return expr.Value{}, false
	}
	value := expr.Text(name, "class "+sc.csharp(class))
	value.Fields = func() ([]expr.Member, error) { return sc.statics(class) }
	return value, true
}

// outerArguments spells the type arguments of the frame's class, if they all belong to an enclosing one.
func (sc *scope) outerArguments(outer cil.TypePath) string {
	owner, _ := sc.typeInfo(sc.method.owner) // it was read with the method
	definition, arguments, generic := strings.Cut(owner.FullName, "[[")
	if !generic || strings.Count(definition, "`") != strings.Count(outer.String(), "`") {
		return ""
	}
	return "[[" + arguments
}

// typeNamed finds a type in the frame's AppDomain: in the frame's own assembly and namespace if it can.
func (sc *scope) typeNamed(name string) sdb.TypeID {
	assemblies, _ := sc.assembliesOf(sc.thread, sc.index) // the frame's own is tried in any case
	own := slices.DeleteFunc(slices.Clone(assemblies), sc.inFramework)
	framework := slices.DeleteFunc(assemblies, func(a *assembly) bool { return !sc.inFramework(a) })
	nearby := sc.method.Class.Path.Namespace + "." + name
	for _, a := range slices.Concat([]*assembly{sc.method.assembly}, own, framework) {
		fullNames := []string{nearby, name}
		if sc.inFramework(a) && a != sc.method.assembly { // not every name that it happens to use inside
			fullNames = []string{name, "System." + name}
		} else if a.catalog != nil {
			if fullNames = a.catalog.typesNamed(name); slices.Contains(fullNames, nearby) {
				fullNames = []string{nearby}
			} else if len(fullNames) > 1 {
				fullNames = []string{name} // any other would be a guess
			}
		}
		for _, fullName := range fullNames {
			if class, err := sc.conn.LoadType(a.id, strings.TrimPrefix(fullName, ".")); err == nil && class != 0 {
				return class
			}
		}
	}
	return 0
}

func (sc *scope) statics(class sdb.TypeID) ([]expr.Member, error) {
	lineage, err := sc.lineage(class)
	var members []expr.Member
	for _, owner := range lineage {
		fields, err := sc.fieldsOf(owner)
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			if name := names.Field(field.Name); field.Flags&cil.FieldStatic != 0 && !generatedName.MatchString(name) {
				members = append(members, sc.member(name, field.Type, func() (sdb.Value, error) { return sc.static(owner, field) }))
			}
		}
	}
	return members, err
}

func (sc *scope) static(owner sdb.TypeID, field sdb.Field) (sdb.Value, error) {
	if t, _ := sc.typeInfo(owner); t.Definition == owner {
		return sdb.Value{}, errors.New("each instance of the generic class has its own")
	}
	if field.Flags&cil.FieldLiteral == 0 && sc.awaitsStaticConstructor(owner) {
		return sdb.Value{}, errors.New("its class has not been initialized yet")
	}
	return sc.conn.StaticValue(owner, sc.thread, field.ID)
}

func (sc *scope) awaitsStaticConstructor(class sdb.TypeID) bool {
	if done, err := sc.conn.Initialized(class); done || err != nil {
		return false
	}
	methods, _ := sc.methodsOf(class) // reading the field reports any failure
	return slices.ContainsFunc(methods, func(id sdb.MethodID) bool {
		name, _ := sc.methodName(id)
		return name == ".cctor" && !slices.ContainsFunc(sc.suspension.frames[sc.thread], func(f sdb.Frame) bool { return f.Method == id })
	})
}
