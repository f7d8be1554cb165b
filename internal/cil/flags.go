package cil

// TypeFlags are a type's attributes (II.23.1.15).
type TypeFlags uint32

// The type attributes that code tests for. The first two are masks.
const (
	TypeVisibility     TypeFlags = 0x7
	TypeLayout         TypeFlags = 0x18
	TypeNestedPublic   TypeFlags = 0x2 // the lowest visibility of a nested type
	TypeExplicitLayout TypeFlags = 0x10
	TypeInterface      TypeFlags = 0x20
	TypeAbstract       TypeFlags = 0x80
	TypeSealed         TypeFlags = 0x100
	TypeImport         TypeFlags = 0x1000
)

// FieldFlags are a field's attributes (II.23.1.5).
type FieldFlags uint16

// The field attributes that code tests for. FieldAccess is a mask.
const (
	FieldAccess  FieldFlags = 0x7
	FieldStatic  FieldFlags = 0x10
	FieldLiteral FieldFlags = 0x40
	FieldHasRVA  FieldFlags = 0x100
)

// MethodFlags are a method's attributes (II.23.1.10).
type MethodFlags uint16

// The method attributes that code tests for. MethodAccess is a mask.
const (
	MethodAccess   MethodFlags = 0x7
	MethodStatic   MethodFlags = 0x10
	MethodFinal    MethodFlags = 0x20
	MethodVirtual  MethodFlags = 0x40
	MethodAbstract MethodFlags = 0x400
	MethodPInvoke  MethodFlags = 0x2000
)

// ImplFlags say how a method is implemented (II.23.1.11).
type ImplFlags uint16

// The implementation attributes that code tests for. ImplCodeType is a mask.
const (
	ImplCodeType           ImplFlags = 0x3
	ImplIL                 ImplFlags = 0x0
	ImplRuntime            ImplFlags = 0x3
	ImplNoInlining         ImplFlags = 0x8
	ImplAggressiveInlining ImplFlags = 0x100
	ImplInternalCall       ImplFlags = 0x1000
)

// ParamFlags are a parameter's attributes (II.23.1.13).
type ParamFlags uint16

// The parameter attributes that code tests for.
const (
	ParamIn  ParamFlags = 0x1
	ParamOut ParamFlags = 0x2
)
