package vm

import (
	"context"
	"time"

	"corewalk/internal/model"
)

// LockReader tells who holds and awaits what.
type LockReader interface {
	// Locks reads the locks of the stacks. With a search, it adds those that only the heap shows; the error is that search's.
	Locks(ctx context.Context, stacks []*Stack, search *HeapRequest) (Locks, error)
	// RuntimeWaits lists the waits for the locks of the runtime's native code, each followed by its owner
	// if that is known. Only symbols give those away, so it runs after the pause.
	RuntimeWaits(stacks []*Stack) []LockUse
	// Stall says which thread the runtime is unable to stop. It returns nil for the usual short wait.
	Stall(stacks []Stack) *Stall
}

// Locks is what a runtime found of its locks.
type Locks struct {
	// Uses lists a frame's locks in the order in which they are shown: what it waits for, then what it holds, the last taken first.
	Uses []LockUse
	// Unlisted has the frames that may hold more. No thread is blocked on those.
	Unlisted []FrameRef
	// Err says why Uses is not whole.
	Err error
}

// FrameRef names a physical frame.
type FrameRef struct {
	Stack *Stack
	Frame int
}

// OutermostCall stands for the call that a frame is for, whatever is inlined into it.
const OutermostCall = -1

// LockUse is a model.LockUse whose frames have no names yet.
type LockUse struct {
	Lock     model.LockID
	Relation model.LockRelation
	// Stack is one of those given to Locks. It is nil for an owner that has ended, which EndedOwner then names.
	Stack      *Stack
	EndedOwner model.ThreadRef
	// Frame is the index of a physical frame, or model.NoFrame. Call counts its calls from the innermost inlined one.
	Frame, Call int
	// Free says of a wait that the lock was seen to have no holder. A wait with no time limit for any
	// other lock whose owner is not listed is a gap, and NoOwner may then say why it is not.
	Free    bool
	NoOwner string
}

// Stall is a model.Stall whose thread is known by its stack.
type Stall struct {
	Stack    *Stack
	Effect   string
	Lasted   time.Duration
	Unproven string
}
