package javaheap

import (
	"cmp"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/hprof"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// unmountedThreads makes threads and roots of the virtual threads that have no carrier, since HPROF has
// no stack chunks. There can be millions, so each is read anew whenever the dump needs it.
type unmountedThreads struct {
	list    rootList
	objects []mem.Addr
	// unread is that of the last time that roots were read.
	unread threads.Failures
}

const threadsPerUpdate = 4096

// each implements hprof.Source.Unmounted.
func (u *unmountedThreads) each(withRoots bool, visit func(hprof.Thread) bool) {
	u.unread = threads.Failures{}
	step := "Reading the stacks of virtual threads"
	if withRoots {
		step = "Reading their variables"
	}
	for i, object := range u.objects {
		if i%threadsPerUpdate == threadsPerUpdate-1 {
			u.list.request.Progress.Update(fmt.Sprintf("%s (%d%%)", step, 100*i/len(u.objects)), 0, 0)
		}
		if !visit(u.read(object, withRoots)) {
			return
		}
	}
}

func (u *unmountedThreads) read(object mem.Addr, withRoots bool) hprof.Thread {
	t := &u.list
	defer t.Frames.WithTemporaryChunks()()
	r := t.Memory.Reader()
	walked := t.Frames.WalkChunks(t.request.Walker, t.Frames.Chunks(r, t.Objects.Instance(r, object).Ref("cont")))
	t.traces, t.roots = t.traces[:0], t.roots[:0]
	t.begin(object, "")
	if withRoots {
		u.unread.Note(cmp.Or(r.Err(), walked.Err, t.readFrames(0, walked.Frames)))
	} else {
		for i := range walked.Frames {
			t.traces[0].Calls = stack.AppendPositions(t.traces[0].Calls, walked.Frames[i].Code)
		}
	}
	return hprof.Thread{Trace: t.traces[0], Roots: t.roots}
}
