package cil

// Walk calls visit for t and each type inside it.
func (t *Type) Walk(visit func(*Type)) {
	visit(t)
	if t.Elem != nil {
		t.Elem.Walk(visit)
	}
	for _, arg := range t.Args {
		arg.Walk(visit)
	}
	if t.Method != nil {
		for _, inner := range t.Method.Types() {
			inner.Walk(visit)
		}
	}
}

// Types returns the return type and then the parameters' types.
func (sig *MethodSig) Types() []*Type { return append([]*Type{sig.Return}, sig.Params...) }

// SignatureTables returns the tables whose rows have a signature.
func SignatureTables() []Table {
	return []Table{TableField, TableMethodDef, TableMemberRef, TableStandAloneSig, TableProperty, TableTypeSpec, TableMethodSpec}
}

// SignatureTypes decodes the signature of a row of one of the SignatureTables, and returns the types in it.
func (r *Reader) SignatureTypes(t Token) []*Type {
	var blob []byte
	switch t.Table() {
	case TableField:
		return []*Type{r.FieldType(r.Field(t).Signature)}
	case TableMethodDef:
		return r.MethodSig(r.MethodDef(t).Signature).Types()
	case TableProperty:
		return r.PropertySig(r.Property(t).Signature).Types()
	case TableTypeSpec:
		return []*Type{r.TypeSpec(t)}
	case TableMethodSpec:
		return r.MethodSpec(t).Args
	case TableMemberRef:
		blob = r.MemberRef(t).Signature
	default:
		blob = r.StandAloneSig(t)
	}
	switch {
	case len(blob) > 0 && blob[0] == fieldSignature: // compilers describe local constants in this way too
		return []*Type{r.FieldType(blob)}
	case len(blob) > 0 && blob[0] == localsSignature && t.Table() == TableStandAloneSig:
		return r.typeList(blob, localsSignature)
	}
	return r.MethodSig(blob).Types()
}
