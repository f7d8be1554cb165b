// Package source declares what a kind of evidence supplies. Each kind has a folder below this one.
package source

import (
	"context"
	"io"
	"time"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process/input"
)

// Spec names a target: a file, or if Path is empty, a running process.
type Spec struct {
	Path string
	PID  int
	// Files says where to look for the target's libraries and symbols.
	Files locate.Options
	// ForStacks says that the question will name every frame, so that work on that can start early.
	ForStacks bool
	// ForMemory says that the question is Memory, whose figures must be taken before anything is read.
	ForMemory bool
	// Still has a running process copied, and read from that private copy. Browse and OpenHeap need it.
	Still bool
	// Memory, unless zero, is the most bytes of memory that the analysis of a heap should take.
	Memory int64
	// Progress, if set, is told of long work.
	Progress model.Progress
}

// Format is a kind of file that is evidence.
type Format struct {
	// Limit knows the format by a file's first bytes.
	Limit input.Limit
	// Open reads a file that Limit knows. It takes the file over, and closes it if it fails.
	Open func(context.Context, Spec, *input.File) (Source, error)
}

// Source is an open piece of evidence. Every method is required, so that nothing reads as "none found"
// because it was forgotten: what a source can't supply is a model.Unsupported error, or a gap that has one.
// Each call stands alone, and reads one instant of a running process.
type Source interface {
	Target() model.Target
	Snapshot(ctx context.Context, request Request) (*model.Snapshot, error)
	// Browse is Snapshot for evidence that does not change. It keeps the means to read values later.
	Browse(ctx context.Context, request Request) (*model.Snapshot, Browser, error)
	// Watch sets the Motion of some threads of the latest snapshot, which must be one with Health. That takes about a
	// second, unless enough of each set move before; the rest then get none. It does nothing for a file.
	Watch(ctx context.Context, snapshot *model.Snapshot, sets []model.WatchSet) error
	// Frame reads the frame that holds a thread's call. The thread is named as for Choose.
	Frame(ctx context.Context, thread string, call int) (*model.FrameDetail, []model.Gap, error)
	// Places says what lies at each location.
	Places(ctx context.Context, locations []Location, options PlaceOptions) ([]model.Place, []model.Gap, error)

	Modules(ctx context.Context) ([]model.Module, model.Loaded, []model.Gap, error)
	// Methods lists the compilations that wanted accepts, which sees them without Lines.
	Methods(ctx context.Context, wanted func(*model.Method) bool, lines bool) ([]model.Method, []model.Gap, error)
	Classes(ctx context.Context, wanted func(name string) bool) ([]model.ClassCopy, []model.Gap, error)
	// State leaves out what is apt to hold passwords, unless private is set.
	State(ctx context.Context, private bool) (model.RuntimeState, []model.Gap, error)

	// Memory lends the evidence of where the resident memory is. A running process is paused while account runs.
	// It gets a nil HeapOpener if there is no managed heap, or if that is not wanted.
	Memory(ctx context.Context, withHeap bool, account func(*model.MemoryMap, HeapOpener)) ([]model.Gap, error)

	// Footprint returns what is known of the memory with no search and no pause, or nil.
	Footprint() *model.Footprint

	// Heap lends the heap to walk. With onePass set, nothing of it is needed afterwards, which saves memory.
	Heap(ctx context.Context, onePass bool, walk func(heap.Heap) error) (HeapGaps, error)
	// OpenHeap is Heap for evidence that does not change. It keeps the means to walk the heap and read its objects.
	OpenHeap(ctx context.Context) (*OpenHeap, error)
	// DumpHeap writes the heap in the HPROF format.
	DumpHeap(ctx context.Context, out io.Writer) (*heap.Dump, error)
	// Pack saves what ask reads. The gaps name the questions that the pack answers differently.
	Pack(ctx context.Context, locals bool, ask Ask) (*Pack, []model.Gap, error)

	// Paused says what all reading so far has cost a running process, and lost by its end. It is nil for a file.
	Paused() (*model.Pauses, []model.Gap)
	Close() error
}

// Request says what a snapshot needs. The zero value asks for every thread's frames and locks, and for a crash.
type Request struct {
	// Threads, if not empty, names the threads that are wanted, as for Choose.
	Threads []string
	// OnlyLockUsers saves naming the frames of the threads that have nothing to do with a lock.
	OnlyLockUsers bool
	// SearchLocks adds the locks that only a search of the heap finds.
	SearchLocks bool
	// Locals adds the variables of managed frames.
	Locals bool
	// OnlyCrash says that no more is wanted than the verdict on a crash, and that many more targets will follow.
	// A log then has only the names that are in it, and no native library is looked for.
	OnlyCrash bool
	// Health adds the program, a stall, and each running thread's use of the CPU.
	Health bool
	// Samples, if above one, is how often to look at a running process, to tell which threads do not move.
	Samples int
}

// Browser reads the values of one instant, as they are asked for.
type Browser interface {
	// Locals returns the variables of a call, and notes on those that are lacking. The thread is an index into Snapshot.Threads.
	Locals(thread, call int) (variables []model.Variable, notes []string, err error)
	// Values returns what shows those variables, and the objects that they lead to.
	Values() *lang.Expander
}

// Location is an address, a distance from a native symbol or from a library's start, or an expression.
type Location struct {
	// Name is a symbol's, as the linker or the programmer spells it, or a library's. It is empty for a plain address.
	Name   string
	Offset mem.Addr
	// Expression is all that was typed, unless that is an address. It counts if nothing has the Name.
	Expression string
}

// DefaultInstructions is how many are shown on each side of an address.
const DefaultInstructions = 6

// PlaceOptions say how much to read at a place.
type PlaceOptions struct {
	// View says how much to show of an object.
	model.View
	// Instructions counts those on each side of an address in code.
	Instructions int
	// Bytes is how much raw memory to read. Unless AllRaw is set, that is only for what is no code, object or class,
	// and a large chunk of malloc's gets more.
	Bytes  int
	AllRaw bool
}

// HeapGaps is what a walk of the heap lacked.
type HeapGaps struct {
	// Objects bears on every answer, and Roots only on one that starts from the roots.
	Objects, Roots []model.Gap
}

// OpenHeap is a heap that stays open.
type OpenHeap struct {
	heap.Readable
	// Gaps says what the walks so far have lacked.
	Gaps func() HeapGaps
}

// Ask puts to a source the questions that a pack must answer. With locals set, they include variables.
type Ask func(from Source, locals bool) (Compare, error)

// Compare names the questions that another source answers differently.
type Compare func(other Source) (changed []string, err error)

// Pack is a small file that gives the same answers as its target.
type Pack struct {
	Data    []byte
	Threads int
	// Locals says that it holds the values of variables.
	Locals bool
}

// Sleep waits, unless the context ends. Its caller, or the next pause, then reports that.
func Sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// HeapOpener opens the heap of the instant at which it is lent. That can be read until the pause ends.
type HeapOpener func() (*OpenHeap, error)
