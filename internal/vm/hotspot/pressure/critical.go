package pressure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type criticalLayout struct {
	// A thread's count of critical regions is not exported. It follows this flag, or since that is gone the
	// handler's pc, which follows the exception's.
	MethodHandleFlag vmstructs.Field `vm:"JavaThread::_is_method_handle_return,optional"`
	ExceptionPC      mem.Offset      `vm:"JavaThread::_exception_pc"`
}

const (
	// g1PinsSince is the first release in which G1 collects around the regions that are pinned.
	g1PinsSince = 22
	// deepestRegion is above any real nesting of critical regions.
	deepestRegion = 1 << 24
	// A running process is watched for this long, or until it collects. To compress a large buffer takes a while.
	sleeperPatience, runnerPatience = time.Second, 3 * time.Second
	watchInterval                   = 10 * time.Millisecond
)

// heldOff finds a collection that waits for threads to leave their JNI critical regions. Of a running process it
// returns only one that lasts.
func (p *Reader) heldOff(ctx context.Context, pressure *model.Pressure, all []*model.Thread) *model.HeldOff {
	kind := p.Collector.Kind
	pins := kind == gc.Shenandoah || kind == gc.Epsilon || kind == gc.G1 && p.Tables.Version.Feature >= g1PinsSince
	if pins || pressure.Collecting || len(pressure.Allocating)+len(pressure.Requesting) == 0 {
		return nil
	}
	held := &model.HeldOff{
		Holders: p.inCriticalRegions(all), Region: "a JNI critical region",
		Advice: "Release what GetPrimitiveArrayCritical or GetStringCritical gave before any wait or long work, or copy with Get…ArrayRegion. G1 from JDK 22 is not held off.",
	}
	wanted, known := p.wantsCollection()
	if known && !wanted || !known && len(held.Holders) == 0 {
		return nil
	}
	// The VM has found at a safepoint that it can't collect, so it has waited since the last one. Generational ZGC
	// needs none for that, nor does any collector from JDK 25, whose counters have no clock.
	if waited, timed := p.Counters.SafepointWait(p.Tables.Version.Feature, time.Time{}); timed && known && !p.Collector.IsGenerationalZ() {
		held.Lasted = max(waited, 0)
	}
	if held.Watched = p.runs(); held.Watched && !p.watch(ctx, held) {
		return nil
	}
	return held
}

// watch waits until a collection has been held off for long, and reports whether it came to that.
func (p *Reader) watch(ctx context.Context, held *model.HeldOff) bool {
	patience := runnerPatience
	if slices.ContainsFunc(held.Holders, func(holder *model.Thread) bool { return holder.InSystemCall }) {
		patience = sleeperPatience
	}
	for start, before := time.Now(), held.Lasted; held.Lasted < patience; held.Lasted = before + time.Since(start) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(watchInterval):
		}
		if p.hasCollectedSince() {
			return false
		}
	}
	wanted, known := p.wantsCollection()
	return wanted || !known && len(p.inCriticalRegions(held.Holders)) > 0
}

// wantsCollection reports whether the VM waits for critical regions to end, if its symbols tell.
func (p *Reader) wantsCollection() (wanted, known bool) {
	if p.Collector.Kind == gc.Z { // the generational one negates its count of threads
		if count, _ := p.variable(8, "_ZN12ZJNICritical6_countE"); count != 0 {
			return count < -1, true
		}
	}
	flag, known := p.variable(1, "_ZN8GCLocker9_needs_gcE", "_ZN8GCLocker22_is_gc_request_pendingE", "_ZN9GC_locker9_needs_gcE")
	return flag != 0, known
}

// inCriticalRegions lists the threads that are in one, and not on their way in or out. Those that sleep come first.
func (p *Reader) inCriticalRegions(all []*model.Thread) []*model.Thread {
	var l criticalLayout
	if vmstructs.Bind(p.Tables, &l) != nil {
		return nil
	}
	count := l.ExceptionPC + 2*p.Process.Memory.WordSize
	if l.MethodHandleFlag.Present {
		count = l.MethodHandleFlag.Offset + 4
	}
	holders := model.Filter(all, func(thread *model.Thread) bool {
		platform := cmp.Or(thread.Carrier, thread)
		if platform.Virtual || platform.ID == 0 || thread.Carrying != nil {
			return false
		}
		depth, _ := p.current(platform.Address.Add(count), 4)
		// One that has called the VM is on its way in or out, unless it has tried to allocate.
		_, from := inVM(thread)
		return depth > 0 && depth < deepestRegion && (from == nil || waitsToAllocate(thread))
	})
	slices.SortStableFunc(holders, func(a, b *model.Thread) int { return cmp.Compare(rank(a), rank(b)) })
	return holders
}

func rank(holder *model.Thread) int {
	if holder.InSystemCall {
		return 0
	}
	return 1
}
