// Package pressure reads how a JVM copes with its memory: its last collections, who waits for the next, and what is full.
// It runs after the pause, since all that it looks for lasts.
package pressure

import (
	"context"
	"slices"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader has the parts of one snapshot.
type Reader struct {
	Process   *process.Process
	Libjvm    *process.Module
	Tables    *vmstructs.Tables
	Code      *code.Cache
	Collector *gc.Heap
	Counters  *perfdata.Counters
}

// Read takes every thread, with its frames.
func (p *Reader) Read(ctx context.Context, all []*model.Thread) *model.Pressure {
	pressure := &model.Pressure{
		Concurrent: p.Collector.Kind == gc.Z || p.Collector.Kind == gc.Shenandoah, Trigger: p.trigger(), FullCode: p.fullCode(),
		HeapOption: "-Xmx", Refusal: "OutOfMemoryError", RequestCall: "System.gc()", RequestOption: "-XX:+DisableExplicitGC",
	}
	// The age comes first, or a delay after the log is read would look like a time without collections.
	pressure.Age, pressure.LatestAge = p.age()
	history, full := p.heapHistory()
	pressure.Recent, pressure.OftenFull = p.recent(history, full), isOftenFull(history)
	pressure.Collecting = p.Collector.Collecting() || p.hasCollectedSince()
	pressure.Allocating, pressure.Requesting = model.Filter(all, waitsToAllocate), model.Filter(all, requestsCollection)
	pressure.Metadata = p.metadata(history)
	pressure.HeldOff = p.heldOff(ctx, pressure, all)

	// The rest takes longer to find, and only bears on what is nearly full.
	limit, _ := p.Tables.Flags.Size("MaxHeapSize")
	isTight := slices.ContainsFunc(pressure.Recent, func(c model.Collection) bool { return c.Full || c.Left > int64(limit)/2 })
	if isTight {
		pressure.Usable = p.Collector.Usable(p.Libjvm.Lookup)
	}
	if p.runs() && !pressure.Concurrent && isInDoubt(pressure, int64(limit)) {
		pressure.Watched = p.watchPauses(ctx)
	}
	if isTight || slices.ContainsFunc(pressure.Metadata, func(space model.LimitedSpace) bool { return space.Left > space.Limit/2 }) {
		reported, _ := p.variable(4, "_ZZ25report_java_out_of_memoryPKcE22out_of_memory_reported")
		pressure.RanOut = reported != 0
	}
	// A concurrent collection leaves all that was allocated meanwhile, which is nothing only if the program had given up.
	if isTight && pressure.Concurrent && (!pressure.RanOut || slices.ContainsFunc(all, mayAllocate)) {
		survivors := p.Collector.Survivors(p.Libjvm.Lookup)
		for i := range pressure.Recent {
			pressure.Recent[i].Left = min(pressure.Recent[i].Left, survivors)
		}
	}
	return pressure
}

func (p *Reader) recent(history []logged, full perfdata.Pauses) (recent []model.Collection) {
	for _, collection := range history {
		recent = append(recent, collection.Collection)
	}
	switch kind := p.Collector.Kind; {
	case kind == gc.Z && len(recent) > 0:
		return recent
	case kind == gc.Z, kind == gc.Shenandoah: // which keeps no such log
		return []model.Collection{{Left: p.leftByLast()}}
	case len(recent) == 0:
		return p.lastCounted()
	default:
		return p.withLastFull(recent, full)
	}
}

func (p *Reader) trigger() model.Trigger {
	switch cause := p.Counters.Cause(); {
	case cause == "":
		return ""
	case cause == "System.gc()", cause == "Diagnostic Command", strings.HasPrefix(cause, "JvmtiEnv"), strings.HasPrefix(cause, "Heap "):
		return model.TriggerRequest
	case strings.HasPrefix(cause, "Metadata GC"), cause == "Last ditch collection":
		return model.TriggerMetadata
	default:
		return model.TriggerAllocation
	}
}

// age returns how long the VM had run if a clock tells that, and else the most that it can be.
func (p *Reader) age() (age, latest time.Duration) {
	if age, counted := p.Counters.Age(); counted {
		return age, age
	}
	started, exact := p.Counters.Started()
	if !exact {
		started = p.Process.Started // the VM may be much younger than its process
	}
	now := p.Process.Time
	if p.runs() {
		now = time.Now()
	}
	if started.IsZero() || now.Before(started) {
		return 0, 0
	}
	// A file's date may be that of a later copy, and a stopped process may have been so for long.
	if !exact || p.Process.RecordedTime().IsZero() || p.Process.Stopped {
		return 0, now.Sub(started)
	}
	return now.Sub(started), now.Sub(started)
}

func (p *Reader) runs() bool { return p.Process.IsLive() && !p.Process.Stopped }

// hasCollectedSince reports whether a running process has begun a collection since the pause.
func (p *Reader) hasCollectedSince() bool {
	then, known := p.Collector.Collections()
	now, read := p.current(p.Collector.CountAddr(), 4)
	return known && read && now != then
}

// current reads a number as it is now, where a plain read of a running process gives what it was in the pause.
func (p *Reader) current(addr mem.Addr, size mem.Offset) (value int64, ok bool) {
	memory := p.Process.Memory.Metadata()
	if p.Process.IsLive() {
		data, _ := p.Process.ReadBulk(addr, make([]byte, size))
		memory = &mem.Memory{Source: mem.Image{addr: data}, Order: memory.Order, WordSize: memory.WordSize}
	}
	r := memory.Reader()
	value = r.Int(addr, size)
	return value, r.Err() == nil
}

// variable reads the first of the VM's variables that its symbol table names.
func (p *Reader) variable(size mem.Offset, symbols ...string) (value int64, known bool) {
	for _, symbol := range symbols {
		if addr, found := p.Libjvm.Lookup(symbol); found {
			return p.current(addr, size)
		}
	}
	return 0, false
}
