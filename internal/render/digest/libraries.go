package digest

import (
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// landmarks marks the frames that no fold hides: the application's last and what it called, the youngest outside the
// class library and what it called, the youngest of each provenance that may be the application's, and those that have to do with a lock that is waited for.
func landmarks(thread *report.Thread) []bool {
	marked, seen := make([]bool, len(thread.Frames)), map[model.Provenance]bool{}
	for i := range thread.Frames {
		frame := &thread.Frames[i]
		marked[i] = frame.AtFault || blocksOthers(frame) ||
			slices.ContainsFunc(frame.Locks, func(lock report.FrameLock) bool { return lock.Relation != model.LockHeld })
		if frame.Managed() && isWritten(frame) && !seen[frame.Provenance] {
			if len(seen) == 0 && i > 0 && thread.Frames[i-1].Role != model.RoleGlue {
				marked[i-1] = true
			}
			marked[i], seen[frame.Provenance], seen[model.ProvenanceDependency] = true, true, true
		}
	}
	for _, index := range []*int{thread.OwnFrame, thread.LibraryFrame} {
		if index != nil {
			marked[*index] = true
		}
	}
	return marked
}

// isWritten reports whether a frame runs code of the application that no compiler or runtime generated.
func isWritten(frame *report.Frame) bool {
	return frame.Origin == model.OriginApplication && frame.Role != model.RoleGlue && (frame.Wrapper == "" || frame.NativeMethod)
}

// inDependency reports whether a frame of a thread runs a library that the program brought.
func inDependency(thread *report.Thread, frame *report.Frame) bool {
	if !isWritten(frame) || frame.Provenance == "" || frame.Provenance == model.ProvenanceOwn || thread.OwnFrame == nil {
		return false
	}
	own := &thread.Frames[*thread.OwnFrame]
	switch {
	case own.Provenance == model.ProvenanceDependency, own.Provenance == "":
		return frame.Provenance == model.ProvenanceDependency
	case frame.Provenance == model.ProvenanceMain && own.Provenance == model.ProvenanceMain:
		return false
	default:
		return model.Vendor(frame.Class) != model.Vendor(own.Class) || model.Vendor(own.Class) == ""
	}
}

// foldLibraries leaves of a stack with dependencies only the program's own frames and the landmarks.
// A turn of a recursion is shown whole or not at all, since the remark below it counts its frames.
func foldLibraries(rows []Row, thread *report.Thread, runs []Run, landmarks []bool) []Row {
	if !slices.ContainsFunc(rows, func(row Row) bool { return inDependency(thread, &thread.Frames[row.Index]) }) {
		return rows
	}
	shown := slices.Clone(landmarks)
	shown[0] = shown[0] || thread.Activity == model.ActivityRunning
	for _, row := range rows {
		frame := &thread.Frames[row.Index]
		shown[row.Index] = shown[row.Index] || isWritten(frame) && !inDependency(thread, frame)
	}
	for _, run := range runs {
		if turn := shown[run.Start : run.Start+run.Length]; run.Times > 1 && slices.Contains(turn, true) {
			for i := range turn {
				turn[i] = true
			}
		}
	}
	return fold(rows, minBoilerplate, func(row Row) bool { return !shown[row.Index] }, func(hidden []Row, frames int) string {
		var vendors []string
		for _, row := range hidden {
			frame := &thread.Frames[row.Index]
			if vendor := model.Vendor(frame.Class); vendor != "" && inDependency(thread, frame) && !slices.Contains(vendors, vendor) {
				vendors = append(vendors, vendor)
			}
		}
		if len(vendors) == 0 {
			return Counted(frames, "library frame")
		}
		return Counted(frames, "library frame") + ": " + FirstOf(vendors, 3)
	})
}
