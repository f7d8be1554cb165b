package cil

// A TypeDef is a type that this module defines (II.22.37).
type TypeDef struct {
	Flags           TypeFlags
	Name, Namespace string
	Extends         Token
}

// TypeDef reads a row of the TypeDef table.
func (r *Reader) TypeDef(t Token) TypeDef {
	row := r.Row(TableTypeDef, t)
	return TypeDef{TypeFlags(row.U32()), row.Text(), row.Text(), row.Token()}
}

// A TypeRef names a type that is defined in Scope (II.22.38).
type TypeRef struct {
	Scope           Token
	Name, Namespace string
}

// TypeRef reads a row of the TypeRef table.
func (r *Reader) TypeRef(t Token) TypeRef {
	row := r.Row(TableTypeRef, t)
	return TypeRef{row.Token(), row.Text(), row.Text()}
}

// Enclosing returns the type in which a TypeDef is nested, if it is.
func (r *Reader) Enclosing(typeDef Token) (Token, bool) {
	if found, ok := r.FindOne(TableNestedClass, typeDef); ok {
		return r.Row(TableNestedClass, found).Skip(1).Token(), true
	}
	return 0, false
}

// A Field is a field that this module defines (II.22.15).
type Field struct {
	Flags     FieldFlags
	Name      string
	Signature []byte
}

// Field reads a row of the Field table.
func (r *Reader) Field(t Token) Field {
	row := r.Row(TableField, t)
	return Field{FieldFlags(row.U16()), row.Text(), row.Blob()}
}

// A MethodDef is a method that this module defines (II.22.26).
type MethodDef struct {
	RVA       RVA
	ImplFlags ImplFlags
	Flags     MethodFlags
	Name      string
	Signature []byte
}

// MethodDef reads a row of the MethodDef table.
func (r *Reader) MethodDef(t Token) MethodDef {
	row := r.Row(TableMethodDef, t)
	return MethodDef{RVA(row.U32()), ImplFlags(row.U16()), MethodFlags(row.U16()), row.Text(), row.Blob()}
}

// HasIL reports whether the method has a body in IL.
func (m MethodDef) HasIL() bool { return m.RVA != 0 && m.ImplFlags&ImplCodeType == ImplIL }

// A Param names a parameter. Sequence 0 is the return value (II.22.33).
type Param struct {
	Flags    ParamFlags
	Sequence int
	Name     string
}

// Param reads a row of the Param table.
func (r *Reader) Param(t Token) Param {
	row := r.Row(TableParam, t)
	return Param{ParamFlags(row.U16()), int(row.U16()), row.Text()}
}

// A MemberRef names a method or field of Parent (II.22.25).
type MemberRef struct {
	Parent    Token
	Name      string
	Signature []byte
}

// MemberRef reads a row of the MemberRef table.
func (r *Reader) MemberRef(t Token) MemberRef {
	row := r.Row(TableMemberRef, t)
	return MemberRef{row.Token(), row.Text(), row.Blob()}
}

// A Member is what fields, methods, properties, events and references to members have in common.
type Member struct {
	Name      string
	Signature []byte
	// PrivateScope marks a field or method that is known by its token alone, and whose name need not be unique.
	PrivateScope bool
}

// Member reads a row of the Field, MethodDef, Property, Event or MemberRef table.
func (r *Reader) Member(t Token) Member {
	switch t.Table() {
	case TableField:
		field := r.Field(t)
		return Member{field.Name, field.Signature, field.Flags&FieldAccess == 0}
	case TableProperty:
		property := r.Property(t)
		return Member{Name: property.Name, Signature: property.Signature}
	case TableEvent:
		return Member{Name: r.Name(t)}
	case TableMemberRef:
		ref := r.MemberRef(t)
		return Member{Name: ref.Name, Signature: ref.Signature}
	}
	method := r.MethodDef(t)
	return Member{method.Name, method.Signature, method.Flags&MethodAccess == 0}
}

// IsField reports whether a token is a Field, or a MemberRef that names one.
func (r *Reader) IsField(t Token) bool {
	if t.Table() != TableMemberRef {
		return t.Table() == TableField
	}
	signature := r.Row(TableMemberRef, t).Skip(2).Blob()
	return len(signature) > 0 && signature[0] == fieldSignature
}

// A MethodSpec is a generic method with its type arguments (II.22.29).
type MethodSpec struct {
	Method Token
	Args   []*Type
}

// MethodSpec reads a row of the MethodSpec table.
func (r *Reader) MethodSpec(t Token) MethodSpec {
	row := r.Row(TableMethodSpec, t)
	return MethodSpec{row.Token(), r.typeList(row.Blob(), instanceSignature)}
}

// TypeSpec reads the type in a row of the TypeSpec table.
func (r *Reader) TypeSpec(t Token) *Type {
	p := r.parser(r.Row(TableTypeSpec, t).Blob())
	defer p.finish()
	return p.typ()
}

// StandAloneSig reads the signature of a method's locals or of a calli.
func (r *Reader) StandAloneSig(t Token) []byte { return r.Row(TableStandAloneSig, t).Blob() }

// A GenericParam is a type parameter of a type or method (II.22.20).
type GenericParam struct {
	Number int
	Flags  uint16
	Owner  Token
	Name   string
}

// GenericParam reads a row of the GenericParam table.
func (r *Reader) GenericParam(t Token) GenericParam {
	row := r.Row(TableGenericParam, t)
	return GenericParam{int(row.U16()), row.U16(), row.Token(), row.Text()}
}

// GenericParamNames returns the names of a type's or method's type parameters.
// A nested type repeats those of the types around it.
func (r *Reader) GenericParamNames(owner Token) []string {
	params := r.Find(TableGenericParam, owner)
	if params.Len() == 0 {
		return nil
	}
	names := make([]string, params.Len())
	for t := range params.All() {
		p := r.GenericParam(t)
		if p.Number >= len(names) {
			r.Failf("type parameter %q of %v has number %d, of %d", p.Name, owner, p.Number, len(names))
			continue
		}
		names[p.Number] = p.Name
	}
	return names
}

// GenericScope returns the names of the type parameters that a member's signature can use.
func (r *Reader) GenericScope(member Token) GenericArgs {
	return GenericArgs{r.GenericParamNames(r.Owner(member)), r.GenericParamNames(member)}
}

// An Assembly is this assembly's identity, or that of one which it refers to.
type Assembly struct {
	HashAlgorithm uint32
	Version       Version
	Flags         uint32
	PublicKey     []byte // the key's token, in a reference without AssemblyHasFullKey
	Name, Culture string
	Hash          []byte
}

// AssemblyHasFullKey is set in Assembly.Flags when PublicKey is a whole key.
const AssemblyHasFullKey = 0x1

// Assembly reads a row of the Assembly or AssemblyRef table.
func (r *Reader) Assembly(t Token) (a Assembly) {
	table := TableAssemblyRef
	if t.Table() == TableAssembly {
		table = TableAssembly
	}
	row := r.Row(table, t)
	if table == TableAssembly {
		a.HashAlgorithm = row.U32()
	}
	a.Version = Version{row.U16(), row.U16(), row.U16(), row.U16()}
	a.Flags, a.PublicKey, a.Name, a.Culture = row.U32(), row.Blob(), row.Text(), row.Text()
	if table == TableAssemblyRef {
		a.Hash = row.Blob()
	}
	return a
}

// A CustomAttribute applies a constructor with encoded arguments to Parent (II.22.10).
type CustomAttribute struct {
	Parent, Constructor Token
	Value               []byte
}

// CustomAttribute reads a row of the CustomAttribute table.
func (r *Reader) CustomAttribute(t Token) CustomAttribute {
	row := r.Row(TableCustomAttribute, t)
	return CustomAttribute{row.Token(), row.Token(), row.Blob()}
}

// An ExportedType says that a type lives in another module or assembly (II.22.14).
type ExportedType struct {
	Flags           TypeFlags
	TypeDefHint     Token
	Name, Namespace string
	Implementation  Token
}

// ExportedType reads a row of the ExportedType table.
func (r *Reader) ExportedType(t Token) ExportedType {
	row := r.Row(TableExportedType, t)
	return ExportedType{TypeFlags(row.U32()), Token(row.U32()), row.Text(), row.Text(), row.Token()}
}

// A MethodImpl says that Body implements Declaration in Class (II.22.27).
type MethodImpl struct{ Class, Body, Declaration Token }

// MethodImpl reads a row of the MethodImpl table.
func (r *Reader) MethodImpl(t Token) MethodImpl {
	row := r.Row(TableMethodImpl, t)
	return MethodImpl{row.Token(), row.Token(), row.Token()}
}

// Interface returns the interface that a row of the InterfaceImpl table names.
func (r *Reader) Interface(t Token) Token { return r.Row(TableInterfaceImpl, t).Skip(1).Token() }

// Constraint returns the type that a row of the GenericParamConstraint table names.
func (r *Reader) Constraint(t Token) Token {
	return r.Row(TableGenericParamConstraint, t).Skip(1).Token()
}

// A Property is a property that this module defines (II.22.34).
type Property struct {
	Flags     uint16
	Name      string
	Signature []byte
}

// Property reads a row of the Property table.
func (r *Reader) Property(t Token) Property {
	row := r.Row(TableProperty, t)
	return Property{row.U16(), row.Text(), row.Blob()}
}

// An Event is an event that this module defines (II.22.13).
type Event struct {
	Flags uint16
	Name  string
	Type  Token
}

// Event reads a row of the Event table.
func (r *Reader) Event(t Token) Event {
	row := r.Row(TableEvent, t)
	return Event{row.U16(), row.Text(), row.Token()}
}

// GlobalType is the TypeDef, named <Module>, that holds global methods and fields.
const GlobalType = Token(TableTypeDef)<<24 | 1
