package cil

// A Kind is an element type of a signature (II.23.1.16).
type Kind uint8

// The element types. A Type that could not be read is KindInvalid.
const (
	KindInvalid     Kind = 0x00
	KindVoid        Kind = 0x01
	KindBool        Kind = 0x02
	KindChar        Kind = 0x03
	KindI1          Kind = 0x04
	KindU1          Kind = 0x05
	KindI2          Kind = 0x06
	KindU2          Kind = 0x07
	KindI4          Kind = 0x08
	KindU4          Kind = 0x09
	KindI8          Kind = 0x0a
	KindU8          Kind = 0x0b
	KindR4          Kind = 0x0c
	KindR8          Kind = 0x0d
	KindString      Kind = 0x0e
	KindPointer     Kind = 0x0f
	KindByRef       Kind = 0x10
	KindValueType   Kind = 0x11
	KindClass       Kind = 0x12
	KindTypeParam   Kind = 0x13
	KindArray       Kind = 0x14
	KindInstance    Kind = 0x15
	KindTypedRef    Kind = 0x16
	KindI           Kind = 0x18
	KindU           Kind = 0x19
	KindFunction    Kind = 0x1b
	KindObject      Kind = 0x1c
	KindVector      Kind = 0x1d
	KindMethodParam Kind = 0x1e
	KindRequiredMod Kind = 0x1f
	KindOptionalMod Kind = 0x20
	KindPinned      Kind = 0x45

	kindSentinel = 0x41
)

// A Type is a decoded type signature.
type Type struct {
	Kind Kind
	// Token is the TypeDef, TypeRef or TypeSpec of a class, value type or modifier.
	Token Token
	// Number is the position of a type parameter, or the rank of an array.
	Number int
	// Elem is what a pointer, reference, array, modifier or pin applies to, or an
	// instance's generic type.
	Elem *Type
	// Args are an instance's type arguments.
	Args []*Type
	// Bounds are an array's declared bounds.
	Bounds *ArrayBounds
	// Method is a function pointer's signature.
	Method *MethodSig
}

// ArrayBounds hold the sizes and lower bounds of an array's first dimensions.
type ArrayBounds struct{ Sizes, Lower []int32 }

// Bare returns the type without leading modifiers and pins.
func (t *Type) Bare() *Type {
	for t.Kind == KindRequiredMod || t.Kind == KindOptionalMod || t.Kind == KindPinned {
		t = t.Elem
	}
	return t
}

// A Convention is the low four bits of a method signature's first byte.
type Convention uint8

// The calling conventions.
const (
	ConventionDefault   Convention = 0x0
	ConventionC         Convention = 0x1
	ConventionStdCall   Convention = 0x2
	ConventionThisCall  Convention = 0x3
	ConventionFastCall  Convention = 0x4
	ConventionVarArg    Convention = 0x5
	ConventionProperty  Convention = 0x8
	ConventionUnmanaged Convention = 0x9
)

// The first byte of other signatures, and the flags in that of a method.
const (
	fieldSignature    = 0x06
	localsSignature   = 0x07
	instanceSignature = 0x0a

	signatureGeneric      = 0x10
	signatureHasThis      = 0x20
	signatureExplicitThis = 0x40
)

// A MethodSig is the signature of a method, property or function pointer.
type MethodSig struct {
	Convention            Convention
	HasThis, ExplicitThis bool
	GenericParams         int
	Return                *Type
	Params                []*Type
	// Fixed counts the parameters before the variable ones of a vararg call.
	Fixed int
}

// MethodSig decodes a method's signature. It never returns nil.
func (r *Reader) MethodSig(blob []byte) *MethodSig { return r.callable(blob, false) }

// PropertySig decodes a property's signature. It never returns nil.
func (r *Reader) PropertySig(blob []byte) *MethodSig { return r.callable(blob, true) }

func (r *Reader) callable(blob []byte, property bool) *MethodSig {
	p := r.parser(blob)
	defer p.finish()
	return p.method(property)
}

// FieldType decodes a field's signature. It never returns nil.
func (r *Reader) FieldType(blob []byte) *Type {
	p := r.parser(blob)
	defer p.finish()
	p.expect(fieldSignature)
	return p.typ()
}

// Locals returns the types of the locals that Body.Locals describes.
func (r *Reader) Locals(signature Token) []*Type {
	if signature.IsNull() {
		return nil
	}
	return r.typeList(r.StandAloneSig(signature), localsSignature)
}

func (r *Reader) typeList(blob []byte, first byte) []*Type {
	p := r.parser(blob)
	defer p.finish()
	p.expect(first)
	return p.types(p.Count())
}

// Limits on one signature, far above what compilers write. The second is that
// of a method's locals, with room for their types.
const (
	maxDepth = 200
	maxTypes = 1 << 18
	maxRank  = 32
)

type sigParser struct {
	Cursor
	r            *Reader
	depth, count int
}

func (r *Reader) parser(blob []byte) sigParser {
	const costPerByte = 8 // decoding allocates
	if !r.Spend(costPerByte * len(blob)) {
		blob = nil
	}
	return sigParser{Cursor: NewCursor(blob, 0), r: r}
}

func (p *sigParser) finish() {
	if err := p.Err(); err != nil {
		p.r.Failf("signature: %w", err)
	}
}

func (p *sigParser) expect(first byte) {
	if got := p.U8(); got != first {
		p.Failf("it starts with %#02x, not %#02x", got, first)
	}
}

func (p *sigParser) method(property bool) *MethodSig {
	first := p.U8()
	sig := &MethodSig{
		Convention:   Convention(first & 0x0f),
		HasThis:      first&signatureHasThis != 0,
		ExplicitThis: first&signatureExplicitThis != 0,
	}
	callable := sig.Convention <= ConventionVarArg || sig.Convention == ConventionUnmanaged
	if property && sig.Convention != ConventionProperty || !property && !callable {
		p.Failf("%#02x is not a calling convention here", first)
	}
	if first&signatureGeneric != 0 {
		sig.GenericParams = int(p.Uint())
	}
	count := p.Count()
	sig.Return, sig.Fixed = p.typ(), count
	sig.Params = make([]*Type, 0, min(count, 16))
	for i := 0; i < count && p.Err() == nil; i++ {
		if p.Left() > 0 && p.Rest()[0] == kindSentinel && sig.Fixed == count {
			p.U8()
			sig.Fixed = i
		}
		sig.Params = append(sig.Params, p.typ())
	}
	return sig
}

func (p *sigParser) types(count int) []*Type {
	types := make([]*Type, 0, min(count, 16))
	for i := 0; i < count && p.Err() == nil; i++ {
		types = append(types, p.typ())
	}
	return types
}

// primitives are shared by all signatures, which saves most allocations.
var primitives = func() (types [KindObject + 1]Type) {
	for kind := range types {
		types[kind].Kind = Kind(kind)
	}
	return types
}()

// IsPrimitive reports whether the kind is a whole type by itself.
func (k Kind) IsPrimitive() bool {
	return KindVoid <= k && k <= KindString || k == KindTypedRef || k == KindI || k == KindU || k == KindObject
}

func (p *sigParser) typ() *Type {
	if p.count++; p.depth >= maxDepth || p.count > maxTypes {
		p.Failf("it is deeper than %d levels, or has over %d types", maxDepth, maxTypes)
	}
	kind := Kind(p.U8())
	if kind.IsPrimitive() {
		return &primitives[kind]
	}
	p.depth++
	t := p.composite(kind)
	p.depth--
	if p.Err() != nil {
		return &primitives[KindInvalid]
	}
	return t
}

func (p *sigParser) composite(kind Kind) *Type {
	t := &Type{Kind: kind}
	switch kind {
	case KindPointer, KindByRef, KindVector, KindPinned:
		t.Elem = p.typ()
	case KindClass, KindValueType:
		t.Token = p.token()
	case KindRequiredMod, KindOptionalMod:
		t.Token, t.Elem = p.token(), p.typ()
	case KindTypeParam, KindMethodParam:
		t.Number = int(p.Uint())
	case KindInstance:
		if t.Elem = p.typ(); t.Elem.Kind != KindClass && t.Elem.Kind != KindValueType {
			p.Failf("type arguments are given to element type %#02x", uint8(t.Elem.Kind))
		}
		if t.Args = p.types(p.Count()); len(t.Args) == 0 {
			p.Failf("a generic instance has no type arguments")
		}
	case KindArray:
		t.Elem, t.Number = p.typ(), int(p.Uint())
		t.Bounds = p.bounds(t.Number)
	case KindFunction:
		t.Method = p.method(false)
	default:
		p.Failf("%#02x is not an element type", uint8(kind))
	}
	return t
}

func (p *sigParser) bounds(rank int) *ArrayBounds {
	var b ArrayBounds
	for range min(p.Count(), maxRank+1) {
		b.Sizes = append(b.Sizes, int32(p.Uint()))
	}
	for range min(p.Count(), maxRank+1) {
		b.Lower = append(b.Lower, p.Int())
	}
	if rank == 0 || rank > maxRank || len(b.Sizes) > rank || len(b.Lower) > rank {
		p.Failf("an array has rank %d, with %d sizes and %d lower bounds", rank, len(b.Sizes), len(b.Lower))
	}
	return &b
}

func (p *sigParser) token() Token {
	value := p.Uint()
	token, ok := decode(value, typeDefOrRef)
	if !ok || !p.r.Has(token) {
		p.Failf("type index %#x is out of range", value)
	}
	return token
}

// Size returns the bytes of a number whose width is fixed, or 0 for any other kind.
func (k Kind) Size() uint32 { return uint32(kindSizes[k]) }

var kindSizes = [1 << 8]uint8{
	KindBool: 1, KindI1: 1, KindU1: 1, KindChar: 2, KindI2: 2, KindU2: 2, KindI4: 4, KindU4: 4, KindR4: 4, KindI8: 8, KindU8: 8, KindR8: 8,
}
