package soft

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/report"
)

// scope is a frame's variables.
type scope struct {
	*Session
	thread sdb.ObjectID
	index  int
	frame  sdb.Frame
	method *method
}

// Scope implements debugger.Stopped.
func (s *Session) Scope(key int64, frame int) (debugger.Scope, error) {
	thread, err := s.threadObject(key)
	if err != nil {
		return nil, err
	}
	return s.scope(thread, frame)
}

func (s *Session) scope(thread sdb.ObjectID, frame int) (debugger.Scope, error) {
	at, err := s.position(thread, frame)
	if err != nil {
		return nil, err
	}
	return &scope{s, thread, frame, s.moment.frames[thread][frame], at.method}, nil
}

// slot is a variable or a field, under the compiler's name for it.
type slot struct {
	name     string
	declared sdb.TypeID
	role     report.Role
	read     func() (sdb.Value, error)
}

func (sc *scope) slots() ([]slot, error) {
	if sc.frame.Native {
		return nil, nil
	}
	params, paramsErr := sc.params.get(sc.method.id)
	locals, localsErr := sc.locals.get(sc.method.id)
	if err := firstError(paramsErr, localsErr); err != nil {
		return nil, err
	}
	if c := sc.method.assembly.catalog; !sc.method.steppable && len(sc.method.code.Points) > 0 {
		locals = c.nameLocals(sc.method.Token, sc.frame.Offset, locals)
	}
	var slots []slot
	if !sc.method.static {
		slots = append(slots, slot{"this", sc.method.owner, report.RoleThis, func() (sdb.Value, error) { return sc.conn.This(sc.thread, sc.frame.ID) }})
	}
	for _, v := range slices.Concat(params, locals) {
		// A scope that the symbols give no end lasts as long as the method.
		if offset := max(sc.frame.Offset, 0); v.Slot < 0 || v.Start <= offset && (offset < v.End || v.End <= v.Start) {
			role := report.RoleLocal
			if v.Slot < 0 {
				role = report.RoleArgument
			}
			slots = append(slots, slot{v.Name, v.Type, role, func() (sdb.Value, error) {
				return sc.conn.FrameValue(sc.thread, sc.frame.ID, v.Slot)
			}})
		}
	}
	return slots, nil
}

// Compilers move the variables of lambdas, iterators and async methods into fields of classes of their own.
var (
	carrier     = regexp.MustCompile(`^(?:CS\$)?<>8__|^\$locvar\d|^<>f__ref\$`)
	outerThis   = regexp.MustCompile(`^<>4__this$|^\$this$|^<>f__this$`)
	hoisted     = regexp.MustCompile(`^<([^<>]+)>5?__\d`)
	madeUp      = regexp.MustCompile(`[<$]`)
	madeUpClass = regexp.MustCompile(`^<.*>(?:c|d__)`)
)

// Variables implements debugger.Scope. It shows variables where the programmer declared them.
func (sc *scope) Variables() ([]debugger.Member, error) {
	slots, err := sc.slots()
	if err != nil {
		return nil, err
	}
	var members []debugger.Member
	if sc.moment.exception != 0 && sc.moment.thrower == sc.thread {
		members = append(members, sc.exceptionMember())
	}
	for _, slot := range slots {
		members = sc.unpack(members, slot, 0)
	}
	return members, sc.conn.Err()
}

func (sc *scope) unpack(members []debugger.Member, v slot, depth int) []debugger.Member {
	if match := hoisted.FindStringSubmatch(v.name); match != nil {
		v.name = match[1]
	} else if outerThis.MatchString(v.name) {
		v.name, v.role = "this", report.RoleThis
	}
	// The variables that a local function captures come to it in a parameter with no name.
	if (v.name == "this" || v.name == "" || carrier.MatchString(v.name)) && sc.isMadeUp(v.declared) {
		raw, err := v.read()
		if err != nil || depth == maxNesting {
			return members
		}
		fields, _ := sc.instanceSlots(raw) // none while the compiler's object has yet to be made
		for _, field := range fields {
			members = sc.unpack(members, field, depth+1)
		}
		return members
	}
	if v.name == "" || madeUp.MatchString(v.name) {
		return members
	}
	member := sc.member(v.name, v.declared, v.read)
	member.Role = cmp.Or(v.role, report.RoleLocal)
	// A captured parameter lives on in the compiler's object; what was passed is only its first value.
	if i := slices.IndexFunc(members, func(m debugger.Member) bool { return m.Name == v.name }); i >= 0 && depth > 0 {
		if members[i].Role == report.RoleArgument && sc.pastFirstLine() {
			members[i].Read = member.Read
		}
		if members[i].IsArgument() {
			return members
		}
	}
	return append(members, member)
}

// pastFirstLine reports whether the code that copies captured parameters has run.
func (sc *scope) pastFirstLine() bool {
	points := sc.method.code.Points
	return len(points) > 0 && sc.frame.Offset > points[0].Offset
}

func (sc *scope) isMadeUp(class sdb.TypeID) bool {
	name, err := sc.typeName(class)
	return err == nil && len(name.Path.Names) > 0 && madeUpClass.MatchString(name.Path.Names[len(name.Path.Names)-1])
}

// Global implements debugger.Scope.
func (sc *scope) Global(name string) (debugger.Value, bool) {
	classes := []sdb.TypeID{sc.method.owner}
	for path := sc.method.Class.Path; len(path.Names) > 1; { // the enclosing classes
		path.Names = path.Names[:len(path.Names)-1]
		if outer, err := sc.conn.LoadType(sc.method.assembly.id, path.String()+sc.outerArguments(path)); err == nil && outer != 0 {
			classes = append(classes, outer)
		}
	}
	for _, class := range classes {
		statics, _ := sc.statics(class) // the name may yet be a type's
		if i := slices.IndexFunc(statics, func(m debugger.Member) bool { return m.Name == name }); i >= 0 {
			return statics[i].Read(), true
		}
	}
	class := sc.typeNamed(name)
	if class == 0 {
		return debugger.Value{}, false
	}
	return debugger.Value{
		Variable: report.Variable{Name: name, Value: "class " + sc.csharp(class)},
		Fields:   func() ([]debugger.Member, error) { return sc.statics(class) },
	}, true
}

// outerArguments spells the type arguments of the frame's class, if they all belong to an enclosing one.
func (sc *scope) outerArguments(outer cil.TypePath) string {
	fullName := sc.types.answers[sc.method.owner].FullName
	definition, arguments, generic := strings.Cut(fullName, "[[")
	if !generic || strings.Count(definition, "`") != strings.Count(outer.String(), "`") {
		return ""
	}
	return "[[" + arguments
}

// typeNamed finds a type in the frame's AppDomain: in the frame's own assembly and namespace if it can.
func (sc *scope) typeNamed(name string) sdb.TypeID {
	assemblies, _ := sc.assembliesOf(sc.thread, sc.index) // the frame's own is tried in any case
	slices.SortStableFunc(assemblies, func(a, b *assembly) int { return rank(sc.inFramework(a)) - rank(sc.inFramework(b)) })
	nearby := sc.method.Class.Path.Namespace + "." + name
	for _, a := range append([]*assembly{sc.method.assembly}, assemblies...) {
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

func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}

func (sc *scope) statics(class sdb.TypeID) ([]debugger.Member, error) {
	lineage, err := sc.lineage(class)
	var members []debugger.Member
	for _, owner := range lineage {
		fields, err := sc.fields.get(owner)
		if err != nil {
			return nil, err
		}
		for _, field := range fields {
			if name := fieldName(field.Name); field.Flags&cil.FieldStatic != 0 && !madeUp.MatchString(name) {
				members = append(members, sc.member(name, field.Type, func() (sdb.Value, error) { return sc.static(owner, field) }))
			}
		}
	}
	return members, err
}

func (sc *scope) static(owner sdb.TypeID, field sdb.Field) (sdb.Value, error) {
	if sc.types.answers[owner].Definition == owner {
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
	methods, _ := sc.methodLists.get(class) // reading the field reports any failure
	return slices.ContainsFunc(methods, func(id sdb.MethodID) bool {
		name, _ := sc.methodNames.get(id)
		return name == ".cctor" && !slices.ContainsFunc(sc.moment.frames[sc.thread], func(f sdb.Frame) bool { return f.Method == id })
	})
}
