package findings

import (
	"testing"

	"corewalk/internal/model"
)

func TestFinalizerStuck(t *testing.T) {
	system := func(role model.FrameRole) *model.Frame {
		return &model.Frame{Kind: model.FrameNative, Origin: model.OriginSystem, Function: "call", Role: role}
	}
	inRuntime := &model.Frame{Kind: model.FrameNative, Origin: model.OriginRuntime}
	running := model.Thread{State: model.StateRunning}
	sleeping := model.Thread{State: model.StateNative, InSystemCall: true, Frames: []*model.Frame{system(model.RoleSleeps)}}
	writing := model.Thread{State: model.StateNative, InSystemCall: true, Frames: []*model.Frame{system(model.RoleAwaitsResult)}}
	paused := model.Thread{State: model.StateRuntime, InSystemCall: true, Frames: []*model.Frame{system(model.RoleAwaitsWork), inRuntime}}
	inLibrary := func(role model.FrameRole, systemCall string) model.Thread {
		return model.Thread{State: model.StateNative, InSystemCall: true, Frames: []*model.Frame{
			{Kind: model.FrameNative, Origin: model.OriginSystem, Function: systemCall}, {Kind: model.FrameJIT, Origin: model.OriginLibrary, Role: role},
		}}
	}
	const still, moving, spinning = model.MotionStill, model.MotionMoving, model.MotionSpinning
	for name, test := range map[string]struct {
		thread  model.Thread
		backlog model.Backlog
		motion  model.Motion
		want    bool
	}{
		"a file shows it running":            {running, model.Backlog{Count: 9}, "", false},
		"a file shows it writing":            {writing, model.Backlog{Count: 9}, "", false},
		"a file shows it opening a file":     {inLibrary(model.RoleAwaitsFile, "open"), model.Backlog{Count: 9}, "", false},
		"a file shows it closing a socket":   {inLibrary(model.RoleAwaitsReply, "close"), model.Backlog{Count: 9}, "", false},
		"a file shows it awaiting a reply":   {inLibrary(model.RoleAwaitsReply, "__libc_recv"), model.Backlog{Count: 9}, "", true},
		"a file shows it paused":             {paused, model.Backlog{Count: 9}, "", false},
		"a file shows it asleep":             {sleeping, model.Backlog{Count: 9}, "", true},
		"its sleep holds nothing up":         {sleeping, model.Backlog{}, "", false},
		"it sleeps a little in each":         {sleeping, model.Backlog{Count: 9, Motion: moving}, "", false},
		"it computes a little in each":       {running, model.Backlog{Count: 9, Motion: moving}, spinning, false},
		"its write does not end":             {writing, model.Backlog{Count: 9, Motion: still}, "", true},
		"it loops, with nothing queued":      {running, model.Backlog{}, spinning, true},
		"it loops, and is met in a pause":    {paused, model.Backlog{Count: 9, Motion: still}, moving, true},
		"a long collection keeps it waiting": {paused, model.Backlog{Count: 9, Motion: still}, still, false},
	} {
		thread := test.thread
		thread.ID, thread.Duty, thread.Backlog, thread.Motion = 1, model.DutyFinalizing, &test.backlog, test.motion
		thread.Frames = append(thread.Frames, &model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication, Class: "Handle", Function: "Finalize"})
		found := finalizerStuck(Gather(&model.Snapshot{Threads: []*model.Thread{&thread}}))
		if got := !found[0].unproven; got != test.want {
			t.Errorf("%s: a finding is %v", name, got)
		}
	}
}

func TestFinalizerBehindALock(t *testing.T) {
	call := &model.Frame{Kind: model.FrameNative, Origin: model.OriginSystem, Function: "call", Role: model.RoleSleeps}
	wait := &model.Frame{Kind: model.FrameNative, Origin: model.OriginSystem, Function: "call"}
	own := &model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication, Class: "Handle", Function: "Finalize"}
	running := model.Thread{State: model.StateRunning, Frames: []*model.Frame{own}}
	sleeping := model.Thread{State: model.StateNative, InSystemCall: true, Frames: []*model.Frame{call, own}}
	paused := model.Thread{State: model.StateRuntime, InSystemCall: true, Frames: []*model.Frame{wait, {Kind: model.FrameNative, Origin: model.OriginRuntime}, own}}
	for name, test := range map[string]struct {
		holder model.Thread
		motion model.Motion
		want   bool
	}{
		"the holder sleeps":                   {sleeping, "", true},
		"the holder runs, and never lets go":  {running, model.MotionStill, true},
		"the holder runs, and takes it again": {running, model.MotionMoving, false},
		"it has not been watched yet":         {running, "", false},
		"a collection keeps the holder":       {paused, model.MotionStill, false},
	} {
		holder, lock := test.holder, model.LockID{Kind: model.LockMonitor, Address: 0x1000}
		finalizer := model.Thread{
			ID: 1, State: model.StateBlocked, InSystemCall: true, Frames: []*model.Frame{own},
			Duty: model.DutyFinalizing, Backlog: &model.Backlog{Count: 9, Motion: model.MotionStill}, Motion: test.motion,
		}
		found := finalizerStuck(Gather(&model.Snapshot{Threads: []*model.Thread{&finalizer, &holder}, Locks: []model.LockUse{
			{Lock: lock, Relation: model.LockAcquiring, FrameRef: model.FrameRef{Thread: &finalizer}},
			{Lock: lock, Relation: model.LockHeld, FrameRef: model.FrameRef{Thread: &holder}},
		}}))
		if got := !found[0].unproven; got != test.want || !got && len(found[0].watch) == 0 {
			t.Errorf("%s: a finding is %v, and %d threads are watched", name, got, len(found[0].watch))
		}
	}
}

func TestCleanerIsNamedByItsAction(t *testing.T) {
	call := func(origin model.Origin, function string) *model.Frame {
		return &model.Frame{Kind: model.FrameJIT, Origin: origin, Function: function}
	}
	own, library := model.OriginApplication, model.OriginLibrary
	thread := &model.Thread{Frames: []*model.Frame{call(own, "flush"), call(own, "action"), call(library, "clean"), call(own, "threadBody"), call(library, "run")}}
	if got := finalizerOf(thread).Function; got != "action" {
		t.Errorf("got %s", got)
	}
}
