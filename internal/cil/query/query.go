// Package query finds types and methods by the names that people type: as C#,
// ILAsm, reflection or a stack trace spells them, in full or just the end.
package query

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
)

// Types returns the types that a name or token stands for. There is one at least, or else an error.
func Types(img *cil.Image, pattern string) ([]cil.Token, error) {
	r := img.BoundedReader()
	if t, ok := token(img, pattern, cil.TableTypeDef); ok {
		return []cil.Token{t}, nil
	}
	var best ranking
	wanted := split(pattern)
	for t := range r.Tokens(cil.TableTypeDef) {
		best.offer(t, wanted.rank(split(r.TypePath(t).String())))
	}
	if len(best.tokens) == 0 {
		return nil, notFound(r, "type", pattern, wanted, cil.TableTypeDef)
	}
	return best.tokens, nil
}

// Methods returns the methods that a name or token stands for: all overloads,
// unless the name has a parameter list. If types are given, only theirs are searched.
func Methods(img *cil.Image, pattern string, types []cil.Token) ([]cil.Token, error) {
	r := img.BoundedReader()
	if t, ok := token(img, pattern, cil.TableMethodDef); ok && (types == nil || slices.Contains(types, r.Owner(t))) {
		return []cil.Token{t}, nil
	}
	if types == nil {
		types = slices.Collect(r.Tokens(cil.TableTypeDef))
	}
	text, params, hasParams := CutParams(pattern)
	wanted := split(text)
	var best ranking
	var overloads []cil.Token
	for _, t := range types {
		owner := split(r.TypePath(t).String())
		for method := range r.Methods(t).All() {
			rank := wanted.rankMethod(r, owner, method)
			if rank > noMatch && hasParams && !HasParams(r, method, params, false) {
				overloads = append(overloads, method)
				continue
			}
			best.offer(method, rank)
		}
	}
	switch {
	case len(best.tokens) > 0:
		return best.tokens, nil
	case len(overloads) > 0:
		return nil, fmt.Errorf("no method %q has these parameters; there is %s", strings.TrimSpace(text), examples(r, overloads))
	}
	return nil, notFound(r, "method", pattern, wanted, cil.TableMethodDef)
}

func token(img *cil.Image, text string, table cil.Table) (cil.Token, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 32)
	return cil.Token(n), err == nil && cil.Token(n).Table() == table && img.Has(cil.Token(n))
}

func notFound(r *cil.Reader, what, pattern string, wanted name, table cil.Table) error {
	var similar []cil.Token
	if len(wanted) > 0 {
		last := strings.ToLower(wanted[len(wanted)-1].text)
		for t := range r.Tokens(table) {
			if strings.Contains(strings.ToLower(r.Name(t)), last) {
				similar = append(similar, t)
			}
		}
	}
	if len(similar) == 0 {
		return fmt.Errorf("no %s is named %q", what, pattern)
	}
	return fmt.Errorf("no %s is named %q; there is %s", what, pattern, examples(r, similar))
}

func examples(r *cil.Reader, tokens []cil.Token) string {
	const most = 5
	var names []string
	for _, t := range tokens[:min(len(tokens), most)] {
		if t.Table() == cil.TableTypeDef {
			names = append(names, r.TypePath(t).String())
		} else if name, err := r.MethodName(t, cil.GenericArgs{}); err == nil {
			names = append(names, name.String())
		} else {
			names = append(names, r.Describe(t))
		}
	}
	if len(tokens) > most {
		names = append(names, fmt.Sprintf("and %d more", len(tokens)-most))
	}
	return strings.Join(names, ", ")
}

// A ranking keeps the tokens that share the highest rank.
type ranking struct {
	rank   rank
	tokens []cil.Token
}

func (b *ranking) offer(t cil.Token, r rank) {
	if r > b.rank {
		b.rank, b.tokens = r, nil
	}
	if r == b.rank && r > noMatch {
		b.tokens = append(b.tokens, t)
	}
}
