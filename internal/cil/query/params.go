package query

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
)

// CutParams splits "Find(int n, List<int> all)" into the name and the text of each parameter.
func CutParams(text string) (name string, params []string, found bool) {
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if open < 0 || end < open {
		return text, nil, false
	}
	return text[:open], splitList(text[open+1 : end]), true
}

// splitList splits at the commas that are outside all brackets.
func splitList(list string) (items []string) {
	if strings.TrimSpace(list) == "" {
		return nil
	}
	depth, start := 0, 0
	for i, c := range []byte(list) {
		switch {
		case c == '<' || c == '[' || c == '(':
			depth++
		case c == '>' || c == ']' || c == ')':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}

// HasParams reports whether texts can be a method's parameters. Each is a type,
// with or without the parameter's name, as C# writes it or as Mono prints it.
// If instantiated is set, any type may stand for a type parameter.
func HasParams(r *cil.Reader, method cil.Token, texts []string, instantiated bool) bool {
	types := r.MethodSig(r.MethodDef(method).Signature).Params
	if len(types) != len(texts) {
		return false
	}
	m := matcher{r, r.GenericScope(method), instantiated}
	names := make([]string, len(types))
	for t := range r.Params(method).All() {
		if p := r.Param(t); p.Sequence >= 1 && p.Sequence <= len(names) {
			names[p.Sequence-1] = p.Name
		}
	}
	for i, text := range texts {
		// Where a trace was wrapped, the space before the name can be lost.
		if !m.fits(strings.TrimSuffix(text, " "+names[i]), types[i]) && !m.fits(strings.TrimSuffix(text, names[i]), types[i]) {
			return false
		}
	}
	return true
}

type matcher struct {
	r            *cil.Reader
	params       cil.GenericArgs
	instantiated bool
}

// fits compares a text with a type, from the outside in.
func (m matcher) fits(text string, t *cil.Type) bool {
	text, t = strings.TrimSpace(text), t.Bare()
	switch t.Kind {
	case cil.KindByRef:
		for _, keyword := range []string{"ref ", "out ", "in "} {
			if elem, ok := strings.CutPrefix(text, keyword); ok {
				return m.fits(elem, t.Elem)
			}
		}
		return m.fitsSuffix(text, "&", t.Elem)
	case cil.KindPointer:
		return m.fitsSuffix(text, "*", t.Elem)
	case cil.KindVector, cil.KindArray:
		ranks := "[" + strings.Repeat(",", max(t.Number-1, 0)) + "]"
		return m.fitsSuffix(text, ranks, t.Elem) || m.fitsSuffix(text, "[*]", t.Elem) || m.spelled(text, t)
	case cil.KindTypeParam, cil.KindMethodParam:
		// The runtime's own traces mark the parameters of shared code: T_REF, T_INT.
		return m.spelled(text, t) || strings.HasPrefix(text, m.r.TypeName(t, m.params)+"_") || m.instantiated
	case cil.KindFunction:
		return m.spelled(text, t) || slices.Contains([]string{"*()", "System.IntPtr", "System.MonoFNPtrFakeClass"}, text)
	case cil.KindInstance:
		return m.fitsInstance(text, t)
	case cil.KindClass, cil.KindValueType:
		return m.spelled(text, t) || isNamed(text, m.r.TypePath(t.Token))
	}
	path, ok := t.Kind.Path()
	return ok && (m.spelled(text, t) || isNamed(text, path) || slices.Contains(otherSpellings[t.Kind], text))
}

func (m matcher) fitsSuffix(text, suffix string, elem *cil.Type) bool {
	text, ok := strings.CutSuffix(text, suffix)
	return ok && m.fits(text, elem)
}

// spelled compares a text with the type in C#.
func (m matcher) spelled(text string, t *cil.Type) bool {
	text = strings.ReplaceAll(text, " ", "")
	return text == strings.ReplaceAll(m.r.ShortTypeName(t, m.params), " ", "") ||
		text == strings.ReplaceAll(m.r.TypeName(t, m.params), " ", "")
}

func isNamed(text string, path cil.TypePath) bool {
	if strings.HasSuffix(text, "[]") || strings.HasSuffix(text, ",]") || strings.HasSuffix(text, "&") || strings.HasSuffix(text, "*") {
		return false
	}
	return split(text).rank(split(path.String())) >= sameEnd
}

// fitsInstance compares the generic type, and then the arguments if the text has real ones.
func (m matcher) fitsInstance(text string, t *cil.Type) bool {
	if m.spelled(text, t) {
		return true
	}
	open := strings.IndexAny(text, "<[")
	if named := isNamed(text, m.r.TypePath(t.Elem.Token)); !named || open <= 0 {
		return named
	}
	if open == len(text)-1 {
		return false
	}
	// Reflection's traces show the generic type's own parameters: List`1[T].
	args := splitList(text[open+1 : len(text)-1])
	if text[open] == '[' || len(args) != len(t.Args) {
		return true
	}
	for i, arg := range args {
		if !m.fits(arg, t.Args[i]) {
			return false
		}
	}
	return true
}

// otherSpellings are those of ILAsm, and of the traces that Mono's runtime prints itself.
var otherSpellings = map[cil.Kind][]string{
	cil.KindI1: {"int8"}, cil.KindU1: {"uint8"}, cil.KindI2: {"int16"}, cil.KindU2: {"uint16"},
	cil.KindI4: {"int32"}, cil.KindU4: {"uint32"}, cil.KindI8: {"int64"}, cil.KindU8: {"uint64"},
	cil.KindR4: {"float32", "single"}, cil.KindR8: {"float64"}, cil.KindTypedRef: {"typedref", "typedbyref"},
	cil.KindI: {"native int", "nint", "intptr"}, cil.KindU: {"native uint", "nuint", "uintptr"},
}
