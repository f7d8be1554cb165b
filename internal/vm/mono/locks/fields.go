package locks

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/cil"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// Limits on the search for a lock's field, which runs in the pause.
const (
	mostUsersSearched  = 4
	mostFramesSearched = 8
)

// fieldNames names each lock that a thread waits to take by a field that refers to it, and that its users' code knows.
func (rd *reading) fieldNames(uses []vm.LockUse) map[model.LockID]string {
	var wanted []model.LockID
	waiters, holders := map[model.LockID][]vm.FrameRef{}, map[model.LockID][]vm.FrameRef{}
	for _, use := range uses {
		lock, at := use.Lock, vm.FrameRef{Stack: use.Stack, Frame: max(use.Frame, 0)}
		switch {
		case use.Stack == nil || lock.Address == 0 || lock.MirrorOf != "" || lock.Kind != model.LockMonitor && lock.Kind != model.LockLibrary:
		case use.Relation == model.LockHeld && len(holders[lock]) < mostUsersSearched:
			holders[lock] = append(holders[lock], at)
		case use.Relation.Acquires() && len(waiters[lock]) < mostUsersSearched:
			if waiters[lock] = append(waiters[lock], at); len(waiters[lock]) == 1 {
				wanted = append(wanted, lock)
			}
		}
	}
	search, names := fieldSearch{reading: rd, candidates: map[*callstack.Site][]classField{}}, map[model.LockID]string{}
	for _, lock := range wanted {
		for _, user := range slices.Concat(waiters[lock], holders[lock]) {
			if field, found := search.inFrames(user.Stack.Frames[user.Frame:], lock); found {
				names[lock] = field.String()
				break
			}
		}
	}
	return names
}

// classField is a field with the class that declares it.
type classField struct {
	loader.Field
	class *loader.Class
}

// String leaves out the namespace, and the arguments of a generic class.
func (field classField) String() string {
	var parts []string
	for _, name := range field.class.Name.Path.Names {
		bare, _, _ := strings.Cut(name, "`")
		parts = append(parts, bare)
	}
	return strings.Join(append(parts, field.SourceName()), ".")
}

type fieldSearch struct {
	*reading
	candidates map[*callstack.Site][]classField
}

// inFrames searches the youngest frames of the program's own code.
func (search *fieldSearch) inFrames(frames []unwind.Frame, lock model.LockID) (classField, bool) {
	var own []int
	for i := 0; i < min(len(frames), engine.MaxScannedFrames) && len(own) < mostFramesSearched; i++ {
		if class, _ := callstack.MethodOf(&frames[i]); class != "" && !csharp.IsFrameworkClass(class) {
			own = append(own, i)
		}
	}
	objects := sync.OnceValue(func() []mem.Addr { return search.objectsIn(frames, own) })
	for _, i := range own {
		at := callstack.SiteOf(&frames[i])
		domain := search.loader.DomainAt(cmp.Or(at.Unit.Domain, search.loader.Layout.Root))
		for _, field := range memo.Get(search.candidates, at, func() []classField { return search.knownAt(at) }) {
			if field.Flags&cil.FieldStatic != 0 && search.staticHolds(field, domain, lock) ||
				field.Flags&cil.FieldStatic == 0 && slices.ContainsFunc(objects(), func(object mem.Addr) bool { return search.instanceHolds(field, object, lock) }) {
				return field, true
			}
		}
	}
	return classField{}, false
}

// objectsIn lists the objects to which some frames point.
func (search *fieldSearch) objectsIn(frames []unwind.Frame, indices []int) (objects []mem.Addr) {
	for _, i := range indices {
		for _, addr := range search.objectWords(frames, i) {
			if layout.MayPoint(addr) && search.loader.DomainOf(search.Memory.Search(), addr) != nil {
				objects = append(objects, addr)
			}
		}
	}
	return objects
}

// knownAt lists the fields that a method loads, the last before its place first, and then those of its class and the classes around that.
func (search *fieldSearch) knownAt(at *callstack.Site) (fields []classField) {
	body, metadata := at.Unit.Body()
	if metadata == nil {
		return nil
	}
	r, image := metadata.Reader(), at.Unit.Image()
	add := func(class *loader.Class, wanted func(loader.Field) bool) {
		if class == nil || slices.ContainsFunc(class.Name.Path.Names, isGenerated) {
			return
		}
		declared, _ := search.loader.Fields(class) // a name is no more than a help
		for _, field := range declared {
			found := classField{field, class}
			if field.Offset >= 0 && field.Flags&(cil.FieldLiteral|cil.FieldHasRVA) == 0 && !isGenerated(field.SourceName()) && wanted(field) && !slices.Contains(fields, found) {
				fields = append(fields, found)
			}
		}
	}
	for _, token := range loadedFields(at, body) {
		name := r.Name(token)
		add(search.loader.ClassDefinedAs(image, r.Owner(token)), func(field loader.Field) bool { return field.Name == name })
	}
	all := func(loader.Field) bool { return true }
	method, _ := at.Unit.Method()
	for class, more, depth := r.Owner(method.Token), true, 0; more && depth < cil.MaxNesting; depth++ {
		add(search.loader.ClassDefinedAs(image, class), all)
		class, more = r.Enclosing(class)
	}
	if loaded := at.Unit.Loaded(); loaded != nil && len(loaded.Owner.Name.Args) > 0 { // it has the static fields
		add(loaded.Owner, all)
	}
	return fields
}

// isGenerated reports whether a compiler made up a name, as for a closure.
func isGenerated(name string) bool { return strings.ContainsAny(name, "<$") }

// loadedFields lists the fields of its own assembly that a method loads: from the end of the statement at a site back to the start.
func loadedFields(at *callstack.Site, body cil.Body) (fields []cil.Token) {
	instructions, _ := cil.DecodeAll(nil, body.Code)
	offset, known := at.Unit.ILOffset(at.PC)
	for _, in := range instructions {
		if in.Op.Operand() == cil.OperandField && in.Token().Table() == cil.TableField && strings.HasPrefix(in.Op.String(), "ld") {
			fields = append(fields, in.Token())
		}
		if known && in.Offset >= offset && in.Op.Calls() {
			break
		}
	}
	slices.Reverse(fields)
	return fields
}

func (search *fieldSearch) staticHolds(field classField, domain *loader.Domain, lock model.LockID) bool {
	vtable := search.loader.VTable(field.class, domain)
	if vtable == 0 {
		return false
	}
	statics, err := search.loader.Statics(field.class, vtable)
	return err == nil && search.holds(field.Field, statics, lock)
}

func (search *fieldSearch) instanceHolds(field classField, object mem.Addr, lock model.LockID) bool {
	addr := search.loader.AncestorLike(search.Memory.Search(), object, field.class)
	if addr == 0 {
		return false
	}
	// Each instance of a generic class has offsets of its own. An array's class has the token of its elements, and no fields.
	class, err := search.loader.Class(addr)
	if err != nil {
		return false
	}
	fields, _ := search.loader.Fields(class)
	i := slices.IndexFunc(fields, func(own loader.Field) bool { return own.Name == field.Name })
	// A pack needs the way to the class too.
	return i >= 0 && search.holds(fields[i], object, lock) && search.loader.DomainOf(search.Memory, object) != nil &&
		search.loader.AncestorLike(search.Memory.Metadata(), object, field.class) == addr
}

// holds reports whether a field of an object, or of a class's static data, is a lock or refers to it.
func (search *fieldSearch) holds(field loader.Field, base mem.Addr, lock model.LockID) bool {
	variable := base.Add(field.Offset)
	if lock.Class == spinLockClass {
		return variable == lock.Address
	}
	// Only the match is read for a pack.
	value := search.Memory.Search().Reader().Ptr(variable)
	if lock.Kind == model.LockLibrary && lock.Class == mutexClass {
		if !search.loader.IsInstance(value, mutexClass) || search.object(value).handle() != lock.Address {
			return false
		}
	} else if value != lock.Address {
		return false
	}
	return search.Memory.Reader().Ptr(variable) == value
}
