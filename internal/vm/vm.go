// Package vm declares what a managed runtime supplies. Every method is required, so that nothing reads as
// "none found" because it was forgotten: what a runtime can't supply is a model.Unsupported error.
package vm

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

// ErrAbsent is an Opener's answer for a process that does not hold its runtime.
var ErrAbsent = errors.New("the process does not hold this runtime")

// Opener finds a runtime in a process and resolves its layouts. It runs outside the pause.
// Any error but ErrAbsent means that the runtime is there and can't be read.
type Opener func(*process.Process) (Runtime, error)

// Runtime is the part of a runtime that does not change while the process runs.
type Runtime interface {
	Info() model.Runtime
	// Classify sets the origin and role of a call, if the runtime knows them. The module is that of a native call, or nil.
	Classify(call *model.Frame, module *process.Module)
	// DutyOf tells by a thread's frames what it is there for. The caller withholds DutyIdle from a thread that is not asleep.
	DutyOf(thread *model.Thread) model.Duty
	// Assemblies lists the managed libraries, with the files found for them. It pauses the process itself.
	Assemblies(gaps *model.Gaps) (model.Loaded, error)
	// IsCollecting reports whether a running process is stopped, right now, for a collection that could mislead
	// a reading of its threads and locks. It is quick, and needs no pause.
	IsCollecting() bool
	// Snapshot starts reading one instant, inside the pause. What its methods need and can't read goes to gaps.
	Snapshot(threads []process.Thread, gaps *model.Gaps) Snapshot
}

// Snapshot is a runtime at one instant. Its methods run inside the pause unless they say otherwise, and in
// any order. It is not safe for concurrent use.
type Snapshot interface {
	ThreadReader
	CrashReader
	DamageReader
	AddressReader
	LockReader
	PoolReader
	BacklogReader
	ValueReader
	CodeReader
	HeapReader
	StateReader
	MemoryReader
}

// Stack is a walked thread.
type Stack struct {
	Thread *process.Thread
	unwind.Stack
	// Virtual is the virtual thread that runs on the stack, or nil. It is set by the caller of VirtualThreads.
	Virtual *VirtualThread
}

// ThreadReader knows the runtime's threads.
type ThreadReader interface {
	// Threads lists those of the operating system that the runtime knows, with no frames. A TID joins each to its process.Thread.
	Threads() []model.Thread
	// Guide returns the guide for one walk of any thread of the process. It may be nil.
	Guide(thread *process.Thread) unwind.Guide
	// VirtualThreads lists those that the runtime schedules itself. The stacks of unmounted ones are walked with walker.
	// The error says why some are missing, and so their locks. It is among the gaps already.
	VirtualThreads(stacks []Stack, walker *unwind.Walker) ([]VirtualThread, error)
}

// VirtualThread is a thread that the operating system does not know.
type VirtualThread struct {
	model.Thread
	// Stack is, for a mounted thread, its carrier's: one of those given to VirtualThreads. For any
	// other it has a process.Thread with no TID.
	Stack *Stack
	// CarrierFrame is the index of the youngest frame that is the carrier's own.
	CarrierFrame int
	// Object is the thread's object in the heap.
	Object mem.Addr
	Status ThreadStatus
}

// ThreadStatus is a thread's state in its runtime's own encoding.
type ThreadStatus int64

// CrashReader knows how the runtime fails.
type CrashReader interface {
	// Diagnose corrects the crash that the signals alone suggest, which is nil if they suggest none.
	// It returns nil if the runtime was healthy, as when it would have handled the fault itself.
	Diagnose(stacks []Stack, suspected *Crash) *Crash
	// Routine says for what the runtime provoked a fault, if its handler would recover from it.
	Routine(fault *Crash) model.RoutineFault
	// RunsOwnCode reports whether a native frame is in the module that holds the runtime.
	RunsOwnCode(frame unwind.Frame) bool
}

// Crash is a model.Crash whose frames have no names yet.
type Crash struct {
	model.Crash
	Stack *Stack
	// Frame is the index of the frame at fault. Younger ones only reported the crash.
	Frame int
	// Call counts the frame's inlined calls that only reported it too.
	Call int
	// Trace holds the frames that an exception came through, if they are no longer on the stack.
	Trace []unwind.Frame
}

// ValueReader reads variables and objects.
type ValueReader interface {
	// Locals returns the variables of each call of frames[index], which has a Code, in the order in which that
	// describes them. The notes say what would have kept the values or names that are lacking.
	Locals(frames []unwind.Frame, index int) (calls [][]model.Variable, notes []string)
	// Values returns what shows those variables, and the objects that they lead to.
	Values() *lang.Expander
	// DetailFrame adds to the layout of frames[index], which has a Code. The layout already has what
	// the walk alone tells: addresses and registers. A runtime may correct these, and lists in Slots
	// only the words that it can explain, in any order, with no Value.
	DetailFrame(frames []unwind.Frame, index int, layout *model.FrameLayout)
	// Place reports whether addr lies in the runtime's generated code, objects or records. It accepts
	// any address, and is quick. Stacks and libraries are left to its caller, which also sets Address.
	Place(addr mem.Addr, view model.View) (model.Place, bool)
}

// CodeReader lists the runtime's code, in any order.
type CodeReader interface {
	// Methods lists the compilations that wanted accepts, which sees them without Lines.
	Methods(wanted func(*model.Method) bool, lines bool) ([]model.Method, error)
	// Classes copies the loaded classes whose names wanted accepts.
	Classes(wanted func(name string) bool) ([]model.ClassCopy, error)
}

// StateReader gives the runtime's account of itself.
type StateReader interface {
	// Program says what was running. It may be called after the pause.
	Program() model.Program
	// Tracking returns the runtime's own account of its native memory, or nil if it keeps none. Chunks are malloc's, or nil.
	Tracking(chunks iter.Seq[model.Chunk]) *model.Tracking
	// Footprint returns nil if the size of the heap is not known. It leaves Threads to the caller.
	Footprint() *model.RuntimeFootprint
	// Pressure says how the runtime copes with its memory, or is nil. It runs after the pause, on threads that have their
	// frames, and may watch a running process for a few seconds.
	Pressure(ctx context.Context, threads []*model.Thread) *model.Pressure
	// Date is zero if the runtime keeps no clock. It may be called after the pause.
	Date() time.Time
	// State fills in all but the Program. Unless private is set, it leaves out what is apt to hold passwords.
	State(private bool) (model.RuntimeState, error)
}

// MemoryReader knows what the runtime uses memory for.
type MemoryReader interface {
	// Memory lists the runtime's regions, but for stacks and most of what it takes from malloc. It searches only
	// the pages that the process holds, in memory or in swap. What can't be found is among the gaps.
	Memory(held mem.Ranges) model.RuntimeMemory
}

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
	// Fields names a field that refers to a lock, for model.LockID. The ids in Uses have none.
	Fields map[model.LockID]string
	// Awaits is as in a model.Thread.
	Awaits map[*Stack]model.FrameRole
	// CarriersTaken says that virtual threads are ready to run, and can't until one that is mounted gives way.
	CarriersTaken bool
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
	model.LockAccess
	// Free says of a wait that nothing was seen to stand in its way. A wait with no time limit for any
	// other lock whose owner is not listed is a gap, and NoOwner may then say why it is not.
	Free    bool
	NoOwner string
}

// PoolReader knows the pools of threads that the runtime or its class library keeps.
type PoolReader interface {
	// Pools lists those that have no idle worker, or whose idle ones only it can count.
	// One that can't be read is left out, and is then known only by its threads.
	Pools(stacks []*Stack) []Pool
}

// Pool is a model.Pool whose threads are known by their stacks.
type Pool struct {
	model.Pool
	Workers, AwaitQueued []*Stack
}

// Stall is a model.Stall whose thread is known by its stack.
type Stall struct {
	Stack    *Stack
	Effect   string
	Lasted   time.Duration
	Unproven string
}

// HeapReader walks the runtime's heap.
type HeapReader interface {
	ProgressReader
	// Collection says what the collector is doing. A live process is given time to finish that.
	// Heap must still answer, with exact numbers or a gap.
	Collection() Collection
	Heap(ctx context.Context, request HeapRequest) (heap.Heap, error)
	// DumpHeap writes the heap in the HPROF format.
	DumpHeap(ctx context.Context, request HeapRequest, out io.Writer) (*heap.Dump, error)
}

// HeapRequest is what a runtime needs to read its heap.
type HeapRequest struct {
	// Stacks holds the roots of all threads.
	Stacks []Stack
	// Walker walks the frames that a runtime keeps in its heap.
	Walker   *unwind.Walker
	Progress model.Progress
}

// Collection is a state of the collector. The later ones leave less to be read.
type Collection uint8

// The states of a collector.
const (
	// NotCollecting includes the work that it does beside the program.
	NotCollecting Collection = iota
	// Marking is a pause in which no object or reference has changed yet.
	Marking
	// Moving is any other pause.
	Moving
)
