package java

import (
	"regexp"
	"strings"
)

// SourceName spells a JVM's array class as Java does: "[[B" is "byte[][]".
func SourceName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := strings.Repeat("[]", len(class)-len(element))
	primitives := map[string]string{"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double"}
	switch {
	case dimensions != "" && primitives[element] != "":
		return primitives[element] + dimensions
	case dimensions != "" && strings.HasPrefix(element, "L") && strings.HasSuffix(element, ";"):
		return element[1:len(element)-1] + dimensions
	default:
		return class
	}
}

var hiddenClassAddress = regexp.MustCompile(`/(0x[0-9a-f]+|[0-9]+)\b`)

// WithoutAddress renames a hidden class, such as "Shop$$Lambda/0x1800", so that it is the same in another process.
func WithoutAddress(class string) string { return hiddenClassAddress.ReplaceAllString(class, "") }
