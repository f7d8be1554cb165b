package lang

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// nestings makes one of the marks that languages put between the parts of a class's name.
var nestings = strings.NewReplacer("/", ".", "$", ".", "+", ".")

// The tests of a class's name, as indexes into what ClassTests returns.
const (
	Exact = iota
	// Whole takes any mark between the parts, and type arguments without their packages.
	Whole
	// Ending also takes a name without its package or outer classes, and Generic one without its type arguments.
	Ending
	Generic
	AnyCase
)

// packages matches what comes before the last part of a name.
var packages = regexp.MustCompile(`[^<>,.]+\.`)

// ClassTests returns the tests of whether a class's whole name is the one that a user typed, the strictest first.
// In the last, a * stands for any text.
func ClassTests(typed string) []func(whole string) bool {
	dotted := func(name string) string {
		name = "." + strings.ReplaceAll(nestings.Replace(name), " ", "")
		if before, arguments, isGeneric := strings.Cut(name, "<"); isGeneric && !strings.HasSuffix(before, ".") {
			end := strings.LastIndexByte(arguments, '>') + 1
			return before + "<" + packages.ReplaceAllString(arguments[:end], "") + arguments[end:]
		}
		return name
	}
	typed = strings.TrimSpace(typed)
	want := dotted(typed)
	pattern := regexp.MustCompile("(?is)" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(want, "*")), `\*`, ".*") + "$")
	return []func(string) bool{
		func(whole string) bool { return whole == typed },
		func(whole string) bool { return dotted(whole) == want },
		func(whole string) bool { return strings.HasSuffix(dotted(whole), want) },
		func(whole string) bool {
			return strings.HasSuffix(dotted(whole), want) || strings.HasSuffix(dotted(withoutArguments(whole)), want)
		},
		func(whole string) bool {
			return pattern.MatchString(dotted(whole)) || pattern.MatchString(dotted(withoutArguments(whole)))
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
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == typed || distance(name) > min((len(want)+2)/3, len(want)-1) })
	if len(near) == 0 {
		return ""
	}
	return slices.MinFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}
