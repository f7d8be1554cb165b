package findings

import "corewalk/internal/model"

// contextStarved finds a pool of one that is starved by itself: a thread that waits for a task whose next step was posted to it.
func contextStarved(evidence *Evidence) []Finding {
	waiting := model.Filter(evidence.Threads, func(thread *model.Thread) bool {
		return thread.Awaits == model.RoleAwaitsOwnThread && !isAwake(thread)
	})
	if evidence.Crash != nil || len(waiting) == 0 || motionOf(waiting) == model.MotionMoving {
		return nil
	}
	finding := Finding{
		Kind: model.FindingPoolStarved, Threads: waiting, watch: waiting,
		Summary: title(waiting) + agreeing(len(waiting), " waits", " wait") + evidence.inOwnCall(waiting[0]) +
			agreeing(len(waiting), " for a task that only it can continue", " for tasks that only they can continue"),
		Next: "Await the task instead of blocking on it, or have its awaits resume elsewhere with ConfigureAwait(false).",
	}
	finding.Evidence, finding.Culprits = evidence.places(waiting)
	finding.Evidence = append(finding.Evidence, "The task's next step was posted to the waiting thread's own synchronization context, which no other thread has")
	return []Finding{finding}
}
