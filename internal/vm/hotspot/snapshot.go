package hotspot

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
)

// snapshot is a JVM at one instant.
type snapshot struct {
	*jvm
	vm.ValueReader
	memory  *mem.Memory
	meta    *meta.Metadata
	code    *code.Cache
	objects *oop.Objects
	frames  *stack.Frames
	// formatErr costs the objects, and so the threads' names, but not the stacks.
	formatErr error
	// collector is nil if collectorErr says why the heap's state can't be read.
	collector    *gc.Heap
	collectorErr error
	// synchronizers has what FindLocks found.
	synchronizers []mem.Addr
	// counters is made when first needed.
	counters *perfCounters

	osThreads   []process.Thread
	javaThreads []*javaThread
	byTID       map[int]*javaThread
	virtual     map[*vm.Stack]*virtualThread
	// threadsLost says why some threads are missing from those, and so their locks.
	threadsLost error
	gaps        *model.Gaps
}

func (j *jvm) Snapshot(threads []process.Thread, gaps *model.Gaps) vm.Snapshot {
	if j.starting {
		if started, err := openLibrary(j.process, j.libjvm); err == nil {
			*j = *started
		}
	}
	s := &snapshot{jvm: j, gaps: gaps, memory: j.process.Memory, meta: j.metaLayout.Open(), osThreads: threads}
	s.code = j.codeLayout.Open(s.meta)
	s.objects = &oop.Objects{Memory: s.memory, Meta: s.meta}
	s.objects.Format, s.formatErr = oop.ReadFormat(j.tables) // a JVM that is starting chooses it after Open
	s.openCollector()
	s.frames = j.stackLayout.Open(s.code, s.objects)
	s.frames.FindThreadsWith(s.threadAt)
	s.readJavaThreads()
	s.doubtValueArguments()
	s.ValueReader = &valueReader{
		cpu: j.process.CPU, memory: s.memory, meta: s.meta, code: s.code, objects: s.objects, frames: s.frames,
		collector: s.collector, collectorErr: s.collectorErr, threads: s.javaThreadAddresses, compacting: s.mayBeCompacting, gaps: gaps,
	}
	return s
}

func (s *snapshot) javaThreadAddresses() []mem.Addr {
	threads := make([]mem.Addr, len(s.javaThreads))
	for i, thread := range s.javaThreads {
		threads[i] = thread.addr
	}
	return threads
}

// doubtValueArguments makes a gap of a VM whose compiled code takes value objects apart to pass them.
// A method may then enlarge its frame for them, and nothing that the VM exports says which ones do.
func (s *snapshot) doubtValueArguments() {
	const flag = "ValueTypePassFieldsAsArgs"
	if apart, err := s.tables.Flags.Bool(flag); err != nil || apart {
		s.gaps.Merge(model.Gap{
			What: "certainty about the callers of compiled methods that take value objects",
			Why:  model.Because("value classes are a preview feature, whose frames are not read", "run without --enable-preview, or with -XX:+UnlockDiagnosticVMOptions -XX:-"+flag),
		})
	}
}

func (s *snapshot) Guide(thread *process.Thread) unwind.Guide {
	var javaThread mem.Addr
	if known := s.byTID[thread.TID]; known != nil {
		javaThread = known.addr
	}
	return s.frames.Guide(javaThread)
}
