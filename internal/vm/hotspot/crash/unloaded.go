package crash

import (
	"corewalk/internal/vm/hotspot/eventlog"
)

// UnloadedLibraries implements vm.AddressReader. Releases with no log of libraries have none.
func (a *Addresses) UnloadedLibraries() []string {
	const mostEvents = 250
	var texts []string
	for _, variables := range a.Libjvm.Data() {
		for _, event := range eventlog.Find(a.Process.Memory, variables, "Dll operation").Last(a.Process.Memory.Metadata(), mostEvents) {
			texts = append(texts, event.Text)
		}
	}
	return eventlog.Unloaded(texts, a.Process.Mappings)
}
