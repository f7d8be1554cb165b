package memory

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/model"
)

// usualNotes has what is said of a part where the runtime says nothing.
var usualNotes = map[model.MemoryKind]model.MemoryNote{
	model.MemoryHeap:      {Title: "managed heap", Next: "`corewalk heap leaks` says what fills it."},
	model.MemoryCollector: {Title: "collector's tables", Next: "They grow with the heap, and shrink with a smaller one."},
	model.MemoryMetadata:  {Title: "class metadata"},
	model.MemoryCode:      {Title: "compiled code", Next: "`corewalk methods` lists what was compiled."},
	model.MemoryStacks: {Title: "thread stacks", Next: "`corewalk stacks` shows what the threads do. Bound the pool that starts them, or shut it down. " +
		"A stack stays as resident as it has ever been deep."},
	model.MemoryMallocUsed: {Title: "malloc, in use", Next: "`corewalk what TARGET ADDRESS` shows a chunk, whose contents often tell whose it is. " +
		"Ask again later: the size whose count grows is the leak."},
	model.MemoryMallocFree: {Title: "malloc, free", Next: "The program has freed this, and malloc has kept it. A call of malloc_trim(0) returns it; " +
		"MALLOC_ARENA_MAX=2 in the environment keeps less."},
	model.MemoryFiles:    {Title: "mapped files", Next: "The kernel drops these pages before it kills anything, unless they are changed private copies, or shared memory."},
	model.MemoryRepeated: {Title: "counted again", Facts: "the same pages at other addresses, which take no more memory"},
	model.MemoryOther: {Title: "other", Next: "A library has mapped this itself. `corewalk what TARGET ADDRESS` shows the contents, " +
		"and `strace -f -k -e trace=mmap` the caller."},
}

// A part is large from this share and size on.
const (
	largeShare = 5
	largeSize  = 16 << 20
)

func (a *Account) describe(part *Part, evidence *model.MemoryMap) {
	own, usual := evidence.Runtime.Notes[part.Kind], usualNotes[part.Kind]
	if part.Kind == model.MemoryStacks {
		usual = stacksNote(usual, part, evidence.Stacks)
	}
	part.MemoryNote = model.MemoryNote{Title: cmp.Or(own.Title, usual.Title), Facts: cmp.Or(part.Facts, own.Facts, usual.Facts), Next: part.Next}
	if size := part.Resident + part.Swap; size >= largeSize && size >= (a.Occupied()+a.Swap)/largeShare {
		part.Next = cmp.Or(part.Next, own.Next, usual.Next)
	} else {
		part.Next = ""
	}
}

func stacksNote(note model.MemoryNote, part *Part, stacks []model.StackRegion) model.MemoryNote {
	ended := len(slices.DeleteFunc(slices.Clone(stacks), func(stack model.StackRegion) bool { return !stack.Ended }))
	if note.Facts = model.Counted(len(stacks)-ended, "thread"); ended > 0 {
		note.Facts += fmt.Sprintf(", and %s that ended", model.Count(ended))
	}
	if 2*ended > len(stacks) && part.Resident > 0 {
		note.Next = "The C library keeps the stack of a thread that has ended until it is joined. Call pthread_join, or start the threads detached."
	}
	return note
}

// Conclude sets the Cause and the Summary from the parts. It is called again by whoever adds to their Facts.
func (a *Account) Conclude() {
	size := model.ByteSize
	a.Summary = size(a.Occupied()) + " resident"
	switch {
	case a.Basis != model.ResidencyMeasured:
		a.Summary = "At least " + a.Summary
	case a.Occupied() < a.Resident-a.Resident/100:
		a.Summary += " (" + size(a.Resident) + " as top counts it)"
	}
	if a.Swap > 0 {
		a.Summary += " and " + size(a.Swap) + " in swap"
	}
	if a.Cgroup != nil {
		a.Summary += ", of the container's " + size(cmp.Or(a.Cgroup.Limit, a.Cgroup.High))
	}
	a.Cause = ""
	if i := slices.IndexFunc(a.Parts, func(part Part) bool { return part.Kind != model.MemoryRepeated }); i >= 0 {
		a.Summary += "; the largest part is " + a.Parts[i].Title + ", " + size(a.Parts[i].Resident)
	}
}
