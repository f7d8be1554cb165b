package hotspot

import (
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/corruption"
	"corewalk/internal/vm/hotspot/crash"
	"corewalk/internal/vm/hotspot/finalizers"
	"corewalk/internal/vm/hotspot/footprint"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/javaheap"
	"corewalk/internal/vm/hotspot/listing"
	"corewalk/internal/vm/hotspot/locks"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/pools"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/state"
	"corewalk/internal/vm/hotspot/threads"
	"corewalk/internal/vm/hotspot/vmstructs"
	"corewalk/internal/vm/hotspot/vmwait"
)

// snapshot is a JVM at one instant. Its parts share the caches of that instant, and nothing else.
type snapshot struct {
	vm.ThreadReader
	vm.CrashReader
	vm.DamageReader
	vm.AddressReader
	vm.LockReader
	vm.PoolReader
	vm.BacklogReader
	vm.ValueReader
	vm.CodeReader
	vm.HeapReader
	vm.StateReader
	vm.MemoryReader
}

// lockReader joins the locks of Java code with the waits inside the VM.
type lockReader struct {
	*locks.Reader
	*vmwait.Finder
}

// Snapshot implements vm.Runtime.
func (j *jvm) Snapshot(osThreads []process.Thread, gaps *model.Gaps) vm.Snapshot {
	if j.starting {
		if started, err := openLibrary(j.process, j.libjvm); err == nil {
			*j = *started
		}
	}
	p, libjvm, tables := j.process, j.libjvm, j.tables
	counters := sync.OnceValue(func() *perfdata.Counters { return perfdata.Read(p, tables) })
	metadata := j.metaLayout.Open()
	cache, objects := j.codeLayout.Open(metadata), oop.Open(tables, metadata)
	collector, collectorErr := openCollector(tables, objects, counters, gaps)
	var reserved mem.Range
	if collector != nil {
		objects.Resolver, reserved = collector.Resolver, collector.Reserved()
	}
	list := j.threadLayout.Read(objects, gaps)
	frames := j.stackLayout.Open(cache, objects, list.At)
	gaps.Add("certainty about the callers of compiled methods that take value objects", checkValueArguments(tables.Flags))

	threadReader := &threads.Reader{List: list, OSThreads: osThreads, Process: p, Frames: frames, Release: tables.Version.Feature, Gaps: gaps}
	stateReader := &state.Reader{
		Process: p, Libjvm: libjvm, Memory: p.Memory, Tables: tables, Objects: objects, Code: cache,
		Collector: collector, CollectorErr: collectorErr, Threads: threadReader.Threads, Counters: counters, Gaps: gaps,
	}
	heapReader := &javaheap.Reader{
		Process: p, Libjvm: libjvm.Range, Memory: p.Memory, Tables: tables, Objects: objects, Code: cache, Frames: frames,
		Collector: collector, CollectorErr: collectorErr, Threads: threadReader, Date: stateReader.Date, Gaps: gaps,
	}
	compacting := mayBeCompacting(collector, counters)
	moving := compacting && !heapReader.ReferencesStand()
	list.Describe(osThreads, moving, gaps)
	if collector != nil && !collector.Collecting() {
		list.MarkBroken(func(addr mem.Addr) bool { return collector.Reserved().Contains(addr) })
	}
	whole := &snapshot{
		ThreadReader: threadReader, StateReader: stateReader, HeapReader: heapReader, DamageReader: &corruption.Finder{Heap: heapReader},
		CrashReader:   &crash.Diagnoser{Process: p, Libjvm: libjvm, Tables: tables, Meta: metadata, Code: cache, Frames: frames, Threads: list, HeapBase: objects.Refs.Base, Gaps: gaps},
		AddressReader: &crash.Addresses{Process: p, Libjvm: libjvm, Objects: objects, Collector: collector},
		CodeReader:    &listing.Lister{Tables: tables, Objects: objects, Code: cache, Frames: frames, Gaps: gaps},
		LockReader: lockReader{
			&locks.Reader{
				Process: p, Memory: p.Memory, Tables: tables, Objects: objects, Code: cache, Frames: frames,
				Threads: list, Heap: reserved, FindInstances: heapReader.FindInstances,
				Collecting: collector != nil && collector.Collecting(), Compacting: moving,
			},
			&vmwait.Finder{Process: p, Libjvm: libjvm, Frames: frames, Threads: threadReader, Counters: counters},
		},
		MemoryReader: &footprint.Reader{
			Process: p, Libjvm: libjvm, Tables: tables, Meta: metadata, Code: cache, Counters: counters,
			Collector: collector, CollectorErr: collectorErr, Gaps: gaps,
		},
		PoolReader:    &pools.Reader{Objects: objects, Frames: frames, Threads: list},
		BacklogReader: &finalizers.Reader{Objects: objects, Threads: list},
		ValueReader: &valueReader{
			cpu: p.CPU, memory: p.Memory, tables: tables, meta: metadata, code: cache, objects: objects, frames: frames,
			collector: collector, collectorErr: collectorErr, threads: list.Addresses, gaps: gaps,
			objectReader: sync.OnceValue(func() *show.Reader { return show.NewReader(objects, compacting) }),
		},
	}
	if moving { // the queue that a reference leads to may be another's
		none := vm.None(nil).Snapshot(nil, nil)
		whole.PoolReader, whole.BacklogReader = none, none
	}
	return whole
}

// checkValueArguments fails for a VM whose compiled code takes value objects apart to pass them.
// A method may then enlarge its frame for them, and nothing that the VM exports says which ones do.
func checkValueArguments(flags vmstructs.Flags) error {
	const flag = "ValueTypePassFieldsAsArgs"
	if apart, err := flags.Bool(flag); err == nil && !apart {
		return nil
	}
	return model.Unsupported("value classes are a preview feature, whose frames are not read", "run without --enable-preview, or with -XX:+UnlockDiagnosticVMOptions -XX:-"+flag)
}

// openCollector reads the collector's state. A failure is a gap if the collector may move objects while the program runs.
func openCollector(tables *vmstructs.Tables, objects *oop.Objects, counters func() *perfdata.Counters, gaps *model.Gaps) (*gc.Heap, error) {
	if objects.FormatErr != nil {
		return nil, objects.FormatErr
	}
	collector, err := gc.Open(tables, objects)
	if err != nil {
		if kind, kindErr := gc.KindOf(tables.Flags); kindErr != nil || kind == gc.Z || kind == gc.Shenandoah {
			gaps.Add("where the collector has moved objects, so that names and values may be stale", err)
		}
		return nil, err
	}
	if collector.Collecting() {
		// A young collection copies objects, and a full one compacts them in place. Both write new
		// addresses into headers, and only the counters say which is under way.
		young, _ := counters().Collecting(perfdata.Young)
		if full, _ := counters().Collecting(perfdata.Full); young && !full {
			collector.FollowCopies()
		}
	}
	return collector, nil
}

// mayBeCompacting reports whether references may point to where their objects will be, or were.
func mayBeCompacting(collector *gc.Heap, counters func() *perfdata.Counters) bool {
	if collector == nil || !collector.Collecting() || collector.Resolver != nil {
		return false
	}
	full, known := counters().Collecting(perfdata.Full)
	return full || !known
}
