package cil

import "fmt"

// A Place says where in an assembly a row belongs, for a message.
type Place struct {
	// Type is the full name of the type, as reflection gives it. It is empty for a row outside all types.
	Type string
	// Member is the name of the field, method, property or event, if the row is or belongs to one.
	Member string
	// TypeDef is the type's token.
	TypeDef Token
}

// PlaceOf finds the type and member to which a row belongs, as far as damage allows.
func (m *Metadata) PlaceOf(token Token) (place Place) {
	r := m.Reader()
	for range 4 { // the longest chain: attribute, constraint, type parameter, method
		if !r.Has(token) || schemas[token.Table()].key == noKey {
			break
		}
		token = r.Row(token.Table(), token).Skip(schemas[token.Table()].key).Token()
	}
	if token.Table() == TableParam {
		token = r.Owner(token)
	}
	switch token.Table() {
	case TableField, TableMethodDef, TableEvent, TableProperty:
		place.Member, token = r.Name(token), r.Owner(token)
	}
	if token.Table() == TableTypeDef && r.Has(token) {
		place.Type, place.TypeDef = r.TypePath(token).String(), token
	}
	return place
}

// Describe names a row for a message: "MethodDef 0x06000002 (Acme.Odd::Invoke)".
func (m *Metadata) Describe(token Token) string {
	text := fmt.Sprintf("%v %v", token.Table(), token)
	switch place := m.PlaceOf(token); {
	case place.Member != "":
		return fmt.Sprintf("%s (%s::%s)", text, place.Type, place.Member)
	case place.Type != "":
		return fmt.Sprintf("%s (%s)", text, place.Type)
	}
	return text
}
