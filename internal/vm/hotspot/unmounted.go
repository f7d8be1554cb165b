package hotspot

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/hprof"
)

// unmountedThreads makes threads and roots of the virtual threads that have no carrier, since HPROF has
// no stack chunks. There can be millions, so each is read anew whenever the dump needs it.
type unmountedThreads struct {
	reader  rootReader
	objects []mem.Addr
	findErr error
	// unread is that of the last time that roots were read.
	unread lossCount
}

func (t *rootReader) findUnmounted() *unmountedThreads {
	u := &unmountedThreads{reader: rootReader{snapshot: t.snapshot, request: t.request, nameless: true, running: t.running}}
	if t.tables.Version.Feature >= virtualThreadsSince {
		r, v := t.memory.Reader(), &virtualReader{snapshot: t.snapshot}
		u.objects = slices.DeleteFunc(v.find(r, t.request.Stacks), func(object mem.Addr) bool {
			_, mounted := v.mounts[t.objects.Instance(t.memory.Reader(), object).Ref("cont").Addr]
			return mounted
		})
		u.findErr = r.Err()
	}
	return u
}

const threadsPerUpdate = 4096

// each implements hprof.Source.Unmounted.
func (u *unmountedThreads) each(withRoots bool, visit func(hprof.Thread) bool) {
	u.unread = lossCount{}
	step := "Reading the stacks of virtual threads"
	if withRoots {
		step = "Reading their variables"
	}
	for i, object := range u.objects {
		if i%threadsPerUpdate == threadsPerUpdate-1 {
			u.reader.request.Progress.Update(fmt.Sprintf("%s (%d%%)", step, 100*i/len(u.objects)), 0, 0)
		}
		if !visit(u.read(object, withRoots)) {
			return
		}
	}
}

func (u *unmountedThreads) read(object mem.Addr, withRoots bool) hprof.Thread {
	t := &u.reader
	defer t.frames.ForgetLaterChunks()()
	r := t.memory.Reader()
	walked := t.frames.WalkChunks(t.request.Walker, t.frames.Chunks(r, t.objects.Instance(r, object).Ref("cont")))
	t.traces, t.roots = t.traces[:0], t.roots[:0]
	t.begin(object, "")
	if withRoots {
		u.unread.note(cmp.Or(r.Err(), walked.Err, t.readFrames(0, walked.Frames)))
	} else {
		for i := range walked.Frames {
			t.traces[0].Calls = appendCalls(t.traces[0].Calls, walked.Frames[i].Code)
		}
	}
	return hprof.Thread{Trace: t.traces[0], Roots: t.roots}
}

func (u *unmountedThreads) gaps() []model.Gap {
	gaps := keptAliveGaps("frames", u.unread)
	if u.findErr != nil {
		gaps = append(gaps, model.Gap{What: "some virtual threads, and what their frames keep alive", Why: u.findErr})
	}
	return gaps
}
