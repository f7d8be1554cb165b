package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
)

// Limits on one line.
const (
	// lineChars is how much of a text is shown, and nestedChars how much of one inside braces.
	lineChars, nestedChars = 200, 100
	// Braces hold at most lineParts parts, and take no more once they are lineWidth bytes wide.
	lineParts, lineWidth = 8, 120
)

// level counts the braces around a value in a line.
type level int

const (
	outermost level = iota
	nested
	// innermost is the level at which no more braces are filled.
	innermost
)

// Line shows the value in one line, with so many characters of a text if that is more than usual. Its Type is the value's own.
func (n Node) Line(chars int) model.Shown {
	if chars > lineChars {
		return n.line(outermost, chars)
	}
	shown, cached := n.e.lines[n.Ref]
	if !cached {
		if shown = n.line(outermost, lineChars); n.Kind == model.KindObject && !n.isBoxedStruct() {
			n.e.lines[n.Ref] = shown
		}
	}
	return shown
}

func (n Node) line(at level, chars int) model.Shown {
	shown := model.Shown{Err: n.Err, Removed: n.Inline != nil && n.Inline.Removed}
	if n.Kind == model.KindObject {
		var err error
		if shown.Address, err = n.e.objects.Address(n.Ref); err != nil {
			return model.Shown{Err: err}
		} else if n.Err != nil {
			shown.Err = fmt.Errorf("it refers to %v, which can't be read as an object: %w", shown.Address, n.Err)
		}
	}
	switch {
	case n.Err != nil:
		return shown
	case n.Kind == model.KindNull:
		return model.Shown{Text: "null"}
	case n.Kind.IsPrimitive():
		return model.Shown{Text: n.e.language.Literal(n.Value)}
	}
	shown.Type = n.Type.Name
	meaning, ok := n.meaning(at, chars)
	name := n.Type.Name
	if n.isArray() {
		o := n.object(lineSteps)
		if shape, length := o.dimensions(), o.Len(); !o.Failed() {
			name, meaning.Length = sized(name, shape), &length
		}
	}
	// Class and address are still true of an object that its constructor has not finished, or whose parts are lost.
	identity := name
	if n.Kind == model.KindObject {
		identity += n.e.language.At + shown.Address.String()
	}
	label := n.class.Label
	switch {
	case ok && n.Type.Boxed != nil:
		label = LabelNone
	case ok && label == LabelCast && n.base != n.Type:
		label = LabelIdentity
	case !ok && (n.Kind == model.KindInline || n.Type.Form == model.FormStruct && !n.inBox):
		if meaning.Text, label = n.fieldsLine(at), LabelIdentity; n.Type.Form == model.FormStruct {
			label = LabelNone
		}
	}
	switch shown.Length, shown.Contents = meaning.Length, meaning.Contents; {
	case meaning.Text == "":
		shown.Text = identity
	case label == LabelNone || label == LabelCast && at != outermost:
		shown.Text = meaning.Text
	case label == LabelCast:
		shown.Text = "(" + name[strings.LastIndexByte(name, '.')+1:] + ") " + meaning.Text
	default:
		shown.Text = identity + " " + meaning.Text
	}
	return shown
}

// meaning spells what an object stands for, and reports whether it could, or in Err why not. A failure loses
// nothing that was asked for: a pack may hold only what an earlier release read for its line.
func (n Node) meaning(at level, chars int) (meaning model.Shown, ok bool) {
	o := n.object(lineSteps)
	switch content, boxed := n.content(); {
	case boxed && content.Kind.IsPrimitive():
		meaning.Text = n.e.language.Literal(content)
	case n.isArray():
		meaning.Text = n.arrayLine(o, at, chars)
	case n.class.Text != nil:
		o = n.object(textSteps)
		text, length := o.quoted(chars)
		meaning.Text, meaning.Length = text, &length
	case n.class.Spell != nil:
		meaning.Text = n.class.Spell(o)
	case n.class.Thrown != nil:
		if message := n.class.Thrown(o).Message; !message.Null() {
			meaning.Text, _ = message.quoted(chars)
		}
	case n.class.Items != nil && at == outermost:
		meaning = n.collectionLine(o)
	default:
		return meaning, false
	}
	if o.Failed() {
		return model.Shown{Err: o.r.err}, false
	}
	return meaning, true
}

func ellipsis(cut bool) string {
	if cut {
		return "…"
	}
	return ""
}

// braced joins the first of total parts, of which so many are available.
func braced(available, total int, part func(int) string) string {
	var parts []string
	for width := 0; len(parts) < min(available, lineParts) && width < lineWidth; width += len(parts[len(parts)-1]) {
		parts = append(parts, part(len(parts)))
	}
	if len(parts) < total {
		parts = append(parts, "…")
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// sized spells an array as it was created, such as "int[3][]". The lengths go in the first brackets after any type arguments.
func sized(name string, shape []model.Dimension) string {
	lengths := make([]string, len(shape))
	for i, dimension := range shape {
		lengths[i] = strconv.Itoa(dimension.Length)
	}
	arguments := strings.LastIndexByte(name, '>') + 1
	if before, rest, found := strings.Cut(name[arguments:], "["); found {
		return name[:arguments] + before + "[" + strings.Join(lengths, ",") + strings.TrimLeft(rest, ",")
	}
	return name
}

func (n Node) fieldsLine(at level) string {
	if at == innermost {
		return "{…}"
	}
	members, err := n.Members()
	if err != nil || n.isArray() {
		return "{…}"
	}
	return braced(len(members), len(members), func(i int) string {
		field := n.e.Node(n.Read(members[i]).Value)
		field.inBox = n.inBox || n.Kind == model.KindObject
		return members[i].Name + n.e.language.Assign + cmp.Or(field.line(at+1, nestedChars).Text, "?")
	})
}

func (n Node) arrayLine(o Object, at level, chars int) string {
	length := o.Len()
	if n.Kind == model.KindInline && at == innermost {
		return "{…}"
	}
	if n.Kind == model.KindObject && (length == 0 || !slices.Contains(n.e.language.Primitives, n.Type.Element)) {
		return ""
	}
	if n.holdsText() {
		return o.quotedBytes(chars)
	}
	elements := o.Elements(0, min(length, lineParts))
	return braced(len(elements), length, func(i int) string {
		if n.Kind == model.KindInline {
			return cmp.Or(n.e.Node(elements[i]).line(at+1, nestedChars).Text, "?")
		}
		o.Require(o.With(elements[i]).Kind.IsPrimitive())
		return n.e.language.Literal(elements[i])
	})
}

func (n Node) collectionLine(o Object) model.Shown {
	c := o.Collection()
	if o.Failed() {
		return model.Shown{}
	}
	items := o.page(c, 0, lineParts)
	if errors.Is(o.r.err, errTooFar) { // those that were found are still the first
		o.r.err = nil
	}
	spell := func(v model.Value) string {
		part := n.e.Node(v).line(nested, nestedChars)
		o.Fail(part.Err)
		return part.Text
	}
	text := fmt.Sprintf(n.e.language.SizeFormat, c.Len)
	if c.Len > 0 {
		text += " " + braced(len(items), c.Len, func(i int) string {
			if c.Keyed {
				return fmt.Sprintf(n.e.language.EntryFormat, spell(*items[i].Key), spell(items[i].Value))
			}
			return spell(items[i].Value)
		})
	}
	return model.Shown{Text: text, Contents: &model.Contents{Size: &c.Len}}
}
