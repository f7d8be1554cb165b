package layout

import (
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// isAndroid also knows a dump that hprof-conv has given the standard version.
func (lib *library) isAndroid() bool {
	return lib.Version == hprof.VersionAndroid || declares(lib.boot["java.lang.Object"], "shadow$_klass_")
}

// androidLayout takes the sizes from the classes' records, which are the real ones there.
func (lib *library) androidLayout() *Layout {
	l := &Layout{Format: Format{Header: 8, Reference: 4, Alignment: 8, Word: 4, arrayBase: 12}, Classes: make([]Class, len(lib.Classes))}
	for i, class := range lib.Classes {
		l.Classes[i].Fixed = alignUp(max(mem.Offset(class.InstanceSize), l.Header), l.Alignment)
		if class.Element != 0 {
			l.Classes[i] = l.array(class.Element)
		}
		// The fields of a class's own object are among its statics, and the rest of it is dumped as an array.
		var size mem.Offset
		for _, static := range class.Statics {
			if static.Name != "$classOverhead" || static.Type != hprof.Reference {
				size += l.width(static.Type)
			}
		}
		l.Classes[i].Mirror = alignUp(max(size, l.Header), l.Alignment)
	}
	return l
}
