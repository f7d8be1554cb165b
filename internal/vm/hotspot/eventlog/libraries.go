package eventlog

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/process"
)

var libraryEvent = regexp.MustCompile(`Loaded shared library (/.+)|Unloaded shared library "(.*)`)

// Unloaded returns the libraries that events say were unloaded and that are not mapped now, the latest first.
// JDK 17 logs the name after it has freed it, so that only the events of loading tell which may be meant.
func Unloaded(events []string, mappings []process.Mapping) (paths []string) {
	nameLost := false
	for _, event := range slices.Backward(events) {
		match := libraryEvent.FindStringSubmatch(event)
		if match == nil {
			continue
		}
		loaded := match[1]
		library, _, _ := strings.Cut(match[2], `" [`)
		switch {
		case loaded != "" && nameLost:
			library = loaded
		case loaded != "":
			continue
		case !slices.ContainsFunc(events, func(other string) bool { return strings.HasSuffix(other, "Loaded shared library "+library) }):
			nameLost = true
			continue
		}
		// A mapping has the name that a link leads to, which mostly adds a version.
		isIt := func(m process.Mapping) bool { return strings.HasPrefix(path.Base(m.Path), path.Base(library)) }
		if !slices.ContainsFunc(mappings, isIt) && !slices.Contains(paths, library) {
			paths = append(paths, library)
		}
	}
	return paths
}
