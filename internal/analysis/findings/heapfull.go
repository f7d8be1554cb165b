package findings

import "corewalk/internal/model"

// heapFull finds a process that died for want of room in its managed heap, and not of other memory.
func heapFull(evidence *Evidence) []Finding {
	crash := evidence.Crash
	if crash == nil || !crash.HeapFull {
		return nil
	}
	finding := Finding{Kind: model.FindingHeapFull, Summary: "the heap is full", Next: "What fills the heap: corewalk heap leaks TARGET"}
	if evidence.Target.Kind == model.TargetPack {
		finding.Next = "What fills the heap: corewalk heap leaks CORE (a pack holds no heap)"
	}
	if crash.Thread != nil {
		finding.Threads = []*model.Thread{crash.Thread}
	}
	return []Finding{finding}
}
