package findings

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// brokenThreads explains a crash in the runtime's own code, if the heap is seen to be damaged where the threads have their objects.
func brokenThreads(e *Evidence) []Finding {
	crash, thread := e.Crash, e.Crash.Thread
	if crash.Damage != nil || crash.InCollector || !crash.MayComeFromDamage() || !suggestsDamage(crash) ||
		thread == nil || thread.AtFault == nil || thread.Frames[*thread.AtFault].Origin != model.OriginRuntime || leftRuntime(thread) {
		return nil
	}
	broken := model.Filter(e.Threads, func(t *model.Thread) bool { return t.BrokenObject != 0 })
	// If no method can be named either, it may be the classes that are lost, and not the objects.
	hasMethod := func(t *model.Thread) bool {
		return slices.ContainsFunc(t.Frames, func(f *model.Frame) bool { return f.Managed() && f.Class != "" })
	}
	if len(broken) == 0 || !slices.ContainsFunc(e.Threads, hasMethod) {
		return nil
	}
	terms, more := e.Target.Runtime.TermsOrDefault(), ""
	if len(broken) > 1 {
		more = "; so it is with " + model.Counted(len(broken)-1, "other thread")
	}
	return []Finding{{
		Kind: model.FindingHeapCorrupted, Bearing: ExplainsFault, Threads: []*model.Thread{thread},
		Summary: "the heap is corrupted",
		Evidence: []string{
			fmt.Sprintf("the object of %s, at %v, has no class in its header, and no collection was moving it%s", broken[0].Label(), broken[0].BrokenObject, more),
			"the code that crashed probably only met such damage",
		},
		Next: "look for " + terms.HeapWriters + " that writes out of bounds, first in the calls that the program's threads were making; " + terms.HeapChecks,
	}}
}
