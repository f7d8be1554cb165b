package activity

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// Work says what a thread's calls show of its job.
type Work struct {
	Stage Stage
	// Loop is the oldest call that is in a loop, or nil. The workers of a pool have its method in common.
	Loop *model.Frame
	// Wait is the role of the call in which the thread sleeps. Wants is empty if that is a wait for work or for time.
	Wait  model.FrameRole
	Wants Resource
}

// Stage says how far a worker is with its tasks. It is empty for a thread that is not seen to be one.
type Stage string

// The stages.
const (
	StageBetweenTasks Stage = "between_tasks"
	StageInTask       Stage = "in_task"
	// StageInService is in a task that is itself a loop, such as one that consumes a queue. It may never end.
	StageInService Stage = "in_service"
)

// Resource is what a wait is for.
type Resource string

// The resources.
const (
	ResourceConnection Resource = "connection"
	// ResourcePooled is anything else that is borrowed from a pool.
	ResourcePooled Resource = "pooled"
	ResourcePermit Resource = "permit"
	ResourceReply  Resource = "reply"
	ResourceFile   Resource = "file"
	ResourceTask   Resource = "task"
	ResourceSignal Resource = "signal"
	ResourceRoom   Resource = "room"
	ResourceOther  Resource = "other"
	// ResourceDatabase is a database that another connection has locked.
	ResourceDatabase Resource = "database"
)

// IsLent reports whether there is a fixed number of the resource, which its users must give back.
func (r Resource) IsLent() bool { return r.IsBorrowed() || r == ResourcePermit }

// IsBorrowed is IsLent without permits, which programs also use to signal that there is work.
func (r Resource) IsBorrowed() bool { return r == ResourceConnection || r == ResourcePooled }

// workOf takes what a thread awaits, if that is known from more than its frames.
func workOf(frames []*model.Frame, awaits model.FrameRole) Work {
	// The class library has loops of its own below a wait, which are no worker's.
	caller := slices.IndexFunc(frames, func(f *model.Frame) bool { return f.InProgram() || f.Role == model.RoleRunsTasks })
	if caller < 0 {
		return Work{Wait: waitIn(frames)}
	}
	work := Work{Wait: waitIn(frames[:caller])}
	if awaits != "" && (work.Wait == model.RoleAwaitsTask || work.Wait == model.RoleAwaitsReply) {
		work.Wait = awaits
	}
	var task []*model.Frame
	for i := len(frames) - 1; i >= caller; i-- {
		frame := frames[i]
		if !frame.InProgram() && frame.Role != model.RoleRunsTasks {
			continue
		}
		if work.Loop == nil && (frame.Loop == model.LoopRepeats || frame.Loop == model.LoopDispatches) {
			work.Loop, work.Stage = frame, StageBetweenTasks
		}
		if frame.Loop == model.LoopDispatches {
			task, work.Stage = frames[:i], StageInTask
		}
	}
	if frames[caller].Role == model.RoleRunsTasks && frames[caller].Loop != model.LoopDispatches {
		work.Wait = model.RoleAwaitsWork
	}
	if work.Stage == StageInTask && isService(task) {
		work.Stage = StageInService
	}
	work.Wants = wanted(work, frames[caller:], task)
	return work
}

// waitIn returns the role of the platform's call that the program made, or of a younger one that says which result it awaits.
// A runtime makes every wait of the same few native calls, so those count only if the program made them itself.
func waitIn(frames []*model.Frame) (role model.FrameRole) {
	managed := slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() && f.Origin == model.OriginLibrary })
	for i, frame := range slices.Backward(frames) {
		switch {
		case !managed && frame.Origin == model.OriginRuntime:
			return ""
		case frame.Managed() != managed:
		case frame.Role == model.RoleRetriesDatabase && hasRole(frames[:i], model.RoleSleeps, model.RoleAwaitsTask):
			return frame.Role
		case frame.Role == model.RoleAwaitsPool, frame.Role == model.RoleAwaitsReply && hasRole(frames[:i], model.RoleAwaitsPool):
			return model.RoleAwaitsPool
		case frame.Role == model.RoleAwaitsResult, managed && frame.Role == model.RoleGlue && frame.Origin == model.OriginLibrary && frame.Wrapper == "":
			role = model.RoleAwaitsResult
		case frame.Role.AwaitsResult():
			return frame.Role
		case role == "" && (frame.Role == model.RoleAwaitsWork || frame.Role == model.RoleAwaitsItem || frame.Role == model.RoleSleeps):
			return frame.Role
		}
	}
	return role
}

func hasRole(frames []*model.Frame, roles ...model.FrameRole) bool {
	return slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Managed() && slices.Contains(roles, f.Role) })
}

// isService reports whether one of a task's first calls is a loop. Those that lie deeper belong to one request.
// An event loop's own loops are no task's, and a loop that runs a job again is no service.
func isService(task []*model.Frame) bool {
	left, begun := 2, false
	for i, frame := range slices.Backward(task) {
		if begun = begun || isEntry(frame) || !frame.InProgram(); !begun || !frame.InProgram() {
			continue
		}
		if left--; frame.Loop == model.LoopRepeats || left == 0 {
			return frame.Loop == model.LoopRepeats && (i == 0 || !task[i-1].InProgram() || !strings.EqualFold(task[i-1].Function, "execute"))
		}
	}
	return false
}

// isEntry reports whether a call is the one method of a task's object.
func isEntry(frame *model.Frame) bool {
	return frame.Managed() && (frame.Function == "run" || frame.Function == "call" || frame.Role == model.RoleGlue)
}

// wanted says what a wait is for. The callers start at the one that called the platform.
func wanted(work Work, callers, task []*model.Frame) Resource {
	polls := work.Wait == model.RoleSleeps && (callers[0].Loop == model.LoopRepeats || callers[0].Loop == model.LoopDispatches)
	if polls || work.Wait == model.RoleAwaitsItem || work.Wait == model.RoleAwaitsPermit || work.Wait == model.RoleAwaitsSignal || work.Wait == model.RoleAwaitsTask {
		if borrowed := borrowedBy(callers); borrowed != "" {
			return borrowed
		}
	}
	switch work.Wait {
	case model.RoleAwaitsPermit:
		return ResourcePermit
	case model.RoleAwaitsReply:
		return ResourceReply
	case model.RoleAwaitsFile:
		return ResourceFile
	case model.RoleAwaitsConnection:
		return ResourceConnection
	case model.RoleRetriesDatabase:
		return ResourceDatabase
	case model.RoleAwaitsTask, model.RoleAwaitsPool, model.RoleAwaitsOwnThread:
		return ResourceTask
	case model.RoleAwaitsSignal:
		return ResourceSignal
	case model.RoleAwaitsRoom:
		return ResourceRoom
	case model.RoleAwaitsResult:
		return ResourceOther
	case model.RoleAwaitsItem:
		if strings.Contains(callers[0].Class, "Future") { // of another library than the platform's
			return ResourceTask
		}
		if work.Stage == StageInTask && callers[0].Loop != "" && isHandedOver(task) {
			return ResourceOther
		}
	}
	return ""
}

// isHandedOver tells a task from a loop's own way to rest when it found none. A task is an object's only method, or lies deep.
func isHandedOver(task []*model.Frame) bool {
	const mostCallsToRest = 3
	own := 0
	for _, frame := range task {
		if frame.InProgram() {
			own++
		}
		if isEntry(frame) || own > mostCallsToRest {
			return true
		}
	}
	return false
}

// borrowedBy goes by the verbs with which pools of any kind lend their objects. It stops at a worker's own loop.
func borrowedBy(callers []*model.Frame) (borrowed Resource) {
	const mostCallsInPool = 8
	for _, frame := range callers[:min(len(callers), mostCallsInPool)] {
		name := strings.ToLower(frame.Function)
		verb := prefix.Any(name, "borrow", "lease", "checkout", "rent", "getresource")
		connection := strings.Contains(name, "connection") && (verb || prefix.Any(name, "get", "acquire", "obtain", "take", "reserve"))
		switch {
		case connection, verb && strings.Contains(strings.ToLower(frame.Class), "conn"):
			return ResourceConnection
		case verb && (frame.Function != "checkout" && frame.Function != "Checkout" || strings.Contains(frame.Class, "Pool")): // a shop has one too
			borrowed = ResourcePooled
		case frame.Loop == model.LoopDispatches:
			return borrowed
		}
	}
	return borrowed
}
