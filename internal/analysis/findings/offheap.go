package findings

import (
	"fmt"

	"corewalk/internal/analysis/memory"
	"corewalk/internal/model"
)

// offHeap finds a process that has far more memory than its heap and the runtime's own needs explain.
func offHeap(evidence *Evidence) []Finding {
	split, known := memory.SplitOf(evidence.Footprint)
	if !known || !split.FarBeyondHeap() {
		return nil
	}
	return []Finding{{
		Kind:    model.FindingOffHeap,
		Summary: fmt.Sprintf("%s of memory is outside the heap, which itself takes %s", split.SpellOutside(), split.SpellHeap()),
		Evidence: []string{
			"Compiled code, classes, stacks and the collector would explain about " + model.ByteSize(split.Usual) + " of it",
			"It is a leak if it keeps growing. Some programs keep their caches or buffers there by design",
		},
		Next: evidence.memoryCommand(),
	}}
}

// memoryCommand returns the step that shows where the resident memory went.
func (e *Evidence) memoryCommand() string {
	if e.Target.Kind == model.TargetPack {
		return "See where the memory went: corewalk memory PID, or a core from corewalk capture (a pack holds too little)"
	}
	return "See where the memory went: corewalk memory TARGET"
}
