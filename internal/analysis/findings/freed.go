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
	return e.explains(model.FindingMemoryFreed, "the address is "+probablyUnless(buffer.Proven)+"in "+summary, next, evidence...)
}

// libraryUnloaded finds a use of the code or data of a library that is gone.
func libraryUnloaded(e *Evidence) []Finding {
	library := e.Crash.Address.Unloaded
	if library == nil {
		return nil
	}
	name := "a library that"
	if library.Path != "" {
		name = path.Base(library.Path) + ", which"
	}
	var evidence []string
	switch {
	case library.Start != 0:
		evidence = append(evidence, fmt.Sprintf("The dynamic linker's freed record puts it at %s+%v.", library.Path, e.Crash.Signal.Addr-library.Start))
	case library.Path != "":
		evidence = append(evidence, "Nothing is mapped there, and the runtime has unloaded "+strings.Join(append([]string{library.Path}, library.Others...), ", ")+".")
	default:
		evidence = append(evidence, "Nothing is mapped there, and the dynamic linker has unloaded a library. LD_DEBUG=files shows which.")
	}
	next := "Have the library stop its threads and take back its callbacks before it is unloaded, or link it with -Wl,-z,nodelete."
	if thread := e.Crash.Thread; thread != nil && slices.ContainsFunc(thread.Frames, runsThreadDestructors) {
		evidence = append(evidence, "The thread was ending, and called the destructor of its thread-specific data.")
		next = "Have the library call pthread_key_delete when it is unloaded, or link it with -Wl,-z,nodelete."
	}
	proven := library.Start != 0 && e.Crash.Signal.Access == arch.AccessExecute // data may have been mapped there since
	return e.explains(model.FindingLibraryUnloaded, "the address is "+probablyUnless(proven)+"in "+name+" was unloaded", next, evidence...)
}

func runsThreadDestructors(frame *model.Frame) bool {
	return strings.HasPrefix(frame.PublicName(), "nptl_deallocate_tsd")
}
