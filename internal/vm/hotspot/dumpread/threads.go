package dumpread

import (
	"cmp"
	"errors"
	"slices"
	"unicode/utf16"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/threads"
)

const threadClass = "java.lang.Thread"

// Thread is a thread of a dump.
type Thread struct {
	*model.Thread
	// Object is its java.lang.Thread, or zero if that is lost. Serial is the number by which roots name it.
	Object mem.Addr
	Serial hprof.Serial
	// Roots has what its stack refers to. The Frame of each is an index into Frames, or negative.
	Roots []hprof.Root
	// trace has the calls that the dump lists under its Serial.
	trace []hprof.Frame
	// unlisted marks a virtual thread that has no root and no trace of its own.
	unlisted bool
}

// Threads returns the platform threads and then the virtual ones, by their ids.
func (d *Dump) Threads() ([]*Thread, []model.Gap) {
	var gaps model.Gaps
	all := d.listedThreads()
	lost := model.Filter(models(all), func(thread *model.Thread) bool { return thread.State == model.StateUnknown })
	if len(lost) > 0 {
		gaps.Add("the name and state of "+model.Counted(len(lost), "thread"), d.whyLost())
	} else if len(all) == 0 {
		gaps.Add("the threads", d.whyLost())
	}
	d.noteUnrecorded(all, &gaps)
	all = d.addVirtual(all, &gaps)
	for _, thread := range all {
		if thread.RanOut {
			thread.AtFault = new(min(1, len(thread.Frames)-1))
		}
		describeWait(thread.Thread)
	}
	rank := func(thread *Thread) int {
		return slices.Index([]bool{thread.ID != 0 && !thread.Virtual, thread.Virtual, true}, true)
	}
	slices.SortStableFunc(all, func(a, b *Thread) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID)) })
	return all, gaps.List()
}

func models(all []*Thread) []*model.Thread {
	described := make([]*model.Thread, len(all))
	for i, thread := range all {
		described[i] = thread.Thread
	}
	return described
}

func (d *Dump) whyLost() error {
	if len(d.Gaps) > 0 {
		return d.Gaps[0].Why
	}
	return model.WithFix(errors.New("the dump does not have their objects"), fixUseCore)
}

// listedThreads returns those that have a root or a trace. The traces come first in a file, and so outlast a cut.
func (d *Dump) listedThreads() (all []*Thread) {
	bySerial, traces := map[hprof.Serial]*Thread{}, map[*Thread]hprof.Serial{}
	add := func(serial hprof.Serial, object mem.Addr) *Thread {
		thread := &Thread{Thread: describeThread(d.instance(object)), Object: object, Serial: serial}
		all, bySerial[serial] = append(all, thread), thread
		return thread
	}
	for _, root := range d.Roots {
		if root.Kind == hprof.RootThread && bySerial[root.Thread] == nil {
			traces[add(root.Thread, root.Object)] = root.Trace
		}
	}
	for _, trace := range d.matchTraces(all, traces) {
		if bySerial[trace.Thread] == nil {
			add(trace.Thread, 0).trace = trace.Frames
		}
	}
	for _, root := range d.Roots {
		if thread := bySerial[root.Thread]; thread != nil && root.Thread != 0 && root.Kind != hprof.RootThread {
			thread.Roots = append(thread.Roots, root)
		}
	}
	namer := d.newFrameNamer()
	for _, thread := range all {
		thread.Frames, thread.RanOut = namer.stack(thread.trace), ranOut(thread.trace, thread.Roots)
	}
	return all
}

// ranOut looks for the frame that the JVM makes up to mark the thread. In a real call of that constructor, the
// frame would hold the new object.
func ranOut(frames []hprof.Frame, roots []hprof.Root) bool {
	return len(frames) > 0 && frames[0].Class == "java.lang.OutOfMemoryError" && frames[0].Method == "<init>" && frames[0].Descriptor == "()V" &&
		!slices.ContainsFunc(roots, func(root hprof.Root) bool { return root.Kind == hprof.RootVariable && root.Frame == 0 })
}

func describeThread(object instance) *model.Thread {
	if !object.is(threadClass) {
		return &model.Thread{State: model.StateUnknown}
	}
	platform := object.as(threadClass)
	thread := &model.Thread{ID: cmp.Or(platform.int("tid"), platform.int("id")), Name: threadName(platform), State: model.StateRunning}
	if object.is(threads.VirtualClass) {
		thread.Virtual, thread.Daemon, thread.Priority = true, true, threads.NormalPriority
		return thread
	}
	// From JDK 19 the fields that only platform threads need are in an object of their own.
	if platform.has("holder") {
		platform = platform.ref("holder")
	}
	thread.Daemon, thread.Priority = platform.int("daemon") != 0, int(platform.int("priority"))
	if group := platform.ref("group").as("java.lang.ThreadGroup"); group.Class != nil {
		thread.Internal = threads.IsJDKGroup(group.text("name"), group.field("parent").ref() != 0)
	}
	if status := platform.int("threadStatus"); status != 0 { // Android leaves it zero
		threads.DescribeStatus(vm.ThreadStatus(status), thread)
	} else {
		thread.State = ""
	}
	return thread
}

// threadName also reads the array of characters that it was up to an early JDK 8.
func threadName(thread instance) string {
	name := thread.ref("name")
	if name.Class == nil || name.Class.Element != hprof.Char {
		return thread.text("name")
	}
	units, _ := thread.dump.Values().Chars(model.Ref(name.ID), true, min(name.Length, threads.MaxName))
	return string(utf16.Decode(units))
}
