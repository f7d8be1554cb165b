package proc

import (
	"errors"
	"fmt"

	"corewalk/internal/model"
	"corewalk/internal/process"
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

// findRuntime always returns a runtime. The error says why it is vm.None, if the process does have one.
func findRuntime(p *process.Process) (_ vm.Runtime, failure error) {
	for _, open := range runtimes() {
		runtime, err := open(p)
		if err == nil {
			return runtime, nil
		}
		if !errors.Is(err, vm.ErrAbsent) {
			failure = err
		}
	}
	if failure != nil {
		if _, known := model.FixOf(failure); !known {
			failure = model.WithFix(failure, "check the runtime's version against the support list; its native stacks are still read")
		}
		return vm.None(fmt.Errorf("the runtime can't be read: %w", failure)), failure
	}
	return vm.None(model.Unsupported("the target has no managed runtime", "`corewalk stacks` shows its native threads")), nil
}
