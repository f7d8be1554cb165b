package libc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

func isCLibrary(module *process.Module) bool {
	return module != nil && (module.IsCLibrary() || prefix.Any(module.Name, "libpthread", "ld-"))
}

// libraryCall is a run of the C library's frames.
type libraryCall struct {
	// names has those that are known, the youngest first.
	names []string
	// outermost is the index of the frame that the program called. In a static program it is the youngest.
	outermost int
	// entry is that frame's pc, and entryNamed says that the last of names is its function.
	entry      mem.Addr
	entryNamed bool
	// shared says that the frames are known to be the C library's.
	shared bool
}

// libraryCallAt returns the run that begins at a frame. In a static program nothing marks its end, so a few frames are taken.
func (w *Waits) libraryCallAt(frames []unwind.Frame, first int) libraryCall {
	const mostStatic, mostShared = 4, 16
	call := libraryCall{outermost: first}
	for i := first; i < min(len(frames), first+mostShared) && frames[i].Code == nil && frames[i].Signal == nil; i++ {
		if isCLibrary(w.process.ModuleAt(frames[i].LookupPC())) {
			call.outermost, call.shared = i, true
		} else if !w.static || i == first+mostStatic {
			break
		}
		name := w.nameOf(&frames[i])
		if call.entry, call.entryNamed = frames[i].Regs.PC, name != ""; call.entryNamed {
			call.names = append(call.names, name)
		}
	}
	return call
}

func (w *Waits) nameOf(frame *unwind.Frame) string {
	if frame.Code != nil {
		return ""
	}
	return memo.Get(w.names, frame.LookupPC(), func() string {
		module := w.process.ModuleAt(frame.LookupPC())
		if module == nil {
			return ""
		}
		symbol, _ := module.SymbolAt(frame.LookupPC())
		return (&model.Frame{Function: symbol.Bare()}).PublicName()
	})
}

// runs reports whether the name of one of the frames begins with one of the prefixes.
func (call libraryCall) runs(prefixes ...string) bool {
	return slices.ContainsFunc(call.names, func(name string) bool { return prefix.Any(name, prefixes...) })
}

func (call libraryCall) runsExactly(names ...string) bool {
	return slices.ContainsFunc(call.names, func(name string) bool { return slices.Contains(names, name) })
}

func (call libraryCall) allocates() bool {
	return call.runsExactly("malloc", "free", "cfree", "calloc", "realloc", "posix_memalign", "aligned_alloc", "memalign") ||
		call.runs("libc_malloc", "libc_free", "libc_calloc", "libc_realloc", "int_malloc", "int_free", "mid_memalign")
}

// mayHoldArena adds the calls that lock every arena in turn.
func (call libraryCall) mayHoldArena() bool {
	return call.allocates() || call.runsExactly("fork", "libc_fork", "malloc_trim", "mallinfo", "mallinfo2", "mallopt")
}

// mayHandleMutex includes a call with no name, since pthread_mutex_unlock jumps to a function that is not exported.
func (call libraryCall) mayHandleMutex() bool {
	return call.runs("pthread_mutex_", "pthread_cond_") || call.shared && len(call.names) == 0
}

// sharesEntryWith reports whether the program made both calls through the same function. That has no name if
// the exported one jumped to it, as localtime does, and is then known by its place.
func (call libraryCall) sharesEntryWith(other libraryCall) bool {
	if !call.entryNamed {
		return call.shared && !other.entryNamed && around(call.entry).Contains(other.entry)
	}
	return call.shared && other.runsExactly(call.names[len(call.names)-1])
}

// around covers a small function that has a pc.
func around(pc mem.Addr) mem.Range {
	const reach = 384
	return mem.Span(pc-reach, 2*reach)
}

// awaitsSignal reports whether the call waits for something that any thread may do.
func (call libraryCall) awaitsSignal() bool {
	return call.runs("pthread_cond_", "cnd_", "sem_", "new_sem_", "pthread_barrier_", "aio_suspend", "gai_suspend", "getaddrinfo_a", "lio_listio")
}
