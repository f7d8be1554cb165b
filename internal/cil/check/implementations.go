package check

import (
	"slices"

	"corewalk/internal/cil"
)

// A slot identifies a virtual method by what is the same in every assembly and instantiation: its name and number of
// parameters. Overloads can share one, so a filled slot proves little; but an empty one proves that a method is missing.
type slot struct {
	name   string
	params int
}

// A vtable holds what one type adds to the slots of its supertypes.
type vtable struct {
	abstract []abstractMethod
	fills    map[slot]bool
	// damaged means that the type may fill any slot.
	damaged bool
}

type abstractMethod struct {
	slot
	declaredBy typeDef
}

// implementations finds an abstract method that a concrete class leaves without a body.
// Mono reports that only as "VTable setup of type … failed".
func (c *checker) implementations(t cil.Token, def cil.TypeDef) {
	if def.Flags&(cil.TypeAbstract|cil.TypeImport) != 0 {
		return
	}
	supertypes, complete := c.supertypes(c.self(t))
	if !complete {
		return
	}
	for _, supertype := range supertypes[1:] {
		for _, n := range c.vtable(supertype).abstract {
			c.r.Spend(len(supertypes))
			if !c.isFilled(n.slot, supertypes) {
				c.reportf(missingImplementation, t, "it does not implement %s.%s", c.types.name(n.declaredBy), n.name)
			}
		}
	}
}

func (c *checker) isFilled(s slot, supertypes []typeDef) bool {
	return slices.ContainsFunc(supertypes, func(t typeDef) bool {
		v := c.vtable(t)
		return v.fills[s] || v.damaged
	})
}

// supertypes returns t, its bases and all their interfaces, and whether every one is at hand.
func (c *checker) supertypes(t typeDef) (all []typeDef, complete bool) {
	all, seen := []typeDef{t}, map[typeDef]bool{t: true}
	for i := 0; i < len(all); i++ {
		next := c.types.interfaces(all[i])
		if base, isRoot := c.types.base(all[i]); !isRoot {
			next = append(next, base)
		}
		for _, n := range next {
			if !n.known() || c.isReferenceOnly(n.img) {
				return nil, false
			}
			if !seen[n] {
				all, seen[n] = append(all, n), true
			}
		}
	}
	return all, !c.isReferenceOnly(t.img)
}

// isReferenceOnly reports whether an assembly is only for compiling against. It may leave out private methods.
func (c *checker) isReferenceOnly(img *cil.Image) bool {
	is, known := c.referenceOnly[img]
	if !known {
		is = isReferenceAssembly(img)
		c.referenceOnly[img] = is
	}
	return is
}

func isReferenceAssembly(img *cil.Image) bool {
	_, ok := img.BoundedReader().Attribute(cil.TableAssembly.Token(1), "System.Runtime.CompilerServices.ReferenceAssemblyAttribute")
	return ok
}

// objectSlots are filled in every class, even when System.Object is not at hand.
var objectSlots = []slot{{"Equals", 1}, {"GetHashCode", 0}, {"ToString", 0}, {"Finalize", 0}}

func (c *checker) vtable(t typeDef) vtable {
	if v, ok := c.vtables[t]; ok {
		return v
	}
	r := c.types.reader(t.img)
	slotOf := func(name string, signature []byte) slot { return slot{name, len(r.MethodSig(signature).Params)} }
	v := vtable{fills: map[slot]bool{}}
	for _, s := range objectSlots {
		v.fills[s] = true
	}
	for method := range r.Methods(t.token).All() {
		if def := r.MethodDef(method); def.Flags&cil.MethodAbstract != 0 && def.Flags&cil.MethodFinal == 0 {
			v.abstract = append(v.abstract, abstractMethod{slotOf(def.Name, def.Signature), t})
		} else if def.Flags&(cil.MethodVirtual|cil.MethodStatic) != 0 {
			v.fills[slotOf(def.Name, def.Signature)] = true
		}
	}
	for row := range r.Find(cil.TableMethodImpl, t.token).All() {
		declaration := r.Member(r.MethodImpl(row).Declaration)
		v.fills[slotOf(declaration.Name, declaration.Signature)] = true
	}
	v.damaged = r.Err() != nil
	c.vtables[t] = v
	return v
}
