package code

import (
	"cmp"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/aot"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// Unit is the code of one method or stub.
type Unit struct {
	m    *Map
	Kind model.FrameKind
	Code mem.Range
	// Stub names code that is no method.
	Stub string
	// Domain owns code that the JIT or the interpreter made.
	Domain mem.Addr
	// Unwind is the call frame program, and Epilog the address that it refers to as its mark.
	Unwind []byte
	Epilog mem.Addr
	// Frameless marks a stub that leaves the stack as the call did. Freed marks what is left of a dynamic method.
	Frameless, Freed bool
	// Err says why there is no Unwind.
	Err error

	entry    entry
	compiled *aot.Method
	assembly *loader.Image
	method   *loader.Method
	name     *names.Method
	ilMap    *ilmap.Map
	nameErr  error
	ilErr    error
	// clauses caches those of JIT code.
	clauses    []aot.Clause
	clausesErr error
}

// Loaded returns the runtime's record of the method, which most AOT code lacks.
func (u *Unit) Loaded() *loader.Method { return u.method }

// Method says which method this is. It is nil for a stub.
func (u *Unit) Method() (*names.Method, error) {
	switch {
	case u.method != nil:
		return &u.method.Method, nil
	case u.compiled != nil && u.name == nil && u.nameErr == nil:
		u.name, u.nameErr = u.compiled.Name(u.m.loader.Metadata)
	case u.Kind == model.FrameAOT && u.compiled == nil:
		return nil, u.Err
	}
	return u.name, u.nameErr
}

// Image returns the image that defines the method, or else the one whose AOT code this is. It may be nil.
func (u *Unit) Image() *loader.Image {
	if u.method != nil {
		return u.method.Owner.Image
	}
	// A wrapper that wraps no method has no module.
	if method, _ := u.Method(); method != nil && method.Module != (cil.GUID{}) && method.Module != u.assembly.MVID {
		return cmp.Or(u.m.loader.ImageOf(method.Module), u.assembly)
	}
	return u.assembly
}

// Metadata returns that of the method's image, or nil.
func (u *Unit) Metadata() *cil.Image {
	if image := u.Image(); image != nil {
		metadata, _ := u.m.loader.Files.Metadata(image) // the files keep the gap
		return metadata
	}
	return nil
}

// Body returns the method's IL with the metadata that it refers to. That is nil if the method has no IL of its own at hand.
func (u *Unit) Body() (cil.Body, *cil.Image) {
	method, _ := u.Method()
	metadata := u.Metadata()
	if method == nil || !method.HasSource() || metadata == nil {
		return cil.Body{}, nil
	}
	body, _ := metadata.Body(method.Token)
	return body, metadata
}

// ILOffset returns where in the IL pc stands, if that is known. A pc of zero is not.
func (u *Unit) ILOffset(pc mem.Addr) (int, bool) {
	ilMap, _ := u.ILMap()
	offset, ok := ilMap.ILOffset(int(pc - u.Code.Start))
	return offset, ok && pc != 0
}

// Symbols returns those that describe the method's IL, or nil.
func (u *Unit) Symbols() sym.File {
	if method, _ := u.Method(); method != nil && method.HasSource() {
		return u.m.loader.Files.Lines(u.Image())
	}
	return nil
}

// ILMap returns what the compiler recorded about the code. It is empty for a stub.
func (u *Unit) ILMap() (*ilmap.Map, error) {
	if u.compiled != nil && u.ilMap == nil && u.ilErr == nil {
		var signature func() (int, bool)
		// A wrapper's arguments are not in the metadata, and nobody asks for its finer offsets.
		if method, _ := u.Method(); u.m.roots.DebugEnabled() && method != nil && method.HasSource() && u.Metadata() != nil {
			signature = func() (int, bool) {
				r := u.Metadata().Reader()
				sig := r.MethodSig(r.MethodDef(method.Token).Signature)
				return len(sig.Params), sig.HasThis
			}
		}
		u.ilMap, u.ilErr = u.compiled.ILMap(signature)
	}
	if u.ilMap == nil {
		return &ilmap.Map{}, u.ilErr
	}
	return u.ilMap, u.ilErr
}

func (m *Map) readILMap(e entry, domain mem.Addr) (*ilmap.Map, error) {
	const recordHeader = word + 4
	ilMap, r := &ilmap.Map{}, m.roots.memory.Metadata().Reader()
	// Both tables are keyed by method, which a domain may have both compiled and interpreted.
	if record := m.roots.debugRecordOf(r, domain, e.owner); record != 0 && r.Ptr(record) == e.code.Start {
		s := ilmap.NewStream(m.roots.memory, record.Add(recordHeader))
		ilMap.ReadDebugRecord(s)
		r.Fail(s.Err())
	}
	if info := m.roots.statementsOf(r, domain, e.owner); info != 0 && e.flags&isInterpreted == 0 {
		var err error
		ilMap.Statements, err = ilmap.ReadStatements(m.roots.memory, info)
		r.Fail(err)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return ilMap, nil
}

// InBody reports whether pc is known to lie after the prologue and outside the epilogue.
func (u *Unit) InBody(pc mem.Addr) bool {
	_, hasIL := u.ILOffset(pc)
	return hasIL && (u.Epilog == 0 || pc < u.Epilog)
}

// Takes reports whether the method is known to have a parameter of a class.
func (u *Unit) Takes(class string) bool {
	return u.method != nil && slices.ContainsFunc(u.method.Params, func(t *names.Type) bool { return t.String() == class })
}

// IsNamed reports whether the code is that of a method with a bare name.
func (u *Unit) IsNamed(name string) bool {
	method, _ := u.Method()
	return method != nil && method.Name == name
}
