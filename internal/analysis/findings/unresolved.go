package findings

import (
	"path"

	"corewalk/internal/model"
)

// symbolUnresolved finds a call to a function that musl lacks. Its linker loads such a library all the same, if asked to bind lazily.
func symbolUnresolved(e *Evidence) []Finding {
	library := e.Crash.Address.Unresolved
	if library == "" {
		return nil
	}
	return e.explains(model.FindingSymbolUnresolved, path.Base(library)+" was probably built for glibc, and called a function that musl lacks",
		"Use a build of that library for musl, or an image with glibc. Where it ran, `ldd` on the library lists the symbols that are not found.",
		"The call seems to have gone through a slot of "+library+" that the dynamic linker had not filled in.",
		"The other causes are a function that none of its libraries has, and a file that was overwritten while it was loaded.")
}
