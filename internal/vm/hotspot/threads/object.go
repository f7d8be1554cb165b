package threads

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// MaxName bounds the name of a thread, in UTF-16 units.
const MaxName = 4096

// The bits of the threadStatus field of java.lang.Thread, which are those of JVMTI.
const (
	StatusAlive      vm.ThreadStatus = 0x0001
	StatusTerminated vm.ThreadStatus = 0x0002
	StatusUntimed    vm.ThreadStatus = 0x0010
	StatusTimed      vm.ThreadStatus = 0x0020
	StatusSleeping   vm.ThreadStatus = 0x0040
	StatusInWait     vm.ThreadStatus = 0x0100
	StatusParked     vm.ThreadStatus = 0x0200
	StatusBlocked    vm.ThreadStatus = 0x0400
)

// readObject fills in what the thread's java.lang.Thread object says.
func (l *List) readObject(thread *Java, compacting bool) error {
	r := l.memory.Metadata().Reader()
	r.Fail(l.objects.FormatErr)
	addr := l.objects.VMField(r, l.Layout.Object, thread.Addr)
	if addr == 0 { // it is still attaching
		return r.Err()
	}
	object := l.objects.Instance(r, addr).As("java.lang.Thread")
	described := thread.Described
	described.ID, described.Name = object.Int("tid"), object.Ref("name").TextOrEmpty(MaxName)
	// From JDK 19 the fields that only platform threads need are in an object of their own.
	platform := object
	if object.Has("holder") {
		platform = object.Ref("holder")
	}
	if platform.Addr != 0 {
		described.Daemon, described.Priority = platform.Int("daemon") != 0, int(platform.Int("priority"))
		described.Internal = isJDKGroup(platform.Ref("group"))
		thread.Status = vm.ThreadStatus(platform.Int("threadStatus"))
		DescribeStatus(thread.Status, &described)
	}
	if compacting && l.hasMoved(r, addr, thread) {
		return errMoving
	}
	if r.Err() == nil {
		thread.Object, thread.Described = addr, described
	}
	return r.Err()
}

// MarkBroken notes the threads whose objects could not be read because their headers name no class. No collection may be under way.
func (l *List) MarkBroken(inHeap func(mem.Addr) bool) {
	for _, thread := range l.Java {
		if thread.Object != 0 || l.objects.FormatErr != nil {
			continue
		}
		r := l.memory.Metadata().Reader()
		addr := l.objects.VMField(r, l.Layout.Object, thread.Addr)
		if r.Err() == nil && addr != 0 && l.objects.ClassOf(r, addr) == nil && isJunk(r.Err()) && inHeap(addr) {
			thread.Described.BrokenObject = addr
		}
	}
}

// isJunk tells the failure to read a class that is none from the lack of its memory. A pack withholds only what was no class.
func isJunk(err error) bool {
	fault, ok := errors.AsType[*mem.Fault](err)
	return ok && fault.Reason == mem.Withheld || model.Gap{Why: err}.Fix() == model.FixUnreadable
}

var errMoving = model.Because("a full collection was moving the threads' objects", model.FixOtherInstant)

// hasMoved reports whether what r has read at addr was something other than the thread's object, such as another thread's.
func (l *List) hasMoved(r *mem.Reader, addr mem.Addr, thread *Java) bool {
	if r.Err() != nil {
		return model.Gap{Why: r.Err()}.Fix() == model.FixUnreadable
	}
	trial := l.memory.Metadata().Reader() // older packs lack the link back
	back := mem.Addr(l.objects.Instance(trial, addr).As("java.lang.Thread").Int("eetop"))
	return trial.Err() == nil && back != thread.Addr
}

// Class returns java.lang.Thread, or nil if no thread's object can be read.
func (l *List) Class() *meta.Class {
	for _, thread := range l.Java {
		if thread.Object != 0 {
			return l.objects.Instance(l.memory.Reader(), thread.Object).As("java.lang.Thread").Class
		}
	}
	return nil
}

// isJDKGroup reports whether a thread group is one that the JDK keeps for its own threads.
func isJDKGroup(group oop.Instance) bool {
	if group.Addr == 0 {
		return false
	}
	group = group.As("java.lang.ThreadGroup")
	return group.Ref("parent").Addr == 0 || IsJDKGroup(group.Ref("name").TextOrEmpty(MaxName), true)
}

// IsJDKGroup is isJDKGroup for what was read of a group.
func IsJDKGroup(name string, hasParent bool) bool {
	return !hasParent || name == "InnocuousThreadGroup"
}

// DescribeStatus sets the state, in jstack's words too. A runnable thread keeps the finer state that it has.
func DescribeStatus(status vm.ThreadStatus, thread *model.Thread) {
	switch {
	case status&StatusTerminated != 0:
		thread.State, thread.RuntimeState = model.StateTerminated, "TERMINATED"
	case status&StatusAlive == 0:
		thread.State, thread.RuntimeState = model.StateNew, "NEW"
	case status&StatusBlocked != 0:
		thread.State, thread.RuntimeState = model.StateBlocked, "BLOCKED (on object monitor)"
	case status&StatusTimed != 0:
		thread.State, thread.RuntimeState = model.StateTimedWaiting, "TIMED_WAITING"+waitKind(status)
	case status&StatusUntimed != 0:
		thread.State, thread.RuntimeState = model.StateWaiting, "WAITING"+waitKind(status)
	default:
		thread.RuntimeState = "RUNNABLE"
	}
}

func waitKind(status vm.ThreadStatus) string {
	switch {
	case status&StatusSleeping != 0:
		return " (sleeping)"
	case status&StatusInWait != 0:
		return " (on object monitor)"
	case status&StatusParked != 0:
		return " (parking)"
	default:
		return ""
	}
}
