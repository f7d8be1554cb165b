package activity

import (
	"testing"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/model"
)

func TestActivityFollowsOriginsAndRoles(t *testing.T) {
	native := func(origin model.Origin, role model.FrameRole) *model.Frame {
		return &model.Frame{Kind: model.FrameNative, Function: "f", Origin: origin, Role: role}
	}
	method := func(origin model.Origin, role model.FrameRole) *model.Frame {
		return &model.Frame{Kind: model.FrameJIT, Function: "m", Origin: origin, Role: role}
	}
	system, runtime, own := native(model.OriginSystem, model.RoleAwaitsWork), native(model.OriginRuntime, ""), method(model.OriginApplication, "")
	forResult, forWork, glue := method(model.OriginLibrary, model.RoleAwaitsResult), method(model.OriginLibrary, model.RoleAwaitsWork), method(model.OriginApplication, model.RoleGlue)
	primitive := method(model.OriginLibrary, model.RoleAwaitsWork)
	primitive.Primitive = true
	type place struct {
		activity     model.Activity
		forRuntime   bool
		own, library int
	}
	const none = model.NoFrame
	for name, test := range map[string]struct {
		frames []*model.Frame
		want   place
	}{
		"the call that the program made counts": {[]*model.Frame{system, forWork, forResult, glue, own}, place{model.ActivityAwaitingResult, false, 4, 2}},
		"a wait for work":                       {[]*model.Frame{system, forResult, forWork, own}, place{model.ActivityWaiting, false, 3, 2}},
		"a pool's thread with no task":          {[]*model.Frame{system, primitive, forResult, forWork}, place{model.ActivityWaiting, false, none, 2}},
		"a native lock":                         {[]*model.Frame{system, native(model.OriginSystem, model.RoleTakesLock), own}, place{model.ActivityBlocked, false, 2, none}},
		"a call that returns at once":           {[]*model.Frame{native(model.OriginSystem, model.RoleNeverWaits), own}, place{model.ActivityRunning, false, 1, none}},
		"an agent that comes with the runtime":  {[]*model.Frame{system, native(model.OriginLibrary, ""), runtime}, place{model.ActivityWaiting, false, 1, 0}},
		"the runtime's own thread":              {[]*model.Frame{system, runtime}, place{model.ActivityWaiting, true, 1, 0}},
	} {
		thread := &model.Thread{State: model.StateNative, InSystemCall: true, Frames: test.frames}
		if got := NewTable(waits.New(nil)).Of(thread); (place{got.Activity, got.ForRuntime, got.Own, got.Library}) != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestThreadThatTheRuntimeHoldsWantsNothing(t *testing.T) {
	system, runtime := &model.Frame{Kind: model.FrameNative, Origin: model.OriginSystem}, &model.Frame{Kind: model.FrameNative, Origin: model.OriginRuntime}
	signal := &model.Frame{Kind: model.FrameSignal, Origin: model.OriginSystem}
	future, own := &model.Frame{Kind: model.FrameJIT, Origin: model.OriginLibrary, Role: model.RoleAwaitsTask}, &model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication}
	for name, test := range map[string]struct {
		state  model.ThreadState
		frames []*model.Frame
		want   Resource
	}{
		"at a safepoint":           {model.StateRuntime, []*model.Frame{system, runtime, future, own}, ""},
		"suspended while it ran":   {model.StateNative, []*model.Frame{system, runtime, signal, future, own}, ""},
		"suspended in its wait":    {model.StateWaiting, []*model.Frame{system, runtime, signal, system, runtime, future, own}, ResourceTask},
		"in a wait for the future": {model.StateWaiting, []*model.Frame{system, runtime, future, own}, ResourceTask},
	} {
		thread := &model.Thread{State: test.state, InSystemCall: true, Frames: test.frames}
		if got := NewTable(waits.New(nil)).Of(thread).Wants; got != test.want {
			t.Errorf("%s: wants %q, not %q", name, got, test.want)
		}
	}
}
