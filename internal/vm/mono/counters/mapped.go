package counters

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// MappedByCollector returns the bytes that SGen has mapped for the heap and its own tables, or zero if that is not known.
func MappedByCollector(l *loader.Loader, globals *layout.Globals) (bytes int64) {
	err := each(l, globals, func(r *mem.Reader, name string, link mem.Addr) {
		if name == "Memgov alloc" {
			bytes = r.I64(r.Ptr(link.Add(counterValue)))
		}
	})
	if err != nil {
		return 0
	}
	return bytes
}
