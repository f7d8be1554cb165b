package aot

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/names"
)

// Metadata returns the metadata of the assembly with a given identity.
type Metadata func(module cil.GUID) (*cil.Image, error)

// Name says which method this is.
func (m *Method) Name(metadata Metadata) (*names.Method, error) {
	extra, err := m.img.extra(m.index)
	if err != nil {
		return nil, err
	}
	return decodeAt(m.img, metadata, extra, func(d *decoder) *names.Method {
		if extra == 0 {
			return d.definedMethod(ownModule, m.index+1)
		}
		return d.method()
	})
}

// Caught returns the class that one of the method's clauses catches, or nil if it may catch any.
func (m *Method) Caught(clause Clause, metadata Metadata) (*names.Type, error) {
	if clause.Class == 0 {
		return nil, nil
	}
	return decodeAt(m.img, metadata, clause.Class, (*decoder).class)
}

// dialect holds what changed in the encoding of references between Mono 5.14 and 6.8.
type dialect struct {
	// sharedClassArgs and sharedMethodArgs say that generic arguments are stored once, and referred to by offset.
	sharedClassArgs, sharedMethodArgs bool
}

// decodeAt tries each dialect, the likeliest first. A wrong one fails, since every list of generic
// arguments must be as long as the metadata says.
func decodeAt[T any](img *Image, metadata Metadata, at mem.Addr, decode func(*decoder) *T) (*T, error) {
	const lastInlineFormat = 149
	shared := img.Format > lastInlineFormat
	var first error
	for _, dialect := range []dialect{{shared, shared}, {!shared, !shared}, {true, false}, {false, true}} {
		d := &decoder{Stream: ilmap.NewStream(img.memory, at), img: img, metadata: metadata, dialect: dialect}
		if result := decode(d); d.Err() == nil {
			return result, nil
		}
		first = cmp.Or(first, d.Err())
	}
	return nil, first
}

// decoder reads references to classes and methods. After a failure it returns placeholders, never nil.
type decoder struct {
	*ilmap.Stream
	dialect
	img      *Image
	metadata Metadata
	parts    int
}

func unknownType() *names.Type { return names.Param("?") }

func unknownMethod() *names.Method { return &names.Method{Class: unknownType()} }

// exhausted counts a part of a reference. References can lead to each other in a cycle.
func (d *decoder) exhausted() bool {
	const maxParts = 4096
	if d.parts++; d.parts > maxParts {
		d.Failf("a reference has over %d parts", maxParts)
	}
	return d.Err() != nil
}

// read calls use with the metadata of one of the image's assemblies.
func (d *decoder) read(number int, use func(r *cil.Reader, module cil.GUID)) {
	module, err := d.img.module(number)
	if err == nil && d.Err() == nil {
		var assembly *cil.Image
		if assembly, err = d.metadata(module); err == nil {
			r := assembly.Reader()
			use(r, module)
			err = r.Err()
		}
	}
	if err != nil {
		d.Failf("%w", err)
	}
}

// elsewhere decodes something that is stored once in the blob, at the offset that comes next.
func elsewhere[T any](d *decoder, decode func() T) T {
	offset := d.Value()
	defer d.MoveTo(d.At())
	d.MoveTo(d.img.blob.Add(mem.Offset(offset)))
	return decode()
}

// The kinds of reference to a class.
const (
	classOfFirstModule = iota + 1
	classDefined
	classSpec
	classInstance
	classParam
	classArray
	classShared
	classPointer
)

func (d *decoder) class() *names.Type {
	class := unknownType()
	if d.exhausted() {
		return class
	}
	switch kind := d.Value(); kind {
	case classOfFirstModule, classDefined:
		token, assembly := cil.TableTypeDef.Token(d.Value()), 0
		if kind == classDefined {
			assembly = d.Value()
		}
		d.read(assembly, func(r *cil.Reader, _ cil.GUID) { class = names.Definition(r, token) })
	case classSpec:
		token := cil.Token(d.Value())
		d.read(ownModule, func(r *cil.Reader, _ cil.GUID) { class = names.FromSignature(r, r.TypeSpec(token), nil) })
	case classInstance:
		class = d.class()
		class.Args = d.arguments(len(class.Args), d.sharedClassArgs)
	case classParam:
		class = d.parameter()
	case classArray:
		const maxRank = 32
		class = &names.Type{Shape: names.Array, Rank: d.Bounded(d.Value(), maxRank), Elem: d.class()}
	case classShared:
		class = elsewhere(d, d.class)
	case classPointer:
		class = d.signatureType()
	default:
		d.Failf("unknown kind %d of class reference", kind)
	}
	return class
}

func (d *decoder) arguments(want int, shared bool) []*names.Type {
	if shared {
		return elsewhere(d, func() []*names.Type { return d.arguments(want, false) })
	}
	if count := d.Value(); count != want {
		d.Failf("%d generic arguments for %d parameters", count, want)
	}
	args := make([]*names.Type, want)
	for i := range args {
		args[i] = d.class()
	}
	return args
}

func (d *decoder) parameter() *names.Type {
	if constrained := d.Value() != 0; constrained {
		d.signatureType() // what the instances that share the code have in common
		return d.class()
	}
	d.Value() // of a class or of a method
	number := d.Value()
	if hasOwner := d.Value() != 0; !hasOwner {
		return names.Param("T" + strconv.Itoa(number))
	}
	var params []*names.Type
	if ofMethod := d.Value() != 0; ofMethod {
		params = d.method().Args
	} else {
		params = d.class().Args
	}
	if number < 0 || number >= len(params) {
		d.Failf("no generic parameter %d", number)
		return unknownType()
	}
	return params[number]
}

func (d *decoder) signatureType() *names.Type {
	if d.exhausted() {
		return unknownType()
	}
	switch kind := cil.Kind(d.U8()); kind {
	case cil.KindRequiredMod:
		for range d.Bounded(d.Value(), maxItems) {
			d.Value()
			d.signatureType()
		}
		return d.signatureType()
	case cil.KindPinned:
		return d.signatureType()
	case cil.KindByRef:
		return &names.Type{Shape: names.Reference, Elem: d.signatureType()}
	case cil.KindPointer:
		return &names.Type{Shape: names.Pointer, Elem: d.signatureType()}
	case cil.KindClass, cil.KindValueType, cil.KindTypeParam, cil.KindMethodParam:
		return d.class()
	case cil.KindVector:
		return &names.Type{Shape: names.Array, Elem: d.class()}
	case cil.KindArray:
		const maxRank = 32
		array := &names.Type{Shape: names.Array, Elem: d.class(), Rank: d.Bounded(d.Value(), maxRank)}
		skipValues(d.Stream, d.Bounded(d.Value(), maxRank)) // sizes
		skipValues(d.Stream, d.Bounded(d.Value(), maxRank)) // lower bounds
		return array
	case cil.KindInstance:
		class := d.class()
		class.Args = d.arguments(len(class.Args), false)
		return class
	default:
		if !kind.IsPrimitive() {
			d.Failf("unknown element type %#x", uint8(kind))
		}
		return names.Primitive(kind)
	}
}

// The top byte of a reference to a method is the number of an assembly, or one of these.
const (
	methodFarAssembly = 249 + iota
	methodOfArray
	methodDirectCall
	methodWrapper
	methodInstance
	methodSpec
	methodShared
)

func (d *decoder) method() *names.Method {
	if d.exhausted() {
		return unknownMethod()
	}
	switch value := cil.Token(d.Value()); int(value.Table()) {
	case methodFarAssembly:
		return d.definedMethod(d.Value(), d.Value())
	case methodOfArray:
		class, accessors := d.class(), []string{".ctor", ".ctor", "Get", "Address", "Set"}
		return &names.Method{Class: class, Name: accessors[d.Bounded(d.Value(), len(accessors)-1)]}
	case methodDirectCall:
		return d.method()
	case methodWrapper:
		return d.wrapper()
	case methodInstance:
		return d.instance()
	case methodSpec:
		method, assembly, token := unknownMethod(), d.Value(), cil.Token(d.Value())
		d.read(assembly, func(r *cil.Reader, module cil.GUID) { method = referenced(r, module, token) })
		return method
	case methodShared:
		return elsewhere(d, d.method)
	default:
		return d.definedMethod(int(value.Table()), value.Row())
	}
}

func (d *decoder) definedMethod(assembly, row int) *names.Method {
	method := unknownMethod()
	d.read(assembly, func(r *cil.Reader, module cil.GUID) {
		method = names.Defined(r, module, cil.TableMethodDef.Token(row))
	})
	return method
}

func (d *decoder) instance() *names.Method {
	class := d.class()
	method := d.definedMethod(d.Value(), cil.Token(d.Value()).Row())
	classParams := len(method.Class.Args)
	method.Class = class
	hasClassArgs, hasMethodArgs := false, false
	if d.sharedMethodArgs {
		flags := d.Value()
		hasClassArgs, hasMethodArgs = flags&1 != 0, flags&2 != 0
	}
	// Written in place, a list that is absent has a count of zero.
	present := func(flagged bool) bool {
		if d.sharedMethodArgs || d.Peek() != 0 {
			return flagged || !d.sharedMethodArgs
		}
		d.U8()
		return false
	}
	if present(hasClassArgs) {
		d.arguments(classParams, d.sharedMethodArgs)
	}
	if present(hasMethodArgs) {
		method.Args = d.arguments(len(method.Args), d.sharedMethodArgs)
	}
	return method
}

// referenced names a method by a MethodSpec, MemberRef or MethodDef token.
func referenced(r *cil.Reader, module cil.GUID, token cil.Token) *names.Method {
	var args []*names.Type
	if token.Table() == cil.TableMethodSpec {
		spec := r.MethodSpec(token)
		token = spec.Method
		for _, arg := range spec.Args {
			args = append(args, names.FromSignature(r, arg, nil))
		}
	}
	if token.Table() == cil.TableMethodDef {
		method := names.Defined(r, module, token)
		method.Args = args
		return method
	}
	ref := r.MemberRef(token)
	class := &cil.Type{Kind: cil.KindClass, Token: ref.Parent}
	method := &names.Method{Class: names.FromSignature(r, class, nil), Name: ref.Name, Args: args, Module: module}
	method.Params = []*names.Type{}
	for _, param := range r.MethodSig(ref.Signature).Params {
		method.Params = append(method.Params, names.FromSignature(r, param, method))
	}
	if ref.Parent.Table() == cil.TableTypeSpec {
		class = r.TypeSpec(ref.Parent)
	}
	if class.Kind == cil.KindInstance && class.Elem.Token.Table() == cil.TableTypeDef {
		for candidate := range r.Methods(class.Elem.Token).All() {
			if def := r.MethodDef(candidate); def.Name == ref.Name && bytes.Equal(def.Signature, ref.Signature) {
				method.Token = candidate
			}
		}
	}
	return method
}

// The subtypes of wrapper that lead to a name.
const (
	subtypeStringConstructor = 2
	subtypeJITCall           = 15
	subtypeSynchronizedInner = 18
	subtypeArrayAccessor     = 21
)

// wrapper names a wrapper by what it wraps, or else by its kind. It reads no further than that:
// nothing follows a wrapper.
func (d *decoder) wrapper() *names.Method {
	kind := names.Wrapper(d.Value())
	method := &names.Method{Class: names.System("Object"), Name: kind.String()}
	switch kind {
	case names.RemotingInvoke, names.RemotingInvokeWithCheck, names.CrossDomainInvoke, names.Synchronized, names.NativeToManaged:
		method = d.method()
	case names.ManagedToNative:
		switch {
		case d.Value() != subtypeJITCall:
			method = d.method()
		case d.inlineNames():
			method.Name = d.CString()
		default:
			method.Name = fmt.Sprintf("__icall_wrapper_%d", d.Value())
		}
	case names.ManagedToManaged, names.OtherWrapper:
		switch d.Value() {
		case subtypeStringConstructor, subtypeSynchronizedInner, subtypeArrayAccessor:
			method = d.method()
		}
	case names.DelegateInvoke, names.DelegateBeginInvoke, names.DelegateEndInvoke:
		if generic := d.Value() != 0; generic {
			method.Class = d.class()
		}
	default:
	}
	method.Wrapper = kind
	return method
}

// inlineNames reports whether a name follows, as in Mono 5, and not the number that replaced it.
func (d *decoder) inlineNames() bool {
	const prefix = "__icall_wrapper_"
	return d.img.memory.Reader().CString(d.At(), len(prefix)) == prefix
}
