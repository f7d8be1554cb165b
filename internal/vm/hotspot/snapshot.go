package hotspot

import (
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/stack"
)

// snapshot is a JVM at one instant.
type snapshot struct {
	*jvm
	memory  *mem.Memory
	meta    *meta.Metadata
	code    *code.Cache
	objects *oop.Objects
	frames  *stack.Frames
	// collector is nil if collectorErr says why the heap's state can't be read.
	collector    *gc.Heap
	collectorErr error
	// synchronizers has what FindLocks found.
	synchronizers []mem.Addr
	// counters, viewer and finder are made when first needed.
	counters *perfCounters
	viewer   *show.Viewer
	finder   *objectFinder

	osThreads   []process.Thread
	javaThreads []*javaThread
	byTID       map[int]*javaThread
	virtual     map[*vm.Stack]*virtualThread
	// threadsLost says why some threads are missing from those, and so their locks.
	threadsLost error
	gaps        []report.Gap
}

func (j *jvm) Snapshot(threads []process.Thread) vm.Snapshot {
	s := &snapshot{jvm: j, memory: j.process.Memory, meta: j.metaLayout.Open(), osThreads: threads}
	s.code = j.codeLayout.Open(s.meta)
	s.objects = &oop.Objects{Format: j.format, Memory: s.memory, Meta: s.meta}
	s.openCollector()
	s.frames = j.stackLayout.Open(s.code, s.objects)
	s.frames.FindThreadsWith(s.threadAt)
	s.readJavaThreads()
	return s
}

func (s *snapshot) Guide(thread *process.Thread) unwind.Guide {
	var javaThread mem.Addr
	if known := s.byTID[thread.TID]; known != nil {
		javaThread = known.addr
	}
	return s.frames.Guide(javaThread)
}

func (s *snapshot) Gaps() []report.Gap { return s.gaps }

func (s *snapshot) addGap(what string, why error) {
	s.gaps = append(s.gaps, report.Gap{What: what, Why: why.Error()})
}
