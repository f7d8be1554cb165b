package memory

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// usualNote is what is said of a part where the runtime says nothing.
func usualNote(kind model.MemoryKind) model.MemoryNote {
	switch kind {
	case model.MemoryHeap:
		return model.MemoryNote{Title: "managed heap", Next: "`corewalk heap leaks` says what fills it."}
	case model.MemoryCollector:
		return model.MemoryNote{Title: "collector's tables", Next: "They grow with the heap, and shrink with a smaller one."}
	case model.MemoryMetadata:
		return model.MemoryNote{Title: "class metadata", Next: "`corewalk heap loaders` says what loaded the classes."}
	case model.MemoryCode:
		return model.MemoryNote{Title: "compiled code", Next: "`corewalk methods` lists what was compiled."}
	case model.MemoryStacks:
		return model.MemoryNote{Title: "thread stacks", Next: "`corewalk stacks` shows what the threads do. " +
			"Bound the pool that starts them, or shut it down. A stack keeps every page that it has ever reached."}
	case model.MemoryMallocUsed:
		return model.MemoryNote{Title: "malloc, in use", Next: "`corewalk what TARGET ADDRESS` shows a chunk, whose contents often tell whose it is. " +
			"If the count of one size keeps growing, that is a leak."}
	case model.MemoryMallocFree:
		return model.MemoryNote{Title: "malloc, free", Next: "The program has freed this, and malloc has kept it. A call of malloc_trim(0) returns it. " +
			"MALLOC_ARENA_MAX=2 in the environment keeps less."}
	case model.MemoryFiles:
		return model.MemoryNote{Title: "mapped files", Next: "The kernel drops such pages before it kills anything, " +
			"unless the process has changed its private copy, or the file is in tmpfs or shared memory."}
	case model.MemoryRepeated:
		return model.MemoryNote{Title: "counted again", Facts: "the same pages at other addresses, which take no more memory"}
	default:
		return model.MemoryNote{Title: "other", Next: "The program or a library has mapped this itself. In Python, Node, Go and the like it is the language's own heap: " +
			"use that language's heap profiler. Otherwise `corewalk what TARGET ADDRESS` shows the contents, and `strace -f -k -e trace=mmap` the caller."}
	}
}

// A part gets advice from this size on, if it is one of so many shares of the whole.
const largeSize, largeShare = 16 << 20, 5

func (a *Account) describe(part *Part, evidence *model.MemoryMap) {
	own, usual := evidence.Runtime.Notes[part.Kind], usualNote(part.Kind)
	switch {
	case part.Kind == model.MemoryStacks:
		part.MemoryNote = stacksNote(evidence.Stacks)
	case part.Kind == model.MemoryFiles:
		part.describeFiles()
	case part.Kind == model.MemoryOther && evidence.Malloc.Unread:
		allocator := cmp.Or(evidence.Malloc.Allocator, "malloc")
		part.MemoryNote = model.MemoryNote{
			Facts: "with all of " + allocator + "'s memory, in use or free",
			Next:  "Only " + allocator + "'s own statistics tell how much of it is in use.",
		}
	}
	part.advice = cmp.Or(part.Next, own.Next, usual.Next)
	part.MemoryNote = model.MemoryNote{Title: cmp.Or(own.Title, usual.Title), Facts: cmp.Or(part.Facts, own.Facts, usual.Facts)}
	if a.isShare(part.Resident+part.Swap, largeSize, largeShare) {
		part.Next = part.advice
	}
	if part.Kind == model.MemoryHeap {
		part.Next = cmp.Or(a.heapTooLarge(part, evidence.Runtime), part.Next)
	}
}

func stacksNote(stacks []model.StackRegion) (note model.MemoryNote) {
	ended := len(slices.DeleteFunc(slices.Clone(stacks), func(stack model.StackRegion) bool { return !stack.Ended }))
	if note.Facts = model.Counted(len(stacks)-ended, "thread"); ended > 0 {
		note.Facts += fmt.Sprintf(", and %s that ended", model.Count(ended))
	}
	if 2*ended > len(stacks) {
		note.Next = "The C library keeps the stack of a thread that has ended until it is joined. Call pthread_join, or start the threads detached."
	}
	return note
}

// heapTooLarge returns the advice for a heap whose limit leaves no room for the rest. Clean pages of files need none.
func (a *Account) heapTooLarge(heap *Part, runtime model.RuntimeMemory) string {
	rest := a.Occupied() - heap.Resident
	if files := a.Part(model.MemoryFiles); files != nil && files.knowsDroppable {
		rest -= files.droppable
	} else {
		rest -= a.resident(model.MemoryFiles)
	}
	if a.Cgroup == nil || a.Cause != "" || runtime.HeapLimit == 0 || runtime.HeapLimit+rest <= a.Cgroup.Ceiling() {
		return ""
	}
	return fmt.Sprintf("The heap may grow to %s. With the %s outside it, that is more than the container's %s: lower %s, or raise the container's limit.",
		model.ByteSize(runtime.HeapLimit), model.ByteSize(rest), model.ByteSize(a.Cgroup.Ceiling()), runtime.HeapOption)
}
