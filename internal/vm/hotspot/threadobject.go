package hotspot

import (
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// maxThreadName is in UTF-16 units.
const maxThreadName = 4096

// threadStatus is the threadStatus field of java.lang.Thread: a set of JVMTI's state bits.
type threadStatus int64

const (
	statusAlive      threadStatus = 0x0001
	statusTerminated threadStatus = 0x0002
	statusUntimed    threadStatus = 0x0010
	statusTimed      threadStatus = 0x0020
	statusSleeping   threadStatus = 0x0040
	statusInWait     threadStatus = 0x0100
	statusParked     threadStatus = 0x0200
	statusBlocked    threadStatus = 0x0400
)

// describeJavaThread fills in what the thread's java.lang.Thread object says.
func (s *snapshot) describeJavaThread(thread *javaThread) error {
	r := s.memory.Reader()
	r.Fail(s.formatErr)
	addr := s.objects.VMField(r, s.thread.Object, thread.addr)
	if addr == 0 { // it is still attaching
		return r.Err()
	}
	object := s.objects.Instance(r, addr).As("java.lang.Thread")
	described := thread.described
	described.ID = object.Int("tid")
	if name := object.Ref("name"); name.Addr != 0 {
		described.Name, _ = name.Text(maxThreadName)
	}
	// From JDK 19 the fields that only platform threads need are in an object of their own.
	platform := object
	if object.Has("holder") {
		platform = object.Ref("holder")
	}
	if platform.Addr != 0 {
		described.Daemon, described.Priority = platform.Int("daemon") != 0, int(platform.Int("priority"))
		described.Internal = isJDKGroup(platform.Ref("group"))
		thread.status = threadStatus(platform.Int("threadStatus"))
		thread.status.describe(&described)
	}
	if r.Err() == nil {
		thread.object, thread.described = addr, described
	}
	return r.Err()
}

// threadClass returns java.lang.Thread, or nil if no thread's object can be read.
func (s *snapshot) threadClass() *meta.Class {
	for _, thread := range s.javaThreads {
		if thread.object != 0 {
			return s.objects.Instance(s.memory.Reader(), thread.object).As("java.lang.Thread").Class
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
	if group.Ref("parent").Addr == 0 { // "system"
		return true
	}
	if name := group.Ref("name"); name.Addr != 0 {
		text, _ := name.Text(maxThreadName)
		return text == "InnocuousThreadGroup"
	}
	return false
}

// describe sets the state, in jstack's words too. A runnable thread keeps the finer state that it has.
func (status threadStatus) describe(thread *model.Thread) {
	switch {
	case status&statusTerminated != 0:
		thread.State, thread.RuntimeState = model.StateTerminated, "TERMINATED"
	case status&statusAlive == 0:
		thread.State, thread.RuntimeState = model.StateNew, "NEW"
	case status&statusBlocked != 0:
		thread.State, thread.RuntimeState = model.StateBlocked, "BLOCKED (on object monitor)"
	case status&statusTimed != 0:
		thread.State, thread.RuntimeState = model.StateTimedWaiting, "TIMED_WAITING"+status.waitKind()
	case status&statusUntimed != 0:
		thread.State, thread.RuntimeState = model.StateWaiting, "WAITING"+status.waitKind()
	default:
		thread.RuntimeState = "RUNNABLE"
	}
}

func (status threadStatus) waitKind() string {
	switch {
	case status&statusSleeping != 0:
		return " (sleeping)"
	case status&statusInWait != 0:
		return " (on object monitor)"
	case status&statusParked != 0:
		return " (parking)"
	default:
		return ""
	}
}
