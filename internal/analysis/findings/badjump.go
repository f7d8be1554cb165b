package findings

import (
	"cmp"
	"path"

	"corewalk/internal/model"
)

const checkCallee = "Check the function pointer or callback that the marked frame calls."

// badReturn explains a fault at an address to which a function has returned.
func (e *Evidence) badReturn() []Finding {
	return e.explains(model.FindingBadAddress, "a return address on the stack was overwritten",
		"Look for an overrun of a local array or struct, as by a native function that fills a larger one than its caller declared.",
		"No call led to the address: a function returned to it. That function has left no frame, and its callers may be lost too.")
}

// jumpToData keeps its kind where a library once lay, since a log can't tell that.
func (e *Evidence) jumpToData() []Finding {
	library := e.Crash.Address.Unloaded
	if library == nil || library.Start == 0 {
		evidence := []string{e.placeOfData()}
		if library != nil {
			evidence = append(evidence, e.earlierUnloading())
		}
		return e.explains(model.FindingBadAddress, "the address is data, and not code", checkCallee, evidence...)
	}
	return e.explains(model.FindingBadAddress, "the address is data now, and was probably code of "+path.Base(library.Path)+", which was unloaded",
		takeBackCallbacks, e.placeInUnloaded(), e.placeOfData())
}

// earlierUnloading remarks on one that nothing connects with the address.
func (e *Evidence) earlierUnloading() string {
	return cmp.Or(e.Crash.Address.Unloaded.Path, "A library") + " was unloaded earlier, but nothing shows that it lay there."
}
