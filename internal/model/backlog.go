package model

// Backlog is the objects whose finalizers or cleaners a thread has yet to run.
type Backlog struct {
	Count int
	// Motion is MotionMoving if the thread took another after the snapshot, and MotionStill if it took none
	// for a while. It is empty if that was not watched.
	Motion Motion
}
