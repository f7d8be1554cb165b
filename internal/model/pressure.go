package model

import "time"

// Pressure says how a runtime was coping with its memory. What can't be read is left zero.
type Pressure struct {
	// Recent has the last few collections, the oldest first. Concurrent says that they ran beside the program.
	Recent     []Collection
	Concurrent bool
	// OftenFull says that many of all its collections were full ones, though Recent may have none.
	OftenFull bool
	// Fulls sums up the full collections of a stretch that ends now, for a runtime that lists none.
	Fulls *Stretch
	// Watched is what a running process was seen to do, if Recent was too brief to tell. It counts the full
	// collections, and has the pauses of all.
	Watched *Stretch
	// Age is how long the runtime had run, or zero if the target has no clock. It is at most LatestAge, unless that is zero.
	Age, LatestAge time.Duration
	// Collecting says that the program was stopped for a collection, or that one began while it was read.
	Collecting bool
	// Trigger is what led to the last collection.
	Trigger Trigger
	// Usable is the bytes of the heap that live objects can take. HeapOption raises that.
	Usable     int64
	HeapOption string
	// RanOut says that the runtime has told the program at some time that it was out of memory. Refusal is how it does that.
	RanOut  bool
	Refusal string

	// Allocating wait for the collector to make room, and Requesting for a collection that they asked for with RequestCall.
	Allocating, Requesting []*Thread
	// RequestOption has the runtime ignore that call, if anything does.
	RequestCall, RequestOption string

	// Metadata has the spaces for classes that have a limit.
	Metadata []LimitedSpace
	// FullCode is set if the compiler is off for want of room.
	FullCode *LimitedSpace
	// HeldOff is set if a collection is wanted, and can't begin.
	HeldOff *HeldOff
}

// Collection is one run of the collector. Its times are ages of the runtime.
type Collection struct {
	// End is zero while it runs.
	Start, End time.Duration
	// Full says that it covered the whole heap.
	Full bool
	// Left is the bytes in use at its end, or zero if they are not known.
	Left int64
}

// Stretch is some collections, the time for which they stopped the program, and the time over which they came.
type Stretch struct {
	Count        int64
	Paused, Span time.Duration
}

// Trigger is a reason for a collection. It is empty if that is not known.
type Trigger string

// The triggers.
const (
	TriggerAllocation Trigger = "allocation"
	TriggerRequest    Trigger = "request"  // the program, or a tool, asked for it
	TriggerMetadata   Trigger = "metadata" // the space for classes was full
)

// LimitedSpace is a space outside the heap. Its sizes are in bytes.
type LimitedSpace struct {
	Name string
	// Left is what the last collections could not free.
	Left, Limit int64
	// Option raises the limit.
	Option string
}

// HeldOff is a collection that waits for threads to release objects which they have pinned.
type HeldOff struct {
	// Holders is empty if they have ended. Region is what they are in, such as "a JNI critical region".
	Holders []*Thread
	Region  string
	// Lasted is the least time for which it has waited, as far as that is known.
	Lasted time.Duration
	// Watched says that the running process was seen to stay so.
	Watched bool
	// Advice says how to keep it from happening.
	Advice string
}
