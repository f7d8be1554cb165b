package inspect

import (
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot"
)

// runtimes lists the managed runtimes that corewalk reads.
func runtimes() []vm.Opener {
	return []vm.Opener{
		hotspot.Open,
	}
}
