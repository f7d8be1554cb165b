package dumpread

import (
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/threads"
)

var errNoVirtualStacks = model.Unsupported("this JDK leaves them out of a heap dump, with the objects that only they refer to", fixUseCore)

// addVirtual completes the virtual threads, and adds those that have no root. As in a process, one that is
// mounted has its carrier's frames below its own.
func (d *Dump) addVirtual(all []*Thread, gaps *model.Gaps) []*Thread {
	at := slices.IndexFunc(d.Classes, func(class *hprof.Class) bool { return class.Name == threads.VirtualClass && class.Loader == 0 })
	if at < 0 || d.staticOf(threads.VirtualClass, "DEFAULT_SCHEDULER").ref() == 0 {
		return all
	}
	class, byObject := d.Classes[at], map[mem.Addr]*Thread{}
	for _, thread := range all {
		byObject[thread.Object] = thread
	}
	states := map[int64]string{}
	for _, static := range class.Statics {
		if static.Type == hprof.Int && threads.IsStateName(static.Name) {
			states[int64(value{static.Type, static.Data}.bits())] = static.Name
		}
	}
	unrecorded := 0
	for _, id := range d.virtualObjects(class, all) {
		object, thread := d.instance(id), byObject[id]
		state, carrier := threads.StateName(states, object.int("state")), byObject[object.field("carrierThread").ref()]
		if carrier != nil && (carrier.Object == 0 || carrier.Virtual || carrier.Carrying != nil) {
			carrier = nil
		}
		if thread == nil {
			if state == "NEW" || state == "TERMINATED" {
				continue
			}
			thread = &Thread{Thread: describeThread(object), Object: id, unlisted: true}
			all, byObject[id] = append(all, thread), thread
		}
		if carrier != nil && mount(thread, carrier) {
			continue
		}
		threads.DescribeUnmounted(state, slices.ContainsFunc(thread.Frames, isTimedPark), thread.Thread)
		if thread.Unrecorded = thread.unlisted && state != "STARTED"; thread.Unrecorded {
			unrecorded++
		}
	}
	if unrecorded > 0 {
		gaps.Add("the stacks of "+model.Counted(unrecorded, "virtual thread"), errNoVirtualStacks)
	}
	return all
}

func isTimedPark(call *model.Frame) bool {
	return call.Class == threads.VirtualClass && call.Function == "parkNanos"
}

// virtualObjects takes them from the threads and their frames. Only if the dump lists none does it search the heap.
func (d *Dump) virtualObjects(class *hprof.Class, listed []*Thread) (ids []mem.Addr) {
	lists := false
	for _, thread := range listed {
		if thread.Virtual {
			ids, lists = append(ids, thread.Object), true
		} else if run := carrierFrame(thread.Frames); run > 0 {
			for _, root := range thread.Roots {
				if object := d.instance(root.Object); object.Class == class && object.field("carrierThread").ref() == thread.Object {
					ids = append(ids, object.ID)
				}
			}
		}
	}
	for part := 0; !lists && part < len(d.Parts); part++ {
		for o := range d.Objects(part) {
			if o.Class == class {
				ids = append(ids, o.ID)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// carrierFrame returns the index of the call that runs a virtual thread, or -1.
func carrierFrame(calls []*model.Frame) int {
	return slices.IndexFunc(calls, func(call *model.Frame) bool {
		return call.Class == "jdk.internal.vm.Continuation" && call.Function == "run"
	})
}

// mount joins a virtual thread to its carrier, unless it is on its way on or off.
func mount(thread, carrier *Thread) bool {
	run := carrierFrame(carrier.Frames)
	switch {
	case run < 0, run == 0 && thread.unlisted:
		return false
	case thread.unlisted: // the carrier's trace has the frames of both
		thread.Serial, thread.Frames, thread.Roots, thread.RanOut = carrier.Serial, carrier.Frames, carrier.Roots, carrier.RanOut
		carrier.Frames, carrier.Roots, carrier.RanOut = carrier.Frames[run:], movedRoots(carrier.Roots, -run), false
	default:
		thread.Roots = append(thread.Roots, movedRoots(carrier.Roots, len(thread.Frames))...)
		thread.Frames = slices.Concat(thread.Frames, carrier.Frames)
	}
	thread.State, thread.RuntimeState = carrier.State, carrier.RuntimeState
	thread.Carrier, carrier.Carrying = carrier.Thread, thread.Thread
	return true
}

// movedRoots renumbers the roots of frames, and drops those that are then in none.
func movedRoots(roots []hprof.Root, by int) (moved []hprof.Root) {
	for _, root := range roots {
		if root.Frame >= 0 && root.Frame+by >= 0 {
			root.Frame += by
			moved = append(moved, root)
		}
	}
	return moved
}
