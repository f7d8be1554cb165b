package inspect

import "corewalk/internal/vm"

// runtimes lists the managed runtimes that corewalk reads.
func runtimes() []vm.Opener {
	return []vm.Opener{
		// One line for each.
	}
}
