package loader

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

// Bounds on types, which damage can make cyclic.
const (
	maxDepth     = 128
	maxArguments = 1 << 10
	maxFields    = 1 << 16
	maxAncestors = 1 << 16
)

// Class is a MonoClass.
type Class struct {
	Addr  mem.Addr
	Name  *names.Type
	Image *Image
	Token cil.Token
	// Kind is the element type of the class. That of a generic instance is the one of its definition.
	Kind cil.Kind
	// Parent is the base class, or zero. Element is the class of an array's elements or of an enum's values.
	Parent, Element mem.Addr
	// Size is that of an instance with its header. ElementSize is set for an array.
	Size, ElementSize mem.Offset
	// definition is the generic definition of an instance, and otherwise the class itself.
	definition mem.Addr
	fields     []Field
}

// IsArray reports whether instances are arrays.
func (c *Class) IsArray() bool { return c.Kind == cil.KindVector || c.Kind == cil.KindArray }

// IsReference reports whether a variable of the class holds a reference to an object.
func (c *Class) IsReference() bool {
	return c.IsArray() || c.Kind == cil.KindClass || c.Kind == cil.KindString || c.Kind == cil.KindObject
}

// Is reports whether the class has the given full name, as reflection spells it.
func (c *Class) Is(name string) bool {
	return c.Name.Shape == names.Named && c.Name.Path.String() == name
}

// Class reads a MonoClass.
func (l *Loader) Class(addr mem.Addr) (*Class, error) {
	if class := l.classes[addr]; class != nil {
		return class, nil
	}
	r := l.Memory.Reader()
	class := l.readClass(r, addr)
	if r.Err() != nil {
		return nil, r.Err()
	}
	l.classes[addr] = class
	// Only a class with a definition has the later fields. Other data follows an array's class.
	l.Memory.KeepWhole(mem.Span(addr, l.Layout.Class.RuntimeInfo+word))
	l.Memory.Keep(mem.Span(addr, l.Layout.Class.FieldCount+word))
	return class, nil
}

// ErrNotClass says that an address holds no MonoClass.
var ErrNotClass = errors.New("not a class")

// MayBeClass tests a pointer that can lead anywhere, and leaves nothing of what it reads in a pack.
func (l *Loader) MayBeClass(addr mem.Addr) bool {
	return l.hasTypePair(l.Memory.Search().Reader(), addr)
}

// hasTypePair looks for the two types that a class has in a row, that of "this" and the plain one, which differ in one bit.
func (l *Loader) hasTypePair(r *mem.Reader, class mem.Addr) bool {
	plain := class.Add(l.Layout.Class.Type)
	this, flags := plain.Add(-2*word), r.U32(plain.Add(layout.TypeFlags))
	return r.Ptr(this) == r.Ptr(plain) && r.U32(this.Add(layout.TypeFlags)) == flags|l.Layout.ByRef && flags&l.Layout.ByRef == 0
}

func (l *Loader) readClass(r *mem.Reader, addr mem.Addr) *Class {
	at := &l.Layout.Class
	class := &Class{
		Addr: addr, definition: addr, Parent: r.Ptr(addr.Add(at.Parent)), Element: r.Ptr(addr.Add(at.Element)),
		Size: mem.Offset(r.I32(addr.Add(at.InstanceSize))), Token: cil.Token(r.U32(addr.Add(at.Token))),
	}
	plain := addr.Add(at.Type)
	data, flags := r.Ptr(plain), r.U32(plain.Add(layout.TypeFlags))
	if !l.hasTypePair(r, addr) {
		r.Fail(fmt.Errorf("%v: %w", addr, ErrNotClass))
	}
	if r.Err() != nil {
		return nil
	}
	var err error
	class.Image, err = l.Image(r.Ptr(addr.Add(at.Image)))
	r.Fail(err)
	switch class.Kind = layout.TypeKind(flags); class.Kind {
	case cil.KindInstance:
		class.Name = l.readType(r, plain)
		if definition := l.nestedClass(r, r.Ptr(data)); definition != nil {
			class.definition, class.Kind = definition.Addr, definition.Kind
		}
	case cil.KindVector, cil.KindArray:
		class.Name, class.ElementSize = l.readType(r, plain), mem.Offset(r.I32(addr.Add(at.ElementSize)))
	case cil.KindPointer, cil.KindFunction, cil.KindTypeParam, cil.KindMethodParam:
		class.Name = l.readType(r, plain)
	default:
		class.Name = &names.Type{Path: l.readPath(r, addr)}
	}
	return class
}

func (l *Loader) readPath(r *mem.Reader, class mem.Addr) cil.TypePath {
	at := &l.Layout.Class
	name, namespace := l.textAt(r, class.Add(at.Name)), l.textAt(r, class.Add(at.Namespace))
	enclosing := r.Ptr(class.Add(at.NestedIn))
	if enclosing == 0 {
		return cil.TypePath{Namespace: namespace, Names: []string{name}}
	}
	if namespace != "" {
		name = namespace + "." + name
	}
	path := l.className(r, enclosing).Path
	return cil.TypePath{Namespace: path.Namespace, Names: append(slices.Clip(path.Names), name)}
}

// nestedClass reads a class for the sake of something else. It returns nil after a failure.
func (l *Loader) nestedClass(r *mem.Reader, addr mem.Addr) *Class {
	defer l.descend(r)()
	if r.Err() != nil {
		return nil
	}
	class, err := l.Class(addr)
	r.Fail(err)
	return class
}

func (l *Loader) descend(r *mem.Reader) (ascend func()) {
	if l.depth++; l.depth > maxDepth {
		r.Fail(model.WithFix(fmt.Errorf("a type is nested over %d deep", maxDepth), model.FixOverLimit))
	}
	return func() { l.depth-- }
}

func (l *Loader) className(r *mem.Reader, addr mem.Addr) *names.Type {
	if class := l.nestedClass(r, addr); class != nil {
		return class.Name
	}
	return names.Param("?")
}

func (l *Loader) readType(r *mem.Reader, addr mem.Addr) *names.Type {
	defer l.descend(r)()
	data, flags := r.Ptr(addr), r.U32(addr.Add(layout.TypeFlags))
	r.KeptBytes(addr.Add(layout.TypeFlags), 4)
	var t *names.Type
	switch kind := layout.TypeKind(flags); kind {
	case cil.KindClass, cil.KindValueType:
		t = l.className(r, data)
	case cil.KindVector:
		t = &names.Type{Shape: names.Array, Elem: l.className(r, data)}
	case cil.KindArray:
		t = &names.Type{Shape: names.Array, Elem: l.className(r, r.Ptr(data)), Rank: int(r.U8(data.Add(word)))}
	case cil.KindPointer:
		t = &names.Type{Shape: names.Pointer, Elem: l.readType(r, data)}
	case cil.KindInstance:
		t = &names.Type{Path: l.className(r, r.Ptr(data)).Path, Args: l.readArguments(r, r.Ptr(data.Add(word)))}
	case cil.KindTypeParam, cil.KindMethodParam:
		t = l.readParameter(r, data)
	default:
		if !kind.IsPrimitive() && kind != cil.KindFunction {
			r.Fail(fmt.Errorf("%v is no type", addr))
		}
		t = names.Primitive(kind)
	}
	if flags&l.Layout.ByRef != 0 {
		return &names.Type{Shape: names.Reference, Elem: t}
	}
	return t
}

// readArguments reads a MonoGenericInst, which may be null.
func (l *Loader) readArguments(r *mem.Reader, instance mem.Addr) []*names.Type {
	if instance == 0 {
		return nil
	}
	const countBits = 1<<22 - 1
	r.KeptBytes(instance.Add(4), 4)
	return l.readTypes(r, instance.Add(word), int(r.U32(instance.Add(4))&countBits))
}

func (l *Loader) readTypes(r *mem.Reader, array mem.Addr, count int) []*names.Type {
	if count > maxArguments {
		r.Fail(fmt.Errorf("implausible list of %d types at %v", count, array))
	}
	types := []*names.Type{}
	for i := 0; i < count && r.Err() == nil; i++ {
		types = append(types, l.readType(r, r.Ptr(array.Add(mem.Offset(i)*word))))
	}
	return types
}

// readParameter reads a MonoGenericParam. In shared code Mono adds to its name how it is shared: T_REF.
func (l *Loader) readParameter(r *mem.Reader, param mem.Addr) *names.Type {
	const number, sharedAs, nameField = word, 2 * word, 4 * word
	name := l.textAt(r, param.Add(nameField))
	if suffix := strings.LastIndexByte(name, '_'); suffix >= 0 && r.Ptr(param.Add(sharedAs)) != 0 {
		name = name[:suffix]
	}
	if name == "" {
		name = "T" + strconv.Itoa(int(r.U16(param.Add(number))))
	}
	return names.Param(name)
}

// Ancestors returns a class and its base classes, System.Object last.
func (l *Loader) Ancestors(class *Class) ([]*Class, error) {
	ancestors := []*Class{class}
	for class.Parent != 0 {
		var err error
		if class, err = l.Class(class.Parent); err != nil {
			return nil, err
		}
		if ancestors = append(ancestors, class); len(ancestors) > maxAncestors {
			return nil, fmt.Errorf("class %v derives from itself", class.Name)
		}
	}
	return ancestors, nil
}

// DerivesFrom reports whether a class or one of its base classes has the given full name.
func (l *Loader) DerivesFrom(class *Class, name string) bool {
	ancestors, _ := l.Ancestors(class)
	return slices.ContainsFunc(ancestors, func(c *Class) bool { return c.Is(name) })
}

// Field is a field that a class declares.
type Field struct {
	Addr mem.Addr
	Name string
	// Offset counts from the start of an object, even in a struct, or from the start of the class's static data.
	// It is negative for a static field of which each thread or context has its own.
	Offset mem.Offset
	// Type is the field's MonoType.
	Type  mem.Addr
	Flags cil.FieldFlags
}

// SourceName returns the property for which the compiler made a field, or else the field's own name.
func (f Field) SourceName() string { return names.Field(f.Name) }

// Fields returns the fields that a class declares. A class that was never used has none yet.
func (l *Loader) Fields(class *Class) ([]Field, error) {
	const name, owner, offset, size = word, 2 * word, 3 * word, 4 * word
	r := l.Memory.Metadata().Reader()
	array := r.Ptr(class.Addr.Add(l.Layout.Class.Fields))
	if class.fields != nil || array == 0 || class.Name.Shape != names.Named {
		return class.fields, r.Err()
	}
	count := min(mem.Offset(r.U32(class.definition.Add(l.Layout.Class.FieldCount))), maxFields)
	fields := []Field{}
	for at := array; at < array.Add(count*size) && r.Err() == nil; at = at.Add(size) {
		if r.Ptr(at.Add(owner)) != class.Addr {
			r.Fail(layout.Unknown("MonoClassField"))
		}
		field := Field{Addr: at, Name: l.textAt(r, at.Add(name)), Type: r.Ptr(at), Offset: mem.Offset(r.I32(at.Add(offset)))}
		field.Flags = cil.FieldFlags(r.U16(field.Type.Add(layout.TypeFlags)))
		fields = append(fields, field)
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("fields of %v: %w", class.Name, r.Err())
	}
	class.fields = fields
	return fields, nil
}

// FieldOffset returns the offset of the first of the named instance fields that a class declares or inherits.
func (l *Loader) FieldOffset(class *Class, anyOf ...string) (mem.Offset, error) {
	ancestors, err := l.Ancestors(class)
	for _, ancestor := range slices.Backward(ancestors) {
		var fields []Field
		if fields, err = l.Fields(ancestor); err != nil {
			break
		}
		for _, field := range fields {
			if field.Flags&cil.FieldStatic == 0 && slices.Contains(anyOf, field.Name) {
				return field.Offset, nil
			}
		}
	}
	if err == nil {
		err = fmt.Errorf("%v has no field %s", class.Name, anyOf[0])
	}
	return 0, err
}
