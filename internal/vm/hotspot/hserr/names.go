package hserr

import (
	"strings"

	"corewalk/internal/native/elfimage"
)

// bareName spells a function as a core's is: with no result type, parameters or suffixes. The JVM has
// mostly demangled it already, as in "void G1::work<int>(int*) const [clone .cold]".
func bareName(name string) string {
	if !strings.ContainsAny(name, "( ") {
		return elfimage.BareName(name)
	}
	if strings.HasPrefix(name, "-[") || strings.HasPrefix(name, "+[") { // Objective-C
		return name
	}
	name, _, _ = strings.Cut(name, " [clone ")
	name = withoutParameters(withoutTags(name))
	depth, start := 0, 0
	for i := range len(name) {
		switch c := name[i]; {
		case depth == 0 && (strings.HasPrefix(name[i:], "operator") || strings.HasPrefix(name[i:], "thunk to ")):
			return name[start:]
		case c == '<' || c == '(' || c == '{':
			depth++
		case c == '>' || c == ')' || c == '}':
			depth--
		case (c == ' ' || c == '*' || c == '&') && depth == 0 && !strings.HasPrefix(name[i:], " thunk to "):
			start = i + 1
		}
	}
	return name[start:]
}

// withoutTags drops such as "[abi:cxx11]".
func withoutTags(name string) string {
	parts := strings.Split(name, "[abi:")
	for i := 1; i < len(parts); i++ {
		_, parts[i], _ = strings.Cut(parts[i], "]")
	}
	return strings.Join(parts, "")
}

// withoutParameters drops the last parentheses, if only qualifiers follow them.
func withoutParameters(name string) string {
	end := strings.LastIndexByte(name, ')')
	if end < 0 || strings.ContainsAny(name[end:], ":>}") {
		return name
	}
	for i, depth := end, 0; i > 0; i-- {
		switch name[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return name[:i]
			}
		}
	}
	return name
}
