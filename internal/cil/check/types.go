package check

import (
	"strings"

	"corewalk/internal/cil"
)

func (c *checker) typeDef(t cil.Token) {
	def := c.r.TypeDef(t)
	if t != cil.GlobalType && c.r.Err() == nil && !c.damaged[t] && c.nesting(t, def) {
		c.typeShape(t, def)
	}
	c.duplicateMembers(t)
	c.each(c.r.Fields(t).All(), func(field cil.Token) { c.field(def, field) })
	c.each(c.r.Methods(t).All(), func(method cil.Token) { c.method(def, method) })
}

func (c *checker) typeShape(t cil.Token, def cil.TypeDef) {
	if first, ok := c.img.TypeNamed(c.r.TypePath(t).String()); ok && first != t && !isDeleted(def.Name) {
		c.reportf(duplicateType, t, "the type %v has the same name", first)
	}
	if !c.inheritsWithoutCycle(t) {
		return
	}
	c.blame(def.Extends, t)
	c.supertypeExists(t, def.Extends)
	c.interfaceList(t)
	if def.Flags&cil.TypeInterface != 0 {
		c.interfaceType(t, def)
		return
	}
	if c.isDelegate(t) {
		c.delegate(t, def)
		return
	}
	c.base(t, def)
	if c.types.isValueType(c.self(t)) {
		c.valueType(t, def)
	}
	c.implementations(t, def)
}

// isDeleted recognizes the rows that an edit leaves behind in a #- stream.
func isDeleted(name string) bool { return strings.HasPrefix(name, "_Deleted") }

// nesting checks a type's enclosing types, and reports whether they end, so that the type has a full name.
func (c *checker) nesting(t cil.Token, def cil.TypeDef) bool {
	outer, nested := c.r.Enclosing(t)
	if marked := def.Flags&cil.TypeVisibility >= cil.TypeNestedPublic; marked && !nested {
		c.reportf(nesting, t, "it has nested visibility, but no enclosing type")
	} else if nested && !marked {
		c.reportf(nesting, t, "it is nested, but has the visibility of a top-level type")
	}
	if c.r.Find(cil.TableNestedClass, t).Len() > 1 {
		c.reportf(nesting, t, "it has more than one enclosing type")
	}
	for depth := 0; nested && c.r.Has(outer); depth++ {
		if outer == t {
			c.reportf(nesting, t, "it is nested in itself")
		}
		if outer == t || depth == cil.MaxNesting {
			return false
		}
		outer, nested = c.r.Enclosing(outer)
	}
	return true
}

func (c *checker) inheritsWithoutCycle(t cil.Token) bool {
	supertypes := func(t typeDef) []typeDef {
		base, _ := c.types.base(t)
		return append(c.types.interfaces(t), base)
	}
	if cycle := c.types.findCycle(c.self(t), supertypes, c.acyclic.supertypes); len(cycle) > 0 {
		c.reportf(inheritanceCycle, t, "it inherits from itself: %s", c.spellCycle(cycle))
	}
	return c.acyclic.supertypes[c.self(t)]
}

func (c *checker) spellCycle(cycle []typeDef) string {
	const most = 8
	var names []string
	for _, t := range cycle[:min(len(cycle), most)] {
		names = append(names, c.types.name(t))
	}
	if len(cycle) > most {
		names = append(names, "…")
	}
	return strings.Join(append(names, names[0]), " → ")
}

func (c *checker) base(t cil.Token, def cil.TypeDef) {
	if def.Extends.IsNull() {
		if c.types.systemName(c.img, t) != "Object" {
			c.reportf(baseType, t, "it has no base type, and is neither an interface nor System.Object")
		}
		return
	}
	if def.Extends.Table() == cil.TableTypeSpec {
		spec := c.r.TypeSpec(def.Extends)
		if kind := spec.Bare().Kind; kind != cil.KindInstance && kind != cil.KindClass && kind != cil.KindObject {
			c.reportf(baseType, t, "it extends %s, which is not a class", c.r.TypeName(spec, cil.GenericArgs{Type: c.r.GenericParamNames(t)}))
		}
		c.typeParamsInScope(baseType, t, spec)
	}
	base, _ := c.types.base(c.self(t))
	if !base.known() {
		return
	}
	switch flags := c.types.def(base).Flags; {
	case flags&cil.TypeInterface != 0:
		c.reportf(baseType, t, "it extends %s, which is an interface", c.types.name(base))
	case flags&cil.TypeSealed != 0:
		c.reportf(baseType, t, "it extends %s, which is sealed", c.types.name(base))
	}
}

// supertypeExists finds a base or interface that its assembly, which is at hand, does not have.
// Other dangling references are common in programs that work: they fail only when they are used.
func (c *checker) supertypeExists(t, supertype cil.Token) {
	lacking := c.types.lookUp(c.img, supertype).lackedBy
	if lacking != nil && len(lacking.Damage) == 0 && !c.isReferenceOnly(c.img) {
		name, _ := lacking.Name() // the message is only poorer without it
		c.reportf(missingType, t, "it derives from %v, which the %s at hand does not define", c.r.TypePath(c.types.generic(c.img, supertype)), name)
	}
}

func (c *checker) interfaceList(t cil.Token) {
	for impl := range c.r.Find(cil.TableInterfaceImpl, t).All() {
		token := c.r.Interface(impl)
		c.supertypeExists(t, token)
		if listed := c.types.resolve(c.img, token); listed.known() && c.types.def(listed).Flags&cil.TypeInterface == 0 {
			c.reportf(interfaceImpl, t, "it implements %s, which is not an interface", c.types.name(listed))
		}
	}
}

func (c *checker) interfaceType(t cil.Token, def cil.TypeDef) {
	switch {
	case !def.Extends.IsNull():
		c.reportf(interfaceShape, t, "the interface has a base type")
	case def.Flags&cil.TypeAbstract == 0:
		c.reportf(interfaceShape, t, "the interface is not abstract")
	case def.Flags&cil.TypeSealed != 0:
		c.reportf(interfaceShape, t, "the interface is sealed")
	}
	for field := range c.r.Fields(t).All() {
		if c.r.Field(field).Flags&cil.FieldStatic == 0 {
			c.reportf(interfaceMembers, field, "an interface cannot have an instance field")
		}
	}
	for _, ctor := range c.methodsNamed(t, ".ctor") {
		c.reportf(interfaceMembers, ctor, "an interface cannot have an instance constructor")
	}
}

func (c *checker) methodsNamed(t cil.Token, name string) (methods []cil.Token) {
	for method := range c.r.Methods(t).All() {
		if c.r.Name(method) == name {
			methods = append(methods, method)
		}
	}
	return methods
}

func (c *checker) valueType(t cil.Token, def cil.TypeDef) {
	if def.Flags&cil.TypeSealed == 0 {
		c.reportf(valueSealed, t, "a struct or enum must be sealed")
	}
	if cycle := c.types.findCycle(c.self(t), c.embeddedTypes, c.acyclic.fields); len(cycle) > 0 {
		c.reportf(valueCycle, t, "it holds itself by value, and so has no size: %s", c.spellCycle(cycle))
	}
	if c.types.systemName(c.img, def.Extends) == "Enum" {
		c.enum(t)
	}
}

// embeddedTypes returns the value types of a type's instance fields.
func (c *checker) embeddedTypes(t typeDef) (types []typeDef) {
	for token := range c.types.reader(t.img).Fields(t.token).All() {
		r := c.types.reader(t.img)
		if field := r.Field(token); field.Flags&cil.FieldStatic == 0 {
			held := r.FieldType(field.Signature).Bare()
			if held.Kind == cil.KindInstance {
				held = held.Elem
			}
			if held.Kind == cil.KindValueType {
				types = append(types, c.types.lookUp(t.img, held.Token).def)
			}
		}
	}
	return types
}

func (c *checker) enum(t cil.Token) {
	values := 0
	for token := range c.r.Fields(t).All() {
		field := c.r.Field(token)
		if field.Flags&cil.FieldStatic != 0 {
			if field.Flags&cil.FieldLiteral == 0 {
				c.reportf(enumField, token, "an enum's static field must be a literal")
			}
			continue
		}
		values++
		held := c.r.FieldType(field.Signature)
		if kind := held.Bare().Kind; (kind < cil.KindBool || kind > cil.KindU8) && kind != cil.KindI && kind != cil.KindU {
			c.reportf(enumField, token, "the enum's underlying type is %s, not an integer", c.name(held, token))
		}
	}
	if values != 1 {
		c.reportf(enumField, t, "the enum has %d instance fields, and needs exactly one to hold its value", values)
	}
	if c.r.Methods(t).Len()+c.r.Properties(t).Len()+c.r.Events(t).Len()+c.r.Find(cil.TableInterfaceImpl, t).Len() > 0 {
		c.reportf(enumMembers, t, "an enum can have no methods, properties, events or interfaces")
	}
}
