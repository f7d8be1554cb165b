package soft

import (
	"cmp"
	"regexp"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
)

// scope is a frame's variables.
type scope struct {
	*Session
	thread  sdb.ObjectID
	index   int
	frame   sdb.Frame
	method  *method
	objects *objects
}

// Scope returns the names that a thread's frame can see, until the program resumes.
func (s *Session) Scope(key int64, frame int) (expr.Scope, error) {
	thread, err := s.threadObject(key)
	if err != nil {
		return nil, err
	}
	return s.scope(thread, frame)
}

func (s *Session) scope(thread sdb.ObjectID, frame int) (expr.Scope, error) {
	if thread == s.suspension.stackLost {
		return nil, errStackLost
	}
	at, err := s.position(thread, frame)
	if err != nil {
		return nil, err
	}
	return &scope{s, thread, frame, s.suspension.frames[thread][frame], at.method, s.newObjects()}, nil
}

// slot is a variable or a field, under the compiler's name for it.
type slot struct {
	name     string
	declared sdb.TypeID
	role     model.VariableRole
	read     func() (sdb.Value, error)
}

func (sc *scope) slots() ([]slot, error) {
	if sc.frame.Native {
		return nil, nil
	}
	params, paramsErr := sc.paramsOf(sc.method.id)
	locals, localsErr := sc.localsOf(sc.method.id)
	if err := cmp.Or(paramsErr, localsErr); err != nil {
		return nil, err
	}
	if c := sc.method.assembly.catalog; !sc.method.steppable && len(sc.method.code.Points) > 0 {
		locals = c.nameLocals(sc.method.Token, sc.frame.Offset, locals)
	}
	var slots []slot
	if !sc.method.static {
		slots = append(slots, slot{"this", sc.method.owner, model.RoleThis, func() (sdb.Value, error) { return sc.conn.This(sc.thread, sc.frame.ID) }})
	}
	for _, v := range slices.Concat(params, locals) {
		// A scope that the symbols give no end lasts as long as the method.
		if offset := max(sc.frame.Offset, 0); v.Slot < 0 || v.Start <= offset && (offset < v.End || v.End <= v.Start) {
			role := model.RoleLocal
			if v.Slot < 0 {
				role = model.RoleArgument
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
	closureVariable = regexp.MustCompile(`^(?:CS\$)?<>8__|^\$locvar\d|^<>f__ref\$`)
	outerThis       = regexp.MustCompile(`^<>4__this$|^\$this$|^<>f__this$`)
	generatedName   = regexp.MustCompile(`[<$]`)
	generatedClass  = regexp.MustCompile(`^<.*>(?:c|d__)`)
)

// Variables implements expr.Scope. It shows variables where the programmer declared them.
func (sc *scope) Variables() ([]expr.Member, error) {
	slots, err := sc.slots()
	if err != nil {
		return nil, err
	}
	var members []expr.Member
	if sc.suspension.exception != 0 && sc.suspension.thrower == sc.thread {
		members = append(members, sc.member("$exception", 0, func() (sdb.Value, error) { return sdb.Value{Kind: cil.KindClass, Object: sc.suspension.exception}, nil }))
	}
	for _, slot := range slots {
		members = sc.unpack(members, slot, 0)
	}
	return members, sc.conn.Err()
}

func (sc *scope) unpack(members []expr.Member, v slot, depth int) []expr.Member {
	if variable := csharp.HoistedVariable(v.name); variable != "" {
		v.name = variable
	} else if outerThis.MatchString(v.name) {
		v.name, v.role = "this", model.RoleThis
	}
	// The variables that a local function captures come to it in a parameter with no name.
	if (v.name == "this" || v.name == "" || closureVariable.MatchString(v.name)) && sc.isGenerated(v.declared) {
		raw, err := v.read()
		if err != nil || depth == maxNesting {
			return members
		}
		for _, field := range sc.captured(raw) {
			members = sc.unpack(members, field, depth+1)
		}
		return members
	}
	if v.name == "" || generatedName.MatchString(v.name) {
		return members
	}
	member := sc.member(v.name, v.declared, v.read)
	member.Role = cmp.Or(v.role, model.RoleLocal)
	// A captured parameter lives on in the compiler's object; what was passed is only its first value.
	if i := slices.IndexFunc(members, func(m expr.Member) bool { return m.Name == v.name }); i >= 0 && depth > 0 {
		if members[i].Role == model.RoleArgument && sc.pastFirstLine() {
			members[i].Read = member.Read
		}
		if members[i].IsArgument() {
			return members
		}
	}
	return append(members, member)
}

// captured lists the fields of a compiler's object or struct. There are none while it has yet to be made.
func (sc *scope) captured(holder sdb.Value) (slots []slot) {
	class := holder.Type
	if holder.Object != 0 {
		class, _ = sc.conn.TypeOf(holder.Object)
	}
	if class == 0 {
		return nil
	}
	fields, _ := sc.fieldsOf(class) // Variables reports a broken connection
	for _, field := range fields {
		index := len(slots)
		if field.Flags&cil.FieldStatic != 0 || holder.Object == 0 && index >= len(holder.Fields) {
			continue
		}
		slots = append(slots, slot{name: field.Name, declared: field.Type, read: func() (sdb.Value, error) {
			if holder.Object == 0 {
				return holder.Fields[index], nil
			}
			return sc.conn.FieldValue(holder.Object, field.ID)
		}})
	}
	return slots
}

func (sc *scope) member(name string, declared sdb.TypeID, read func() (sdb.Value, error)) expr.Member {
	return expr.Member{Name: name, Read: func() expr.Value {
		return expr.NewValue(sc.objects.expander, model.Variable{Name: name, Type: sc.csharp(declared), Value: sc.objects.value(read())})
	}}
}

// pastFirstLine reports whether the code that copies captured parameters has run.
func (sc *scope) pastFirstLine() bool {
	points := sc.method.code.Points
	return len(points) > 0 && sc.frame.Offset > points[0].Offset
}

func (sc *scope) isGenerated(class sdb.TypeID) bool {
	name, err := sc.typeName(class)
	return err == nil && len(name.Path.Names) > 0 && generatedClass.MatchString(name.Path.Names[len(name.Path.Names)-1])
}
