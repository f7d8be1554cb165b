package hotspot

import (
	"iter"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
)

// A compiled frame between safepoints has no record of its monitors. But it must unlock them later, so
// it still refers to their objects, and each object's header tells whether the thread holds it.

// readRunningFrames notes the monitors of such frames. Their thread's other uses start at l.uses[first].
func (l *lockReader) readRunningFrames(a *actor, first int) {
	for index := range a.stack.Frames {
		compiled, ok := a.stack.Frames[index].Code.(*stack.Compiled)
		if !ok || a.runsOn == nil || !compiled.LacksMonitorRecord(&a.stack.Frames[index]) {
			continue
		}
		locking, err := l.code.Locking(compiled.Blob)
		if err != nil {
			compiled.MonitorsUnknown = true
			continue
		}
		if locking.Most == 0 {
			continue
		}
		listed := func(object mem.Addr) bool {
			return slices.ContainsFunc(l.uses[first:], func(use vm.LockUse) bool { return use.Lock.Address == object })
		}
		found := l.addProvedMonitors(a, index, locking, listed)
		compiled.MonitorsUnknown = found < locking.Most && !l.allMonitorsAre(a, listed)
	}
}

// addProvedMonitors notes those of a frame's objects that are locked and not yet listed, and counts them.
func (l *lockReader) addProvedMonitors(a *actor, index int, locking *code.Locking, listed func(mem.Addr) bool) (found int) {
	if l.collectorErr != nil {
		return 0
	}
	frame := &a.stack.Frames[index]
	compiled := frame.Code.(*stack.Compiled)
	slots := mem.Span(l.frames.Activation(a.stack.Frames, index).UnextendedSP(), compiled.Blob.FrameSize)
	for read := range l.lockCandidates(a, index, slots, locking) {
		proved := func(r *mem.Reader) (mem.Addr, bool) {
			object := read(r)
			ok := l.collector.Reserved().Contains(object) && !listed(object) && l.provesOwner(r, a, slots, object)
			return object, ok && r.Err() == nil
		}
		if _, ok := proved(l.memory.Search().Reader()); !ok {
			continue
		}
		r := l.memory.Reader()
		object, _ := proved(r)
		if lock := l.monitorID(r, object); r.Err() == nil {
			l.add(vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: a.stack, Frame: index, Call: len(compiled.Scopes) - 1})
			found++
		}
	}
	return found
}

// candidate reads what may be a reference. It is read twice if it is one, so that only such words go into a pack.
type candidate func(*mem.Reader) mem.Addr

// lockCandidates yields the thread's lock stack, the method's constants, and the frame's registers and slots.
func (l *lockReader) lockCandidates(a *actor, index int, slots mem.Range, locking *code.Locking) iter.Seq[candidate] {
	frame, word := &a.stack.Frames[index], l.memory.WordSize
	roots := l.lockStack(l.memory.Reader(), a)
	slices.Reverse(roots) // the last taken first
	if method := stack.MethodOf(*frame); method.Static && method.Synchronized {
		roots = append(roots, l.meta.MirrorSlot(l.memory.Reader(), method.Class))
	}
	var words []candidate
	for reg := range l.process.CPU.NumRegs() {
		if value, known := frame.Regs.Get(reg); known {
			words = append(words, func(*mem.Reader) mem.Addr { return value })
		}
	}
	for slot := slots.Start; slot < slots.End; slot = slot.Add(word) {
		words = append(words, func(r *mem.Reader) mem.Addr { return r.Ptr(slot) })
	}
	home := oop.Home{Thread: a.runsOn.addr, SP: slots.Start}
	return func(yield func(candidate) bool) {
		for _, root := range slices.Concat(roots, locking.Constants) {
			if !yield(func(r *mem.Reader) mem.Addr { return l.objects.Root(r, root) }) {
				return
			}
		}
		for _, read := range words {
			forms := []candidate{read}
			if refs := l.objects.Refs; refs.On {
				forms = append(forms,
					func(r *mem.Reader) mem.Addr { return refs.Expand(uint32(read(r))) },
					func(r *mem.Reader) mem.Addr { return refs.Expand(uint32(read(r) >> 32)) })
			}
			for _, stored := range forms {
				if !yield(func(r *mem.Reader) mem.Addr { return l.objects.Local(r, home, stored(r)) }) {
					return
				}
			}
		}
	}
}

// provesOwner is true only if a thread holds an object's monitor, which it may have taken in the frame with
// these slots. The address need not be an object's. A header that is biased to the thread proves nothing.
func (l *lockReader) provesOwner(r *mem.Reader, a *actor, slots mem.Range, object mem.Addr) bool {
	switch mark := r.Ptr(object); mark & markLockMask {
	case markFastLocked:
		return slots.Contains(mark) || l.onLockStack(r, a, object)
	case markInflated:
		monitor := l.monitorOf(l.memory.Reader(), object, mark)
		return l.objectOf(r, monitor) == object && l.findOwner(r, monitor, object) == a
	default:
		return false
	}
}

// allMonitorsAre reports whether every monitor that a thread holds is known, and listed. That takes a VM
// that has each on the thread's lock stack or in its list of inflated ones, and a list that is quick to read.
func (l *lockReader) allMonitorsAre(a *actor, listed func(mem.Addr) bool) bool {
	const lightweight, longestList = 2, 1000
	r := l.memory.Reader()
	if mode, err := l.tables.Flags.Number("LockingMode"); err != nil || mode != lightweight || !l.monitor.LockStack.Present || l.monitor.InUse == 0 {
		return false
	}
	if slices.ContainsFunc(l.lockStack(r, a), func(slot mem.Addr) bool { return !listed(l.objects.Root(r, slot)) }) {
		return false
	}
	monitor := r.Ptr(l.monitor.InUse)
	for count := 0; monitor != 0 && count < longestList; count++ {
		// An anonymous owner has the object on its lock stack.
		if l.findOwner(r, monitor, 0) == a && !listed(l.objectOf(r, monitor)) {
			return false
		}
		monitor = l.monitor.Next.Ptr(r, monitor)
	}
	return monitor == 0 && r.Err() == nil
}
