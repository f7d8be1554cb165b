package lang

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Structure says by which fields a collection reaches its items. That tells its own objects from what it holds in a
// graph of references, where none need be read. A name may be that of a field of the collection, of one of its nodes,
// or of a struct in one of its arrays, and may go on through structs: "item.key". A release need not have them all.
type Structure struct {
	// Wraps holds another collection, or an array, that has the items. With OfKeys, they are only the keys of that map.
	Wraps  string
	OfKeys bool
	// Links lead to nodes, to arrays of nodes, and to helpers such as locks and views.
	// Nodes that have no key are in the order in which the links reach them.
	Links []string
	// OnSet says that one of them leads to a set, whose nodes are its own.
	OnSet bool
	// Key and Values are the fields that hold an item. A set has only a key. Of several values, each is an item.
	Key    string
	Values []string
	// KeyArray, ValueArray and PairArray hold arrays of keys, of values, or of both in turn.
	KeyArray, ValueArray, PairArray string

	// Index, if set, tells which item an element of the ValueArray is.
	Index func(collection Object, element int) int
	// Pieces is set if it is the nodes that have a ValueArray. Slot names the field with the item, if its elements are more than that.
	Pieces func(collection Object) []Piece
	Slot   string
	// Vacant, if set, tells the nodes that hold no item.
	Vacant func(node Object) bool
}

// Role is what a field is to a collection.
type Role uint8

// The roles, by the names in a Structure.
const (
	NoRole Role = iota
	WrapsRole
	LinkRole
	KeyRole
	ValueRole
	KeyArrayRole
	ValueArrayRole
	PairArrayRole
)

// DeclaredField is a field that holds a reference. Its Name goes on through structs: "total.currency".
type DeclaredField struct {
	// Class declares it, and is spelled as model.Type's Definition.
	Class, Name string
}

// Structures has those of a library's collections.
type Structures struct {
	// ByClass is keyed by a class that declares some of the fields, which covers its subclasses.
	ByClass map[string]*Structure
	// Prefix begins the names of the library's classes. The fields of others have no role, whatever their names.
	Prefix string
	// FieldKey is that of the Language.
	FieldKey func(string) string
	// LooseNode is a class of nodes that is not nested in that of its collection.
	LooseNode string
}

// Of returns the structure of an object that has some fields, or nil if it is no collection.
func (s *Structures) Of(fields []DeclaredField) *Structure {
	for _, field := range fields {
		if structure := s.ByClass[field.Class]; structure != nil {
			return structure
		}
	}
	return nil
}

// IsNode reports whether an object that has some fields is a node or a table of a collection.
func (s *Structures) IsNode(fields []DeclaredField) bool {
	return s.Of(fields) == nil && slices.ContainsFunc(fields, func(field DeclaredField) bool {
		outer := s.ByClass[field.Class[:max(strings.LastIndexAny(field.Class, "$+"), 0)]]
		return outer != nil && s.RoleOf(field, outer).Role != NoRole || field.Class != "" && field.Class == s.LooseNode
	})
}

// HasKeys reports whether the entries are known by their keys, and not by their places.
func (s *Structure) HasKeys() bool { return s.Key != "" || s.KeyArray != "" || s.PairArray != "" }

// FieldRole is the part that a field plays in a Structure.
type FieldRole struct {
	Role Role
	// Item is its place among the Values. Within is the rest of its name, if the key or value is a struct: ".currency".
	Item   int
	Within string
}

// RoleOf returns the role of a field in a collection of one structure.
func (s *Structures) RoleOf(field DeclaredField, in *Structure) FieldRole {
	if field.Name == "" { // an element of an array of nodes
		return FieldRole{Role: LinkRole}
	} else if !strings.HasPrefix(field.Class, s.Prefix) {
		return FieldRole{}
	}
	names := strings.Split(field.Name, ".")
	var name string
	for i, part := range names {
		if s.FieldKey != nil {
			part = s.FieldKey(part)
		}
		name += part
		within := strings.TrimPrefix(field.Name, strings.Join(names[:i+1], "."))
		if item := slices.Index(in.Values, name); item >= 0 {
			return FieldRole{ValueRole, item, within}
		} else if name == in.Key {
			return FieldRole{Role: KeyRole, Within: within}
		} else if within != "" {
			name += "."
		}
	}
	if slices.Contains(in.Links, name) {
		return FieldRole{Role: LinkRole}
	}
	return FieldRole{Role: map[string]Role{in.Wraps: WrapsRole, in.KeyArray: KeyArrayRole, in.ValueArray: ValueArrayRole, in.PairArray: PairArrayRole}[name]}
}

// Ring returns the Index of a queue that goes round the end of an array, from the element that a field tells.
func Ring(array, first string) func(Object, int) int {
	return func(o Object, element int) int {
		length := max(o.Field(array).Len(), 1)
		return (element - o.Count(first)%length + length) % length
	}
}

// KeyIn reads the key in a node or a struct.
func (s *Structure) KeyIn(node Object) Object {
	for name := range strings.SplitSeq(s.Key, ".") {
		node = node.Field(name)
	}
	return node
}

// KeyLabel spells a key as a subscript. One that can't be read is a question mark, and is reported as lost.
func (o Object) KeyLabel() string {
	shown := o.r.Node(o.Value).line(nested, nestedChars)
	return o.label(shown.Text, shown.Err)
}

// IndexLabel is KeyLabel for an index that was worked out from what the object holds.
func (o Object) IndexLabel(index int) string {
	o.Require(index >= 0)
	return o.label(strconv.Itoa(index), nil)
}

// ElementLabel is KeyLabel for an element of an array, which may have several dimensions.
func (o Object) ElementLabel(element int) string {
	if shape := o.dimensions(); !o.Failed() && element < o.Len() {
		return subscripts(shape, element)
	}
	return subscripts(nil, element)
}

func (o Object) label(text string, err error) string {
	if err = cmp.Or(o.r.err, err); err != nil {
		o.r.lost(err)
		return "[?]"
	}
	return "[" + text + "]"
}
