package view

import (
	"maps"
	"math"
	"strconv"
	"strings"

	"corewalk/internal/report"
)

// Link names a view. It is the fragment of a URL, as in #object?at=0x7ff0, and likewise the path of the request for it.
type Link struct {
	Name Name           `json:"name"`
	Args map[Key]string `json:"args"`
}

// Name is that of a kind of view. None is the id of an element of the report.
type Name string

// The views.
const (
	NameThread    Name = "thread"
	NameObject    Name = "object"
	NameTree      Name = "tree"
	NameClasses   Name = "histogram"
	NameInstances Name = "instances"
	NameFind      Name = "find"
	NameLoaders   Name = "loaders"
	NameWaste     Name = "waste"
	NameQuery     Name = "ask"
)

// Names lists the views.
func Names() []Name {
	return []Name{NameThread, NameObject, NameTree, NameClasses, NameInstances, NameFind, NameLoaders, NameWaste, NameQuery}
}

// Key is that of an argument of a view. The report keeps its state under others.
type Key string

// The keys.
const (
	KeyThread     Key = "number"
	KeyAddress    Key = "at"
	KeyFrom       Key = "from"
	KeyReferrers  Key = "refs"
	KeyGrouping   Key = "by"
	KeyGroup      Key = "in"
	KeyClass      Key = "class"
	KeyWhere      Key = "where"
	KeyShow       Key = "show"
	KeyOrder      Key = "order"
	KeySubclasses Key = "subclasses"
	KeyReverse    Key = "reverse"
	KeyTop        Key = "top"
	KeyText       Key = "text"
	KeyAnyCase    Key = "anycase"
	KeyQuery      Key = "query"
)

// Keys lists the keys.
func Keys() []Key {
	return []Key{
		KeyThread, KeyAddress, KeyFrom, KeyReferrers, KeyGrouping, KeyGroup, KeyClass, KeyWhere, KeyShow, KeyOrder,
		KeySubclasses, KeyReverse, KeyTop, KeyText, KeyAnyCase, KeyQuery,
	}
}

// To returns the link to a view with no arguments.
func To(name Name) Link { return Link{name, map[Key]string{}} }

// With returns a copy that has another value for a key. An empty one removes it.
func (l Link) With(key Key, value string) Link {
	l.Args = maps.Clone(l.Args)
	if l.Args[key] = value; value == "" {
		delete(l.Args, key)
	}
	return l
}

// Index returns a position in a list. What is not one counts as the start.
func (l Link) Index(key Key) int {
	index, _ := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(l.Args[key]), ",", ""), 10, 64)
	return int(min(index, math.MaxInt32))
}

// Rows returns how many of a list's total the link asks for, on all pages.
func (l Link) Rows(total int) int {
	if top := l.Index(KeyTop); top > 0 {
		return min(top, total)
	}
	return total
}

// ObjectLink returns the link to the inspector.
func ObjectLink(address report.Addr) Link { return To(NameObject).With(KeyAddress, address.String()) }
func treeLink(address report.Addr) Link   { return To(NameTree).With(KeyAddress, address.String()) }
func findLink(text string) Link           { return To(NameFind).With(KeyText, text) }
func instancesLink(class string) Link     { return To(NameInstances).With(KeyClass, class) }

// field is a part of a form that has one of the link's arguments.
func (l Link) field(key Key, label, example string) field {
	return field{Key: key, Label: label, Value: l.Args[key], Example: example}
}

func (l Link) checkBox(key Key, label string) field {
	return field{Key: key, Label: label, Value: l.Args[key], Switch: true}
}
