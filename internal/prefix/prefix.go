// Package prefix matches a name against a family of names.
package prefix

import (
	"slices"
	"strings"
)

// Any reports whether text begins with one of the prefixes.
func Any(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
