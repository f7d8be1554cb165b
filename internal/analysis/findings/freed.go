package findings

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// memoryFreed finds a use of a buffer whose native memory is gone.
func memoryFreed(e *Evidence) []Finding {
	buffer := e.Crash.Address.Buffer
	if buffer == nil {
		return nil
	}
	summary, next := "a direct buffer that was freed", "Find what frees the buffer, by its cleaner or a pool's release, while it or a view of it is still in use."
	switch buffer.Kind {
	case model.BufferMapped:
		summary, next = "a mapped buffer that was unmapped", "Find what unmaps the buffer, or closes its owner, while it or a view of it is still in use."
	case model.BufferSegment:
		summary, next = "a memory segment whose arena was closed", "Keep the arena open for as long as native code, or another segment, has the address."
	case "":
		summary = "a direct buffer that was freed or unmapped"
	case model.BufferDirect:
	}
	var evidence []string
	if buffer.Object != 0 {
		evidence = []string{fmt.Sprintf("The %s at %v had %s from %v on, and the address is at offset %d of that.",
			buffer.Class, buffer.Object, model.ByteSize(int64(buffer.Memory.Size())), buffer.Memory.Start, e.Crash.Signal.Addr.Sub(buffer.Memory.Start))}
	}
	if buffer.Object != 0 && !buffer.Held { // it may have been freed rightly, and its addresses given out again
		summary = "freed memory, which " + formerOwner(buffer.Kind) + " once had"
		evidence = append(evidence, "The thread's frames don't refer to that object, so the memory may have had another owner since.")
		next = "Find where the marked frame's pointer comes from, and what freed that memory. It may be that object, or any later allocation."
	}
	return e.explains(model.FindingMemoryFreed, "the address is "+probablyUnless(buffer.Proven)+"in "+summary, next, evidence...)
}

func formerOwner(kind model.BufferKind) string {
	if kind == model.BufferSegment {
		return "a memory segment"
	}
	return "a " + string(kind) + " buffer"
}

// libraryUnloaded finds a use of the code or data of a library that is gone.
func libraryUnloaded(e *Evidence) []Finding {
	library := e.Crash.Address.Unloaded
	if library == nil || e.Crash.Address.Mapping != nil || e.Crash.Site.Arrival == model.ArrivedByReturn && library.Start == 0 {
		return nil
	}
	// That some library was unloaded at some time says little.
	if hole := e.Crash.Site.Hole; library.Start == 0 && (hole == "" || library.Path == "" && hole != model.HoleOfLibrarySize) {
		return nil
	}
	name := "a library that"
	if library.Path != "" {
		name = path.Base(library.Path) + ", which"
	}
	var evidence []string
	switch {
	case library.Start != 0:
		evidence = append(evidence, e.placeInUnloaded())
	case library.Path != "":
		evidence = append(evidence, "Nothing is mapped there, and the runtime has unloaded "+strings.Join(append([]string{library.Path}, library.Others...), ", ")+".")
	default:
		evidence = append(evidence, "It is in a hole of a library's size, and the dynamic linker has unloaded one. LD_DEBUG=files shows which.")
	}
	next := takeBackCallbacks
	if thread := e.Crash.Thread; thread != nil && slices.ContainsFunc(thread.Frames, runsThreadDestructors) {
		evidence = append(evidence, "The thread was ending, and called the destructor of its thread-specific data.")
		next = "Have the library call pthread_key_delete when it is unloaded, or link it with -Wl,-z,nodelete."
	}
	proven := library.Start != 0 && e.Crash.Signal.Access == arch.AccessExecute // data may have been mapped there since
	return e.explains(model.FindingLibraryUnloaded, "the address is "+probablyUnless(proven)+"in "+name+" was unloaded", next, evidence...)
}

const takeBackCallbacks = "Have the library stop its threads and take back its callbacks before it is unloaded, or link it with -Wl,-z,nodelete."

func (e *Evidence) placeInUnloaded() string {
	library := e.Crash.Address.Unloaded
	return fmt.Sprintf("The dynamic linker's freed record puts it at %s+%v.", library.Path, e.Crash.Signal.Addr-library.Start)
}

func runsThreadDestructors(frame *model.Frame) bool {
	return strings.HasPrefix(frame.PublicName(), "nptl_deallocate_tsd")
}
