package symbolicate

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
func findMethods(img *cil.Image, name string, params []string) (methods []cil.Token) {
	r := img.BoundedReader()
	// A method's name can hold dots too, as an explicit implementation's does.
	const mostDots = 64
	for dot, tries := len(name), 0; dot > 0 && len(methods) == 0 && tries < mostDots; tries++ {
		if dot = strings.LastIndexByte(name[:dot], '.'); dot > 0 {
			if owner, ok := findType(img, name[:dot]); ok {
				methods = overloads(r, owner, name[dot+1:], len(params))
			}
		}
	}
	// A constructor of a generic type is printed with the actual types of its parameters.
	for _, instantiated := range []bool{false, true} {
		fitting := slices.DeleteFunc(slices.Clone(methods), func(t cil.Token) bool { return !query.HasParams(r, t, params, instantiated) })
		if len(fitting) > 0 {
			return fitting
		}
	}
	return methods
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

func overloads(r *cil.Reader, owner cil.Token, name string, params int) (methods []cil.Token) {
	bare, arity := cutTypeArgs(name)
	var generic []cil.Token // printed without their type parameters
	for t := range r.Methods(owner).All() {
		own := r.Name(t)
		if own != name && own != bare {
			continue
		}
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
