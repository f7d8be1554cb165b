package lang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

const (
	// maxShown bounds the variables that one walk of a tree opens, however deep it was asked for.
	maxShown = 100_000
	// maxInline bounds structs within structs, and maxCauses the causes of one exception.
	maxInline, maxCauses = 64, 64
	// maxBoxes bounds boxed structs within boxed structs, which can form a long list.
	maxBoxes = 16
)

// The reasons for a chain of causes to end before its root.
var (
	errOpenedElsewhere = errors.New("its frames and any further causes, which are elsewhere in this answer")
	errLongChain       = errors.New("its frames and any further causes, which are past the limit of one answer; ask about its address")
)

// Show shows a variable as far as a view reaches. A struct, boxed or not, always has its fields, and so does
// any other value that has no address to ask about later.
func (e *Expander) Show(v model.Variable, view model.View) model.Shown {
	if view.Depth == 0 && v.Value.Kind != model.KindInline {
		if line, cached := e.lines[v.Value.Ref]; cached && view.Text <= lineChars {
			return e.named(v, line)
		}
		if n := e.Node(v.Value); !n.isBoxedStruct() {
			return e.named(v, n.Line(view.Text))
		}
	}
	t := e.newTree(view)
	top := t.branch(new(model.Shown), v)
	if top.outermost = true; v.Value.Kind == model.KindObject && !top.node.isBoxedStruct() {
		*top.shown = e.named(v, top.node.Line(view.Text))
	}
	t.expand([]*branch{top}, view.Depth)
	return *top.shown
}

// ShowAll shows variables as the first level of a view.
func (e *Expander) ShowAll(variables []model.Variable, view model.View) []model.Shown {
	shown := make([]model.Shown, len(variables))
	if view.Depth <= 1 {
		for i, v := range variables {
			shown[i] = e.Show(v, model.View{})
		}
		return shown
	}
	t, first := e.newTree(view), make([]*branch, len(variables))
	for i, v := range variables {
		first[i] = t.branch(&shown[i], v)
	}
	t.expand(first, view.Depth-1)
	return shown
}

// Text spells a value in one line, which is empty if it can't be read.
func (e *Expander) Text(v model.Value) string {
	return e.Show(model.Variable{Value: v}, model.View{}).Text
}

func (e *Expander) named(v model.Variable, line model.Shown) model.Shown {
	line.Name, line.Role, line.Type = v.Name, v.Role, cmp.Or(v.Type, line.Type)
	if line.Err != nil {
		e.lost(line.Err)
	}
	return line
}

// tree expands values level by level, so that each object is opened once, where it is nearest to the top.
type tree struct {
	*Expander
	view model.View
	room int
	// opened holds the objects that the present walk has opened.
	opened map[model.Ref]bool
	// around lists the inline values that are being shown, to which their own fields may refer.
	around []*model.Inline
	// boxDepth counts the boxed structs that are being shown, and boxes holds those opened within the outermost of them.
	boxDepth int
	boxes    map[model.Ref]bool
}

// branch is a variable in a tree.
type branch struct {
	shown     *model.Shown
	node      Node
	outermost bool
	// fields is not nil once they have been read.
	fields []*branch
}

func (e *Expander) newTree(view model.View) *tree {
	return &tree{Expander: e, view: view, room: maxShown}
}

// branch shows a variable in the given place.
func (t *tree) branch(shown *model.Shown, v model.Variable) *branch {
	t.room--
	b := &branch{shown: shown, node: t.Node(v.Value)}
	*shown = t.named(v, b.node.Line(0))
	if inline := b.node.Inline; inline != nil && b.node.Err == nil && t.room > 0 && len(t.around) < maxInline && !slices.Contains(t.around, inline) {
		t.around = append(t.around, inline)
		t.readFields(b, t.room)
		t.around = t.around[:len(t.around)-1]
	} else if b.node.isBoxedStruct() {
		t.openBox(b)
	}
	return b
}

// openBox reads the fields of a boxed struct. Boxes can lead back to each other, so each is opened once within the outermost.
func (t *tree) openBox(b *branch) {
	if t.boxDepth == 0 {
		t.boxes = map[model.Ref]bool{}
	}
	if t.room > 0 && t.boxDepth < maxBoxes && !t.boxes[b.node.Ref] {
		t.boxes[b.node.Ref] = true
		t.boxDepth++
		t.readFields(b, 0)
		t.boxDepth--
	}
}

// expand walks the tree twice: through the real fields, and through what collections and exceptions hold.
// Neither walk takes an object's one opening away from the other.
func (t *tree) expand(first []*branch, depth int) {
	if t.walk(first, depth, t.openFields); !t.view.Raw {
		t.walk(first, depth, t.openContents)
	}
}

func (t *tree) walk(level []*branch, depth int, open func(*branch) []*branch) {
	t.room, t.opened = maxShown, nil
	for ; depth > 0 && len(level) > 0; depth-- {
		var next []*branch
		for _, b := range level {
			if t.claim(b) {
				next = append(next, open(b)...)
			}
		}
		level = next
	}
}

// claim reports whether the present walk is to open a branch.
func (t *tree) claim(b *branch) bool {
	n := b.node
	if !n.IsComposite() || t.room <= 0 || t.opened[n.Ref] || n.class.Leaf && !b.outermost {
		return false
	}
	if t.opened == nil {
		t.opened = map[model.Ref]bool{}
	}
	t.opened[n.Ref] = n.Kind == model.KindObject
	return true
}

func (t *tree) openFields(b *branch) []*branch {
	if b.fields == nil && b.node.Kind == model.KindObject {
		t.readFields(b, min(t.view.Elements, t.room))
	}
	return b.fields
}

// readFields reads an object's fields, or so many of an array's elements.
func (t *tree) readFields(b *branch, elements int) {
	n := b.node
	members, err := n.Members()
	var items []Item
	if n.isArray() {
		items, err = n.Items(0, elements)
	}
	b.fields = []*branch{}
	if err != nil {
		b.shown.Fields = []model.Shown{t.named(model.Variable{Name: "fields"}, model.Shown{Err: err})}
		return
	}
	fields := make([]model.Shown, len(members)+len(items))
	for i, member := range members {
		b.fields = append(b.fields, t.branch(&fields[i], n.Read(member)))
		fields[i].DeclaredIn, fields[i].Internal = member.DeclaredIn, member.Internal && !t.view.Raw
	}
	if !t.view.Raw && !n.isArray() && n.class.Items == nil { // readItems tells of a collection
		if err := n.Problem(); err != nil {
			b.shown.Contents = &model.Contents{Err: err}
		}
	}
	isText := n.holdsText()
	for i, item := range items {
		b.fields = append(b.fields, t.branch(&fields[i], item.Variable))
		fields[i].Internal = isText && !t.view.Raw
	}
	if b.shown.Fields = fields; n.isArray() && b.shown.Length != nil {
		b.shown.Omitted = *b.shown.Length - len(items)
	}
}

func (t *tree) openContents(b *branch) (next []*branch) {
	// An exception's causes are part of it, and so take no level of their own.
	for causes := 0; ; causes++ {
		fields := t.openFields(b)
		if b.node.class.Items != nil {
			next = append(next, t.readItems(b)...)
		}
		for _, field := range fields {
			if !field.shown.Internal {
				next = append(next, field)
			}
		}
		if b = t.readException(b); b == nil || !b.node.IsComposite() {
			break
		} else if t.opened[b.node.Ref] {
			b.shown.Contents = &model.Contents{Err: errOpenedElsewhere}
			break
		} else if causes == maxCauses || !t.claim(b) {
			b.shown.Contents = &model.Contents{Err: errLongChain}
			break
		}
	}
	return next
}

// readItems lists a collection's items. If it can't, the fields stand for themselves.
func (t *tree) readItems(b *branch) (next []*branch) {
	items, err := b.node.Items(0, max(min(t.view.Elements, t.room), 0))
	shape, sound := b.node.Shape()
	if err != nil || !sound {
		for _, field := range b.fields {
			field.shown.Internal = false
		}
		// The line saw only the first items.
		b.shown.Text, b.shown.Contents = b.node.line(nested, lineChars).Text, nil
		if err != nil {
			t.lost(err)
			b.shown.Contents = &model.Contents{Err: err}
		}
		return nil
	}
	if b.shown.Contents == nil { // the line gave up counting
		b.shown.Text += " " + fmt.Sprintf(t.language.SizeFormat, shape.Len)
	}
	contents := &model.Contents{Size: &shape.Len}
	if b.shown.Contents = contents; shape.Keyed {
		contents.Entries = make([]model.Entry, len(items))
	} else {
		contents.Elements = make([]model.Shown, len(items))
	}
	for i, item := range items {
		if shape.Keyed {
			entry := &contents.Entries[i]
			next = append(next, t.branch(&entry.Key, model.Variable{Value: *item.Key}), t.branch(&entry.Value, item.Variable))
		} else {
			next = append(next, t.branch(&contents.Elements[i], item.Variable))
		}
	}
	return next
}

// readException returns the branch of an exception's cause, or nil.
func (t *tree) readException(b *branch) *branch {
	exception, ok := b.node.Exception()
	if !ok {
		return nil
	}
	contents := &model.Contents{Message: exception.Message}
	if contents.Frames, contents.Err = exception.Frames(); contents.Err != nil {
		t.lost(contents.Err)
	}
	t.room -= len(contents.Frames)
	if b.shown.Contents = contents; exception.Cause.Kind == model.KindNull && exception.Cause.Err == nil {
		return nil
	}
	contents.Cause = new(model.Shown)
	return t.branch(contents.Cause, model.Variable{Name: "cause", Value: exception.Cause})
}
