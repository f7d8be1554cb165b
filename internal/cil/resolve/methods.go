package resolve

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/query"
)

// findMethods returns the methods that a frame's text can stand for. Mono has two spellings:
//
//	Acme.Cache`1+Entry[T].Find[V] (System.String key, V& value)    from reflection
//	Acme.Cache`1/Entry<T_REF>.Find<int> (string,int&)              from the runtime itself
func (m *module) findMethods(name string, params []string) []cil.Token {
	r := m.assembly.BoundedReader()
	// A method's name can hold dots too, as an explicit implementation's does.
	const mostDots = 64
	for dot, tries := len(name), 0; dot > 0 && tries < mostDots; tries++ {
		if dot = strings.LastIndexByte(name[:dot], '.'); dot <= 0 {
			break
		}
		if owner, ok := findType(m.assembly.Image, name[:dot]); ok {
			if methods := m.methodsOf(r, owner, name[dot+1:], params); len(methods) > 0 {
				return methods
			}
		}
	}
	return nil
}

func (m *module) methodsOf(r *cil.Reader, owner cil.Token, name string, params []string) []cil.Token {
	if m.methods[owner] == nil {
		m.methods[owner] = indexMethods(r, owner)
	}
	bare, _ := cutTypeArgs(name)
	sets := slices.Compact([]*overloadSet{m.methods[owner][name], m.methods[owner][bare]})
	var likely, all []cil.Token
	for _, set := range sets {
		likely = append(likely, set.taking(r, params)...)
	}
	if methods := fitting(r, overloads(r, likely, name, len(params)), params, false); len(methods) > 0 {
		return methods
	}
	for _, set := range sets {
		if set != nil {
			all = append(all, set.all...)
		}
	}
	all = overloads(r, all, name, len(params))
	// A constructor of a generic type is printed with the actual types of its parameters.
	for _, instantiated := range []bool{false, true} {
		if methods := fitting(r, all, params, instantiated); len(methods) > 0 {
			return methods
		}
	}
	return all
}

func fitting(r *cil.Reader, methods []cil.Token, params []string, instantiated bool) []cil.Token {
	return slices.DeleteFunc(slices.Clone(methods), func(t cil.Token) bool { return !query.HasParams(r, t, params, instantiated) })
}

// overloadSet is the methods of one name in one class.
type overloadSet struct {
	all []cil.Token
	// byClass lists them by the bare name of each class that they take. Generated code can have thousands.
	byClass map[string][]cil.Token
}

func indexMethods(r *cil.Reader, owner cil.Token) map[string]*overloadSet {
	byName := map[string]*overloadSet{}
	for t := range r.Methods(owner).All() {
		name := r.Name(t)
		if byName[name] == nil {
			byName[name] = &overloadSet{}
		}
		byName[name].all = append(byName[name].all, t)
	}
	return byName
}

// taking narrows a large set to the methods that take a class which the parameters name. It picks the rarest such class.
func (s *overloadSet) taking(r *cil.Reader, params []string) (fewest []cil.Token) {
	const large = 32
	if s == nil || len(s.all) < large {
		return nil
	}
	if s.byClass == nil {
		s.byClass = map[string][]cil.Token{}
		for _, method := range s.all {
			for _, t := range r.CalleeSig(method).Params {
				for t = t.Bare(); t.Elem != nil; {
					t = t.Elem.Bare()
				}
				if t.Kind != cil.KindClass && t.Kind != cil.KindValueType {
					continue
				}
				name, _, _ := strings.Cut(r.Name(t.Token), "`")
				if known := s.byClass[name]; len(known) == 0 || known[len(known)-1] != method {
					s.byClass[name] = append(known, method)
				}
			}
		}
	}
	for word := range strings.FieldsFuncSeq(strings.Join(params, ","), func(c rune) bool { return strings.ContainsRune(" .,+/`&*[]<>", c) }) {
		if methods := s.byClass[word]; len(methods) > 0 && (fewest == nil || len(methods) < len(fewest)) {
			fewest = methods
		}
	}
	return fewest
}

var typeSpelling = strings.NewReplacer("/", "+", `\`, "")

func findType(img *cil.Image, text string) (cil.Token, bool) {
	bare, _ := cutTypeArgs(text)
	for _, name := range []string{text, bare} {
		if t, ok := img.TypeNamed(typeSpelling.Replace(name)); ok && t.Table() == cil.TableTypeDef {
			return t, true
		}
	}
	return 0, false
}

// cutTypeArgs takes [T,U] or <int, string> from the end of a name, and counts them.
func cutTypeArgs(text string) (bare string, count int) {
	depth := 0
	for i := len(text) - 1; i > 0; i-- {
		switch text[i] {
		case ']', '>':
			depth++
		case '[', '<':
			depth--
		case ',':
			if depth == 1 {
				count++
			}
		}
		if depth <= 0 {
			if depth < 0 || i == len(text)-1 {
				break
			}
			return text[:i], count + 1
		}
	}
	return text, 0
}

// overloads picks the candidates that have the right numbers of parameters and type parameters.
func overloads(r *cil.Reader, candidates []cil.Token, name string, params int) (methods []cil.Token) {
	bare, arity := cutTypeArgs(name)
	var generic []cil.Token // printed without their type parameters
	for _, t := range candidates {
		own := r.Name(t)
		switch sig := r.CalleeSig(t); {
		case len(sig.Params) != params:
		case own == name && sig.GenericParams == 0, own == bare && sig.GenericParams == arity:
			methods = append(methods, t)
		case own == name:
			generic = append(generic, t)
		}
	}
	if len(methods) == 0 {
		return generic
	}
	return methods
}
