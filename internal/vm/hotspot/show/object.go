package show

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// Viewer shows the values of one instant. It is not safe for concurrent use.
type Viewer struct {
	objects *oop.Objects
	// briefs has the objects shown in one line so far: deep stacks pass the same few down.
	briefs map[mem.Addr]model.Variable

	// Compacting says that no reference can be followed, since a collection may have updated it or its object, but not both.
	Compacting bool
	// Lost is the first failure to read memory that a value needed.
	Lost error
	// Unnamed and Dropped say that some class had no local variable table, and that some compiled code lacked a value.
	Unnamed, Dropped bool
}

// errCompacting is the reason for every object of a Viewer that is Compacting.
var errCompacting = errors.New("a full collection is under way, and may be moving the object")

// NewViewer returns a Viewer of these objects.
func NewViewer(objects *oop.Objects) *Viewer {
	return &Viewer{objects: objects, briefs: map[mem.Addr]model.Variable{}}
}

// ClassName spells a class as Java source does, but for the dollar signs of nested classes.
func ClassName(class *meta.Class) string {
	if class.Shape.IsArray() {
		return bytecode.TypeName(class.Name)
	}
	return class.Name
}

// Brief shows the object at addr, which may be null, in one line. The Type is its own class.
func (v *Viewer) Brief(addr mem.Addr) model.Variable {
	if addr == 0 {
		return model.Variable{Value: "null"}
	}
	shown, ok := v.briefs[addr]
	if !ok {
		shown = v.line(addr, model.BriefText)
		v.briefs[addr] = shown
	}
	return shown
}

func (v *Viewer) line(addr mem.Addr, textLimit int) model.Variable {
	if v.Compacting {
		return model.Variable{Unavailable: v.lose(errCompacting)}
	}
	r := v.objects.Memory.Reader()
	object := v.objects.Instance(r, addr)
	if err := r.Err(); err != nil {
		return model.Variable{Address: addr, Unavailable: fmt.Sprintf("it refers to %v, which can't be read as an object: %s", addr, v.lose(err))}
	}
	shown := model.Variable{Type: ClassName(object.Class), Address: addr}
	text, length := v.contents(r, object, textLimit)
	// Class and address are still true of an object that its constructor has not finished, or whose parts are lost.
	if shown.Value = shown.Type + "@" + addr.String(); r.Err() == nil && text != "" {
		shown.Value, shown.Length = text, length
	}
	return shown
}

// contents spells the objects that Java programmers think of as values. It returns "" for others.
func (v *Viewer) contents(r *mem.Reader, object oop.Instance, textLimit int) (text string, length *int) {
	const longestName = 1024
	switch name := object.Class.Name; {
	case object.Class.Shape.IsArray():
		return v.arrayLine(r, object), new(object.Length())
	case name == "java.lang.String":
		return quoted(object.Text(textLimit)), new(textLength(object))
	case name == "java.lang.Class":
		if class, err := v.objects.Meta.Class(object.Mirrored()); err == nil {
			return "class " + ClassName(class), nil
		}
	case isBox(name):
		field, err := v.objects.Meta.FindField(object.Class, "value")
		if r.Fail(err); err == nil {
			return boxed(name, v.primitive(r, object.Addr.Add(field.Offset), field.Descriptor[0])), nil
		}
	case object.Is("java.lang.Enum"):
		constant, _ := object.As("java.lang.Enum").Ref("name").Text(longestName)
		lineage, _ := v.objects.Meta.Lineage(object.Class) // a constant with a body has a subclass of its own
		i := slices.IndexFunc(lineage, func(class *meta.Class) bool { return class.Name == "java.lang.Enum" })
		return lineage[max(i-1, 0)].Name + "." + constant, nil
	}
	return "", nil
}

func isBox(class string) bool {
	name, ok := strings.CutPrefix(class, "java.lang.")
	return ok && slices.Contains([]string{"Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"}, name)
}

func boxed(class, value string) string {
	return "(" + strings.TrimPrefix(class, "java.lang.") + ") " + value
}

func textLength(text oop.Instance) int {
	length := text.Ref("value").Length()
	if text.Has("coder") && text.Int("coder") != 0 {
		return length / 2
	}
	return length
}

// briefElements is the number of an array's elements that one line shows.
const briefElements = 8

// sized spells an array as it was created, such as "int[3][]".
func sized(class *meta.Class, length int) string {
	return strings.Replace(ClassName(class), "[", "["+strconv.Itoa(length), 1)
}

func (v *Viewer) arrayLine(r *mem.Reader, array oop.Instance) string {
	length := array.Length()
	line := sized(array.Class, length) + "@" + array.Addr.String()
	if array.Class.Shape.IsObjectArray() || array.Class.Shape.IsFlatArray() || length == 0 || len(array.Class.Name) < 2 {
		return line
	}
	elements := make([]string, min(length, briefElements))
	for i := range elements {
		elements[i] = v.primitive(r, array.Element(i), array.Class.Name[1])
	}
	return line + " " + braced(elements, length)
}

func braced(parts []string, total int) string {
	if total > len(parts) {
		parts = append(parts, "…")
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (v *Viewer) primitive(r *mem.Reader, slot mem.Addr, primitive byte) string {
	return literal(primitive, r.Uint(slot, v.objects.WidthOf(primitive)))
}

// lose spells the reason for an unavailable value, and remembers one that a better core would not have.
func (v *Viewer) lose(err error) string {
	fault, isFault := errors.AsType[*mem.Fault](err)
	if v.Lost == nil && (isFault && fault.Reason != mem.Unmapped || errors.Is(err, errCompacting) || errors.Is(err, meta.ErrFlatArray)) {
		v.Lost = err
	}
	return err.Error()
}
