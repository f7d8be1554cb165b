package mono

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// variable is an argument or a local that a method declares.
type variable struct {
	name    string
	role    model.VariableRole
	storage loader.Storage
	// index counts among the arguments without this, or among the locals.
	index int
	// afterThis marks an argument of an instance method.
	afterThis bool
	// unnamed marks a local of the program that has no symbols.
	unnamed bool
}

var (
	errOutsideBody = errors.New("the frame is being set up or left")
	errMaybeUnset  = errors.New("zero, or optimised away")
	errNotKeptJIT  = errors.New("not kept")
	errNotKeptAOT  = errors.New("not kept")
)

const (
	noteLocations = "Mono keeps the locations of variables only under --debug=mdb-optimizations, or with the debugger agent."
	noteAOT       = "AOT code has no locations of variables; mono -O=-aot compiles it anew."
	noteNames     = "Locals go by number where an assembly has no symbols: build it with -debug."
)

// Locals implements vm.ValueReader.
func (s *valueReader) Locals(frames []unwind.Frame, index int) (_ [][]model.Variable, notes []string) {
	frame := &frames[index]
	var variables []model.Variable
	note := func(text string, applies bool) {
		if applies && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	declared := s.variablesOf(callstack.SiteOf(frame))
	note(noteNames, slices.ContainsFunc(declared, func(v variable) bool { return v.unnamed }))
	for _, v := range declared {
		value := s.read(frame, v)
		note(noteAOT, errors.Is(value.Err, errNotKeptAOT))
		note(noteLocations, errors.Is(value.Err, errNotKeptJIT) || errors.Is(value.Err, errMaybeUnset))
		variables = append(variables, model.Variable{Name: v.name, Role: v.role, Type: v.storage.Name.CSharp(), Value: value})
	}
	return [][]model.Variable{variables}, notes
}

func (s *valueReader) read(frame *unwind.Frame, v variable) model.Value {
	switch where, err := s.locate(frame, v); {
	case err != nil:
		return model.Value{Err: err}
	case where.Register != nil:
		return s.objects.inRegister(*where.Register, v.storage)
	case where.MayBeUnset && !s.keepsLocations() && s.isZero(where.Addr, v.storage.Size()):
		return model.Value{Err: errMaybeUnset}
	default:
		return s.objects.at(where.Addr, v.storage)
	}
}

func (s *valueReader) isZero(addr mem.Addr, size mem.Offset) bool {
	const largestStruct = 1 << 20
	data, err := s.memory.Bytes(addr, int(min(size, largestStruct)))
	return err == nil && size > 0 && !slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}

// variablesOf lists the variables that are in scope at a site. Wrappers and emitted methods have no metadata, and so none.
func (s *valueReader) variablesOf(at *callstack.Site) []variable {
	if at == nil {
		return nil
	}
	return memo.Get(s.variables, at, func() []variable { return s.declaredAt(at) })
}

func (s *valueReader) declaredAt(at *callstack.Site) (variables []variable) {
	method, _ := at.Unit.Method()
	metadata := at.Unit.Metadata()
	if method == nil || !method.HasSource() || metadata == nil {
		return nil
	}
	method = cmp.Or(at.Instance, method)
	r, domain := metadata.Reader(), cmp.Or(at.Unit.Domain, s.loader.Layout.Root)
	storage := func(t *cil.Type) loader.Storage { return s.loader.SignatureStorage(r, t, method, domain) }
	signature := r.MethodSig(r.MethodDef(method.Token).Signature)
	if signature.HasThis {
		variables = append(variables, variable{name: "this", role: model.RoleThis, storage: s.thisStorage(at, method)})
	}
	name, _ := metadata.MethodName(method.Token, cil.GenericArgs{})
	for i, param := range signature.Params {
		v := variable{name: "arg" + strconv.Itoa(i), role: model.RoleArgument, storage: storage(param), index: i, afterThis: signature.HasThis}
		if i < len(name.Params) {
			v.name = cmp.Or(name.Params[i].Name, v.name)
		}
		variables = append(variables, v)
	}
	if body, err := metadata.Body(method.Token); err == nil && !body.Locals.IsNull() {
		types, unnamed := r.Locals(body.Locals), at.Unit.Symbols() == nil && !layout.IsCorlib(at.Unit.Image().Path)
		for _, local := range s.localsInScope(at, method, len(types)) {
			variables = append(variables, variable{name: local.Name, role: model.RoleLocal, storage: storage(types[local.Slot]), index: local.Slot, unnamed: unnamed})
		}
	}
	return variables
}

// thisStorage returns a reference to an object, or for a struct's method to the struct.
func (s *valueReader) thisStorage(at *callstack.Site, method *names.Method) loader.Storage {
	this := loader.Storage{Name: method.Class, Kind: cil.KindObject}
	class, err := s.loader.ClassNamed(method.Class, cmp.Or(at.Unit.Domain, s.loader.Layout.Root))
	if loaded := at.Unit.Loaded(); loaded != nil && (err != nil || at.Instance == nil) {
		class, err = loaded.Owner, nil
	}
	if err == nil && !class.IsReference() {
		this.Kind, this.Target = cil.KindByRef, new(s.loader.StorageOf(class))
	}
	return this
}

// localsInScope names the locals that the source has at a site. Without symbols it numbers them all.
func (s *valueReader) localsInScope(at *callstack.Site, method *names.Method, count int) (locals []sym.Local) {
	symbols := at.Unit.Symbols()
	if symbols == nil {
		for slot := range count {
			locals = append(locals, sym.Local{Slot: slot, Name: "V_" + strconv.Itoa(slot)})
		}
		return locals
	}
	scopes, _ := symbols.Scopes(method.Token) // Describe reports damaged symbols
	if offset, ok := at.Unit.ILOffset(at.PC); ok {
		locals = scopes.At(offset)
	} else {
		for _, scope := range scopes {
			locals = append(locals, scope.Locals...)
		}
	}
	return slices.DeleteFunc(locals, func(local sym.Local) bool { return local.Hidden || local.Slot < 0 || local.Slot >= count })
}

// locate finds a variable in a frame.
func (s *valueReader) locate(frame *unwind.Frame, v variable) (callstack.Place, error) {
	if running, ok := frame.Code.(*callstack.Interpreted); ok {
		if v.role == model.RoleLocal {
			return running.Local(s.memory, v.index)
		}
		if v.afterThis {
			v.index++
		}
		return running.Argument(s.memory, v.index, v.storage.Kind == cil.KindValueType)
	}
	at := callstack.SiteOf(frame)
	ilMap, err := at.Unit.ILMap()
	if err != nil {
		return callstack.Place{}, err
	}
	location := locationOf(ilMap.Variables, v)
	switch {
	case location == nil && at.Unit.Kind == model.FrameAOT && s.keepsLocations():
		return callstack.Place{}, errNotKeptAOT
	case location == nil:
		return callstack.Place{}, errNotKeptJIT
	case frame.Interrupted && !at.Unit.InBody(at.PC):
		return callstack.Place{}, errOutsideBody
	}
	return callstack.Locate(s.engine, location, frame)
}

func locationOf(variables *ilmap.Variables, v variable) *ilmap.Location {
	switch {
	case variables == nil:
		return nil
	case v.role == model.RoleThis:
		return variables.This
	case v.role == model.RoleArgument && v.index < len(variables.Params):
		return &variables.Params[v.index]
	case v.role == model.RoleLocal && v.index < len(variables.Locals):
		return &variables.Locals[v.index]
	default:
		return nil
	}
}

// keepsLocations reports whether mdb-optimizations is on, which also stops the interpreter from
// optimising. It is the seventh of the flags with which the runtime's debug options start.
func (s *valueReader) keepsLocations() bool {
	const flag = 6 * 4
	if !s.roots.DebugEnabled() {
		return false
	}
	options, ok := s.engine.ExportedVariable("mini_get_debug_options")
	return ok && s.memory.Reader().U32(options.Add(flag)) == 1
}
