package locks

import (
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

// readRunningFrames notes the monitors of such frames. Their thread's other uses start at l.Uses[first].
func (l *reading) readRunningFrames(t *thread, first int) {
	for index := range t.stack.Frames {
		compiled, ok := t.stack.Frames[index].Code.(*stack.Compiled)
		if !ok || t.runsOn == nil || !compiled.LacksMonitorRecord(&t.stack.Frames[index]) {
			continue
		}
		listed := func(object mem.Addr) bool {
			return slices.ContainsFunc(l.Uses[first:], func(use vm.LockUse) bool { return use.Lock.Address == object })
		}
		locking, err := l.Code.Locking(compiled.Blob)
		if err != nil || locking.Most > 0 && l.addProvedMonitors(t, index, locking, listed) < locking.Most && !l.allMonitorsAre(t, listed) {
			l.Unlisted = append(l.Unlisted, vm.FrameRef{Stack: t.stack, Frame: index})
		}
	}
}

// addProvedMonitors notes those of a frame's objects that are locked and not yet listed, and counts them.
func (l *reading) addProvedMonitors(t *thread, index int, locking *code.Locking, listed func(mem.Addr) bool) (found int) {
	frame := &t.stack.Frames[index]
	compiled := frame.Code.(*stack.Compiled)
	slots := mem.Span(l.Frames.Activation(t.stack.Frames, index).UnextendedSP(), compiled.Blob.FrameSize)
	for _, read := range l.lockCandidates(t, index, slots, locking) {
		proved := func(r *mem.Reader) (mem.Addr, bool) {
			object := read(r)
			ok := l.Heap.Contains(object) && !listed(object) && l.provesOwner(r, t, slots, object)
			return object, ok && r.Err() == nil
		}
		if _, ok := proved(l.Memory.Search().Reader()); !ok {
			continue
		}
		r := l.Memory.Metadata().Reader()
		object, _ := proved(r)
		if lock := l.monitorID(r, object); r.Err() == nil {
			l.add(vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: t.stack, Frame: index, Call: len(compiled.Scopes) - 1})
			found++
		}
	}
	return found
}

// candidate reads what may be a reference. It is read twice if it is one, so that only such words go into a pack.
type candidate func(*mem.Reader) mem.Addr

// lockCandidates lists the thread's lock stack, the method's constants, and the frame's registers and slots.
func (l *reading) lockCandidates(t *thread, index int, slots mem.Range, locking *code.Locking) (all []candidate) {
	frame, word := &t.stack.Frames[index], l.Memory.WordSize
	roots := l.lockStack(l.Memory.Metadata().Reader(), t)
	slices.Reverse(roots) // the last taken first
	if method := stack.MethodOf(*frame); method.Static && method.Synchronized {
		roots = append(roots, l.Objects.Meta.MirrorSlot(l.Memory.Metadata().Reader(), method.Class))
	}
	var words []candidate
	for reg := range l.Process.CPU.NumRegs() {
		if value, known := frame.Regs.Get(reg); known {
			words = append(words, func(*mem.Reader) mem.Addr { return value })
		}
	}
	for slot := slots.Start; slot < slots.End; slot = slot.Add(word) {
		words = append(words, func(r *mem.Reader) mem.Addr { return r.Ptr(slot) })
	}
	home := oop.Home{Thread: t.runsOn.Addr, SP: slots.Start}
	for _, root := range slices.Concat(roots, locking.Constants) {
		all = append(all, func(r *mem.Reader) mem.Addr { return l.Objects.Root(r, root) })
	}
	for _, read := range words {
		for form := range l.Objects.Refs.Readings(0) {
			all = append(all, func(r *mem.Reader) mem.Addr { return l.Objects.Local(r, home, l.Objects.Refs.Readings(read(r))[form]) })
		}
	}
	return all
}

// provesOwner is true only if a thread holds an object's monitor, which it may have taken in the frame with
// these slots. The address need not be an object's. A header that is biased to the thread proves nothing.
func (l *reading) provesOwner(r *mem.Reader, t *thread, slots mem.Range, object mem.Addr) bool {
	switch mark := r.Ptr(object); mark & markLockMask {
	case markFastLocked:
		return slots.Contains(mark) || l.onLockStack(r, t, object)
	case markInflated:
		monitor := l.monitorOf(l.Memory.Metadata().Reader(), object, mark)
		return l.objectOf(r, monitor) == object && l.findOwner(r, monitor, object) == t
	default:
		return false
	}
}

// allMonitorsAre reports whether every monitor that a thread holds is known, and listed. That takes a VM
// that has each on the thread's lock stack or in its list of inflated ones, and a list that is quick to read.
func (l *reading) allMonitorsAre(t *thread, listed func(mem.Addr) bool) bool {
	const lightweight, longestList = 2, 1000
	r := l.Memory.Metadata().Reader()
	if mode, err := l.Tables.Flags.Number("LockingMode"); err != nil || mode != lightweight || !l.monitor.LockStack.Present || l.monitor.InUse == 0 {
		return false
	}
	if slices.ContainsFunc(l.lockStack(r, t), func(slot mem.Addr) bool { return !listed(l.Objects.Root(r, slot)) }) {
		return false
	}
	monitor := r.Ptr(l.monitor.InUse)
	for count := 0; monitor != 0 && count < longestList; count++ {
		// An anonymous owner has the object on its lock stack.
		if l.findOwner(r, monitor, 0) == t && !listed(l.objectOf(r, monitor)) {
			return false
		}
		monitor = r.Ptr(monitor.Add(l.monitor.Next))
	}
	return monitor == 0 && r.Err() == nil
}
