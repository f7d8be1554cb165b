package lang

import (
	"errors"
	"fmt"
	"go/constant"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/memo"
	"corewalk/internal/model"
)

// Bounds on the slots and nodes that are passed for one line, for the chunks of a text, and for a count or a page of items.
const lineSteps, textSteps, pageSteps = 1 << 11, 1 << 16, 1 << 28

// maxChars is the length of the longest string that is read whole.
const maxChars = 1 << 20

// Expander shows the values of one instant. It is not safe for concurrent use.
type Expander struct {
	// Classes is nil for evidence that lists none.
	Classes model.Classes

	objects  model.Objects
	language *Language
	lost     func(error)
	matches  map[*model.Type]match
	fields   map[fieldKey]*model.Field
	// lines has the objects shown in one line so far: deep stacks pass the same few down.
	// It has no boxed struct, since that is never shown by its line alone.
	lines map[model.Ref]model.Shown
	// textReading saves Units an allocation.
	textReading reading
	// bookmarks may be nil.
	bookmarks *Bookmarks
}

// NewExpander returns an Expander. It tells lost of each error that it shows in place of a value.
func NewExpander(objects model.Objects, language *Language, lost func(error)) *Expander {
	return &Expander{
		objects: objects, language: language, lost: lost,
		matches: map[*model.Type]match{}, fields: map[fieldKey]*model.Field{}, lines: map[model.Ref]model.Shown{},
	}
}

// unknown is the Class of all the types that a language does not list.
var unknown = &Class{}

// match is what the language knows of a type. The base is the class that it is known of, or nil.
type match struct {
	class *Class
	base  *model.Type
}

func (e *Expander) match(class *model.Type) match {
	return memo.Get(e.matches, class, func() match {
		lineage, _ := e.lineage(class) // listing its fields reports the failure
		for _, base := range lineage {
			if known, ok := e.language.Classes[base.Definition]; ok {
				return match{&known, base}
			}
		}
		return match{class: unknown}
	})
}

// Node is a value whose type has been read. Its methods read the rest, and only what they return.
type Node struct {
	model.Value
	e *Expander
	match
	// inBox marks a field of a boxed struct. A box that it refers to can lead back, and so is not spelled out.
	inBox bool
}

// Node starts to read a value. A struct that only wraps another value gives way to that.
func (e *Expander) Node(v model.Value) Node {
	n := Node{Value: v, e: e, match: match{class: unknown}}
	if v.Err != nil || v.Kind != model.KindObject && v.Kind != model.KindInline {
		return n
	}
	if v.Kind == model.KindObject {
		if n.Type, n.Err = e.objects.TypeOf(v.Ref); n.Err != nil {
			return n
		}
	}
	if n.match = e.match(n.Type); n.Type.Form == model.FormStruct && n.class.Content != nil {
		// In damaged memory a struct can seem to hold itself.
		if content, ok := n.content(); ok && (content.Kind != model.KindInline || e.match(content.Type).class.Content == nil) {
			return e.Node(content)
		}
	}
	return n
}

// Read returns a value as an Object, and a function that gives the first failure of the reads from it.
func (e *Expander) Read(v model.Value) (Object, func() error) {
	o := e.Node(v).object(pageSteps)
	return o, func() error { return o.r.err }
}

func (n Node) object(steps int) Object {
	return Object{Value: n.Value, as: n.base, r: &reading{Expander: n.e, err: n.Err, steps: steps}}
}

// IsComposite reports whether the value is an object, an array or a struct.
func (n Node) IsComposite() bool {
	return n.Err == nil && (n.Kind == model.KindObject || n.Kind == model.KindInline)
}

func (n Node) isArray() bool { return n.IsComposite() && n.Type.Form == model.FormArray }

func (n Node) isBoxedStruct() bool {
	return n.Kind == model.KindObject && n.Err == nil && n.Type.Form == model.FormStruct && n.Type.Boxed == nil
}

// content returns the value in a box.
func (n Node) content() (model.Value, bool) {
	switch {
	case n.Kind == model.KindObject && n.Err == nil && n.Type.Boxed != nil:
		content := n.e.objects.Field(n.Ref, n.Type.Boxed)
		return content, content.Kind.IsPrimitive()
	case n.class.Content != nil:
		o := n.object(lineSteps)
		content := n.class.Content(o)
		o.Require(n.Type.Form == model.FormStruct || content.Kind.IsPrimitive())
		return content, !o.Failed()
	default:
		return model.Value{}, false
	}
}

// Scalar returns a function that reads a number, a truth value or a whole string, or nil for another value.
// Not-a-number is constant.Unknown.
func (n Node) Scalar() func() (constant.Value, error) {
	content, boxed := n.content()
	if !boxed {
		content = n.Value
	}
	switch {
	case n.Err != nil:
		return nil
	case content.Kind.IsPrimitive():
		return func() (constant.Value, error) { return number(content), nil }
	case n.class.Number != nil:
		o := n.object(lineSteps)
		if number := n.class.Number(o); !o.Failed() {
			return func() (constant.Value, error) { return number, nil }
		}
	case n.class.Text != nil:
		return func() (constant.Value, error) {
			o := n.object(pageSteps)
			text, length := o.Text(maxChars)
			if length > maxChars {
				o.Fail(fmt.Errorf("the string is longer than %d characters", maxChars))
			}
			return constant.MakeString(text), o.r.err
		}
	}
	return nil
}

// Member is a field that has not been read yet.
type Member struct {
	*model.Field
	// DeclaredIn names the base class from which it is inherited.
	DeclaredIn string
	// Internal marks one for which the object's line or items stand.
	Internal bool
}

// Members lists the fields of an object or a struct, with the inherited ones.
func (n Node) Members() (members []Member, err error) {
	if !n.IsComposite() || n.isArray() {
		return nil, nil
	}
	lineage, err := n.e.lineage(n.Type)
	if err != nil {
		return nil, err
	}
	internal := false
	for _, class := range lineage {
		fields, err := n.e.objects.Fields(class)
		if err != nil {
			return nil, err
		}
		internal = internal || class == n.base && n.understood()
		declared := make([]Member, len(fields))
		for i, field := range fields {
			declared[i] = Member{Field: field, Internal: internal && !n.keeps(field)}
			if class != n.Type {
				declared[i].DeclaredIn = class.Name
			}
		}
		if n.e.language.InheritedFirst {
			members, declared = declared, members
		}
		members = append(members, declared...)
	}
	return members, nil
}

// keeps reports whether a field of a library's class has something to add to what the object stands for.
func (n Node) keeps(field *model.Field) bool {
	if !slices.Contains(n.class.Keep, n.e.fieldKey(field)) {
		return false
	}
	value := n.e.Node(n.e.Field(&n.Value, field))
	shape, hasItems := value.Shape()
	return value.Err != nil || value.Kind != model.KindNull && (!hasItems || shape.Len > 0)
}

// Problem says why an object of a library's class has only its fields to show.
func (n Node) Problem() error {
	if n.class.Items != nil {
		o := n.object(pageSteps)
		o.Collection()
		return o.r.err
	}
	meaning, _ := n.meaning(nested, nestedChars)
	return meaning.Err
}

// understood reports whether the object makes sense as one of its library class.
func (n Node) understood() bool {
	if n.class.Items != nil {
		return n.Problem() == nil
	}
	_, ok := n.meaning(nested, nestedChars)
	return ok
}

// Read reads one of the value's Members.
func (n Node) Read(member Member) model.Variable {
	return model.Variable{Name: member.Name, Type: member.Type, Value: n.e.Field(&n.Value, member.Field)}
}

// Shape says how the items of an array, a text or a collection are found.
type Shape struct {
	Len int
	// Dimensions is set for an array or a text, and Keyed for a map.
	Dimensions []model.Dimension
	Keyed      bool
}

// Shape reports whether the value has items.
func (n Node) Shape() (shape Shape, ok bool) {
	switch o := n.object(pageSteps); {
	case n.isArray():
		shape = Shape{Len: o.Len(), Dimensions: o.dimensions()}
		return shape, !o.Failed()
	case n.class.Text != nil:
		_, length := o.Text(0)
		return Shape{Len: length, Dimensions: []model.Dimension{{Length: length}}}, !o.Failed()
	case n.class.Items != nil:
		items := o.Collection()
		return Shape{Len: items.Len, Keyed: items.Keyed}, !o.Failed()
	default:
		return shape, false
	}
}

// Item is an element, or with a Key the value of an entry. Only an element has a Name.
type Item struct {
	model.Variable
	Key *model.Value
}

// Items reads as much of a run of items as there is. It never returns a part of that.
func (n Node) Items(start, count int) (items []Item, err error) {
	o := n.object(pageSteps)
	var shape []model.Dimension
	switch {
	case n.isArray():
		shape = o.dimensions()
		for _, element := range o.Elements(start, min(count, o.Len()-start)) {
			items = append(items, Item{Variable: model.Variable{Type: n.Type.Element, Value: element}})
		}
	case n.class.Text != nil:
		units, _ := n.class.Text(o, start+count)
		for _, unit := range units[min(start, len(units)):] {
			items = append(items, Item{Variable: model.Variable{Value: model.Value{Kind: model.KindChar, Bits: uint64(unit)}}})
		}
	default:
		items = o.page(o.Collection(), start, count)
	}
	if o.Failed() {
		return nil, o.r.err
	}
	for i := range items {
		if items[i].Key == nil {
			items[i].Name = subscripts(shape, start+i)
		}
	}
	return items, nil
}

func subscripts(shape []model.Dimension, position int) string {
	if len(shape) == 0 {
		return "[" + strconv.Itoa(position) + "]"
	}
	indexes := make([]string, len(shape))
	for i, dimension := range slices.Backward(shape) {
		indexes[i] = strconv.Itoa(dimension.Lower + position%dimension.Length)
		position /= dimension.Length
	}
	return "[" + strings.Join(indexes, ",") + "]"
}

// Exception is what an exception holds.
type Exception struct {
	Message string
	// Cause may be null, or say why it is not known.
	Cause model.Value
	// Frames reads the calls that it came through, the youngest first. With some, an error says what they lack.
	Frames func() ([]model.ExceptionFrame, error)
}

// Exception reports whether the value is one, and reads it.
func (n Node) Exception() (Exception, bool) {
	if n.class.Thrown == nil {
		return Exception{}, false
	}
	o := n.object(pageSteps)
	thrown := n.class.Thrown(o)
	message, length := thrown.Message.Text(maxChars)
	return Exception{message + ellipsis(length > maxChars), thrown.Cause(), func() ([]model.ExceptionFrame, error) {
		frames, err := thrown.Frames()
		if errors.Is(err, errors.ErrUnsupported) && !o.Failed() {
			return frames, err
		}
		if o.Fail(err); o.Failed() {
			return nil, o.r.err
		}
		return frames, nil
	}}, !o.Failed()
}
