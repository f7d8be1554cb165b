package inspect

import (
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot"
	"corewalk/internal/vm/mono"
)

// runtimes lists the managed runtimes that corewalk reads.
func runtimes() []vm.Opener {
	return []vm.Opener{
		hotspot.Open,
		mono.Open,
	}
}
