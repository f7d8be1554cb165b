package lang

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// nestings makes one of the marks that languages put between the parts of a class's name.
var nestings = strings.NewReplacer("/", ".", "$", ".", "+", ".")

// The tests of a class's name, as indexes into what ClassTests returns.
const (
	Exact = iota
	// Whole takes any mark between the parts, and a name without its type arguments.
	Whole
	// Ending also takes one without its package or outer classes.
	Ending
	AnyCase
)

// ClassTests returns the tests of whether a class's whole name is the one that a user typed, the strictest first.
func ClassTests(typed string) []func(whole string) bool {
	dotted := func(name string) string { return "." + nestings.Replace(name) }
	bare := func(name string) string { return dotted(withoutArguments(name)) }
	typed = strings.TrimSpace(typed)
	want, lower := dotted(typed), strings.ToLower(dotted(typed))
	return []func(string) bool{
		func(whole string) bool { return whole == typed },
		func(whole string) bool { return dotted(whole) == want || bare(whole) == want },
		func(whole string) bool {
			return strings.HasSuffix(dotted(whole), want) || strings.HasSuffix(bare(whole), want)
		},
		func(whole string) bool {
			return strings.HasSuffix(strings.ToLower(dotted(whole)), lower) || strings.HasSuffix(strings.ToLower(bare(whole)), lower)
		},
	}
}

// withoutArguments makes "Dictionary.Entry" of "Dictionary<string, int>.Entry".
func withoutArguments(name string) string {
	var out strings.Builder
	for depth := 0; ; {
		at := strings.IndexAny(name, "<>")
		if at < 0 {
			return out.String() + name
		} else if depth == 0 {
			out.WriteString(name[:at])
		}
		if depth++; name[at] == '>' {
			depth -= 2
		}
		name = name[at+1:]
	}
}

// SimpleName returns the last part of a class's name.
func SimpleName(whole string) string {
	name := nestings.Replace(withoutArguments(whole))
	return name[strings.LastIndexByte(name, '.')+1:]
}

// Nearest returns the name that a user most likely meant, or nothing if none is near.
func Nearest(typed string, names []string) string {
	plain := func(name string) string {
		return strings.ToLower(strings.TrimLeft(strings.TrimPrefix(name, "m_"), "_"))
	}
	want := plain(typed)
	distance := func(name string) int {
		edits := edlib.OSADamerauLevenshteinDistance(want, plain(name))
		if len(want) > 2 && strings.Contains(plain(name), want) {
			return min(edits, 2)
		}
		return edits
	}
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == typed || distance(name) > (len(want)+2)/3 })
	if len(near) == 0 {
		return ""
	}
	return slices.MinFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}
