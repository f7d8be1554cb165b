package check

import "corewalk/internal/cil"

// A typeDef is a type's definition, in any assembly. The zero value stands for one that is not at hand.
type typeDef struct {
	img   *cil.Image
	token cil.Token
}

func (t typeDef) known() bool { return t.img != nil }

// A typeSystem follows types from assembly to assembly. What is damaged along the way counts as not at hand.
type typeSystem struct {
	resolver  Resolver
	readers   map[*cil.Image]*cil.Reader
	refs      map[typeDef]resolution // by TypeRef
	missing   map[string]bool
	exhausted bool
}

// A resolution is where a TypeRef leads.
type resolution struct {
	def typeDef
	// lackedBy is the assembly that should define the type and doesn't.
	lackedBy *cil.Image
	// notAtHand is the assembly at which the search ended.
	notAtHand string
}

func newTypeSystem(resolver Resolver) *typeSystem {
	return &typeSystem{resolver: resolver, readers: map[*cil.Image]*cil.Reader{}, refs: map[typeDef]resolution{}, missing: map[string]bool{}}
}

// stepCost is charged for each look at a type, so that walks over tangled hierarchies end.
const stepCost = 32

// reader returns the reader of img with its last error cleared, and charges it for one step.
func (s *typeSystem) reader(img *cil.Image) *cil.Reader {
	r := s.readers[img]
	if r == nil {
		r = img.BoundedReader()
		s.readers[img] = r
	}
	s.exhausted = s.exhausted || !r.Spend(stepCost)
	_ = r.TakeErr()
	return r
}

func (s *typeSystem) def(t typeDef) cil.TypeDef { return s.reader(t.img).TypeDef(t.token) }

func (s *typeSystem) name(t typeDef) string { return s.reader(t.img).TypePath(t.token).String() }

// generic returns the generic type of an instance, and any other named type as it is.
func (s *typeSystem) generic(img *cil.Image, t cil.Token) cil.Token {
	if t.Table() != cil.TableTypeSpec || t.IsNull() {
		return t
	}
	spec := s.reader(img).TypeSpec(t).Bare()
	if spec.Kind == cil.KindInstance {
		spec = spec.Elem
	}
	return spec.Token
}

// systemName returns the name of a type in the namespace System, or else "". It needs no other assembly.
func (s *typeSystem) systemName(img *cil.Image, t cil.Token) string {
	if t.Table() == cil.TableTypeSpec && !t.IsNull() {
		if path, ok := s.reader(img).TypeSpec(t).Kind.Path(); ok {
			return path.Names[0]
		}
	}
	if t = s.generic(img, t); t.IsNull() {
		return ""
	}
	if path := s.reader(img).TypePath(t); path.Namespace == "System" && len(path.Names) == 1 {
		return path.Names[0]
	}
	return ""
}

// resolve finds the definition of a TypeDef, TypeRef or TypeSpec of img, and notes an assembly that it lacked.
func (s *typeSystem) resolve(img *cil.Image, t cil.Token) typeDef {
	found := s.lookUp(img, t)
	if found.notAtHand != "" {
		s.missing[found.notAtHand] = true
	}
	return found.def
}

func (s *typeSystem) lookUp(img *cil.Image, t cil.Token) resolution {
	switch t = s.generic(img, t); {
	case !img.Has(t) || s.exhausted:
		return resolution{}
	case t.Table() == cil.TableTypeDef:
		return resolution{def: typeDef{img, t}}
	}
	found, ok := s.refs[typeDef{img, t}]
	if !ok {
		found = s.follow(img, t)
		s.refs[typeDef{img, t}] = found
	}
	return found
}

// follow goes from a TypeRef through any forwarders.
func (s *typeSystem) follow(img *cil.Image, t cil.Token) resolution {
	const maxForwards = 16
	for range maxForwards {
		r := s.reader(img)
		path, scope := r.ScopedTypePath(t)
		switch {
		case r.Err() != nil:
			return resolution{}
		case scope.Table() == cil.TableAssemblyRef:
			ref := r.Assembly(scope)
			if img = s.resolver(img, ref); img == nil {
				return resolution{notAtHand: ref.Name}
			}
		case scope.Table() != cil.TableModule:
			return resolution{} // another module of the assembly
		}
		var ok bool
		if t, ok = img.TypeNamed(path.String()); !ok {
			// Forwarding a type takes those nested in it along.
			outer, _ := img.TypeNamed(cil.TypePath{Namespace: path.Namespace, Names: path.Names[:1]}.String())
			if outer.Table() == cil.TableExportedType {
				return resolution{}
			}
			return resolution{lackedBy: img}
		}
		if t.Table() == cil.TableTypeDef {
			return resolution{def: typeDef{img, t}}
		}
	}
	return resolution{}
}

// base returns a type's base. If that is not known, isRoot tells whether there is none.
func (s *typeSystem) base(t typeDef) (base typeDef, isRoot bool) {
	extends := s.def(t).Extends
	// Object is the same everywhere, and has nothing abstract: no rule needs its definition.
	if extends.IsNull() || s.systemName(t.img, extends) == "Object" && !s.lookUp(t.img, extends).def.known() {
		return typeDef{}, true
	}
	return s.resolve(t.img, extends), false
}

func (s *typeSystem) interfaces(t typeDef) (list []typeDef) {
	for impl := range t.img.Find(cil.TableInterfaceImpl, t.token).All() {
		list = append(list, s.resolve(t.img, s.reader(t.img).Interface(impl)))
	}
	return list
}

// isValueType reports whether a type is a struct or an enum.
func (s *typeSystem) isValueType(t typeDef) bool {
	base := s.systemName(t.img, s.def(t).Extends)
	return base == "Enum" || base == "ValueType" && s.systemName(t.img, t.token) != "Enum"
}

// findCycle returns a path along next that leads from start to itself, if there is one.
// The map holds the types from which no cycle can be reached, and grows.
func (s *typeSystem) findCycle(start typeDef, next func(typeDef) []typeDef, acyclic map[typeDef]bool) []typeDef {
	const maxDepth = 10_000
	seen := map[typeDef]bool{}
	var path []typeDef
	var search func(t typeDef) (found bool)
	search = func(t typeDef) bool {
		path, seen[t] = append(path, t), true
		clean := true
		for _, n := range next(t) {
			if n == start || n.known() && !seen[n] && !acyclic[n] && !s.exhausted && len(path) < maxDepth && search(n) {
				return true
			}
			clean = clean && (!n.known() || acyclic[n])
		}
		path, acyclic[t] = path[:len(path)-1], clean
		return false
	}
	search(start)
	return path
}
