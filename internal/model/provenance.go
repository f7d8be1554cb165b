package model

import (
	"slices"
	"strings"
)

// Provenance says where a managed class of OriginApplication came from, which tells the program's own code from its
// dependencies. It is empty where that can't be read.
type Provenance string

// The provenances, from the likeliest to be the program's own.
const (
	// ProvenanceOwn is a folder of classes, such as a web application's: libraries come in archives.
	ProvenanceOwn Provenance = "own"
	// ProvenancePlugin is what a host has loaded to run. Its libraries may have come the same way.
	ProvenancePlugin Provenance = "plugin"
	// ProvenanceMain is the code of the main class's or the entry assembly's vendor. That may be a host.
	ProvenanceMain       Provenance = "main"
	ProvenanceDependency Provenance = "dependency"
)

// Vendor returns the start of a class's name that says whose it is, such as "com.example" or "Acme".
// It is empty for a class in no package or namespace.
func Vendor(class string) string {
	const longestDomain = 3
	// Unrelated projects share these.
	hosts := []string{"apache", "eclipse", "codehaus", "github", "gitlab", "bitbucket", "sf", "sourceforge", "googlecode"}
	class, _, _ = strings.Cut(class, "[") // generic arguments have dots of their own
	parts := strings.SplitN(class, ".", 4)
	parts = parts[:len(parts)-1]
	switch {
	case len(parts) > 1 && len(parts[0]) > longestDomain:
		parts = parts[:1]
	case len(parts) > 2 && !slices.Contains(hosts, parts[1]):
		parts = parts[:2]
	}
	return strings.Join(parts, ".")
}
