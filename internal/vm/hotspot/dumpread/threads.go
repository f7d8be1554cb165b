package dumpread

import (
	"cmp"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/hotspot/threads"
)

const threadClass = "java.lang.Thread"

// Thread is a thread of a dump.
type Thread struct {
	*model.Thread
	// Object is its java.lang.Thread, and Serial the number by which roots name it.
	Object mem.Addr
	Serial hprof.Serial
	// Roots has what its stack refers to. The Frame of each is an index into Frames, or negative.
	Roots []hprof.Root
}

// Threads returns the threads that the dump lists, by their ids.
func (d *Dump) Threads() ([]*Thread, []model.Gap) {
	var all []*Thread
	bySerial, frames := map[hprof.Serial]*Thread{}, map[hprof.Frame]*model.Frame{}
	for _, root := range d.Roots {
		if root.Kind != hprof.RootThread || bySerial[root.Thread] != nil {
			continue
		}
		thread := &Thread{Thread: d.describeThread(root.Object), Object: root.Object, Serial: root.Thread}
		for _, frame := range d.Traces[root.Trace].Frames {
			thread.Frames = append(thread.Frames, memo.Get(frames, frame, func() *model.Frame { return describeFrame(frame) }))
		}
		all, bySerial[root.Thread] = append(all, thread), thread
	}
	for _, root := range d.Roots {
		if thread := bySerial[root.Thread]; thread != nil && root.Kind != hprof.RootThread {
			thread.Roots = append(thread.Roots, root)
		}
	}
	slices.SortStableFunc(all, func(a, b *Thread) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}

func (d *Dump) describeThread(id mem.Addr) *model.Thread {
	object, found := d.Find(id)
	if !found {
		return &model.Thread{State: model.StateUnknown}
	}
	thread := &model.Thread{ID: int64(d.fieldOf(object, threadClass, "tid").bits()), State: model.StateRunning}
	thread.Name, _ = d.text(d.fieldOf(object, threadClass, "name").ref())
	platform, holder := object, threadClass
	if fields, found := d.follow(object, threadClass, "holder"); found {
		platform, holder = fields, ""
	}
	thread.Daemon, thread.Priority = d.fieldOf(platform, holder, "daemon").bits() != 0, int(d.fieldOf(platform, holder, "priority").bits())
	threads.DescribeStatus(vm.ThreadStatus(d.fieldOf(platform, holder, "threadStatus").bits()), thread)
	return thread
}

func describeFrame(frame hprof.Frame) *model.Frame {
	call := &model.Frame{
		Kind: model.FrameManaged, Origin: model.OriginApplication, Class: frame.Class, Function: frame.Method,
		File: frame.Source, Line: max(frame.Line, 0), NativeMethod: frame.Line == hprof.NativeLine,
	}
	origin.Classify(call, origin.Elsewhere)
	return call
}
