package stack

import (
	"cmp"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
)

// Monitor is an object that a call has locked. The newest of a thread's may be one that it still waits for.
type Monitor struct {
	// Object is zero if escape analysis removed it; Removed then describes it.
	Object  mem.Addr
	Removed *code.Object
	// Lock is the address of the frame's BasicLock. It is zero for a compiled native method.
	Lock mem.Addr
	// Eliminated says that the compiler left the locking out, so that the object bears no trace of it.
	Eliminated bool
}

// MayHoldMonitors is false for a frame that plainly holds none. It is far cheaper than reading them.
func MayHoldMonitors(frame *unwind.Frame) bool {
	switch running := frame.Code.(type) {
	case *Interpreted:
		return true
	case *Compiled:
		return running.Blob.Compiled.Method.Synchronized || hasMonitors(running.Scopes)
	default:
		return false
	}
}

// LacksMonitorRecord reports whether a frame with this code can hold monitors that Activation.Monitors can't tell.
func (c *Compiled) LacksMonitorRecord(frame *unwind.Frame) bool {
	return !c.Exact && !c.outsideBody && (frame.Interrupted || !c.Blob.Compiled.Method.Native)
}

// Monitors returns the monitors of each of the frame's calls: the innermost call first, and in each
// the oldest monitor first. It is empty for a frame that runs no Java method. A compiled frame that
// is running fails with ErrBetweenSites.
func (a *Activation) Monitors() ([][]Monitor, error) {
	switch running := a.frame.Code.(type) {
	case *Interpreted:
		monitors, err := a.interpretedMonitors()
		return [][]Monitor{monitors}, err
	case *Compiled:
		if running.Blob.Compiled.Method.Native {
			monitors, err := a.nativeMonitors(running)
			return [][]Monitor{monitors}, err
		}
		return a.compiledMonitors(running)
	default:
		return nil, nil
	}
}

func (a *Activation) interpretedMonitors() ([]Monitor, error) {
	areas, err := a.Areas()
	if err != nil {
		return nil, err
	}
	var monitors []Monitor
	r := a.memory.Reader()
	for end := areas.Monitors.End; end > areas.Monitors.Start; end = end.Add(-a.monitorSize()) {
		if object := a.reference(r, end.Add(-a.memory.WordSize)); object != 0 { // null in a free entry
			monitors = append(monitors, Monitor{Object: object, Lock: end.Add(-a.monitorSize())})
		}
	}
	return monitors, r.Err()
}

func (a *Activation) nativeMonitors(compiled *Compiled) ([]Monitor, error) {
	method, r := compiled.Blob.Compiled.Method, a.memory.Reader()
	if !method.Synchronized {
		return nil, nil
	}
	handles, err := a.nativeHandles(compiled)
	switch {
	case err != nil:
		return nil, err
	case method.Static:
		return []Monitor{{Object: a.objects.Mirror(r, method.Class)}}, r.Err()
	case len(handles) == 0:
		return nil, errWrongType
	default:
		return []Monitor{{Object: a.reference(r, handles[0])}}, r.Err()
	}
}

func (a *Activation) compiledMonitors(compiled *Compiled) ([][]Monitor, error) {
	if compiled.Exact && !hasMonitors(compiled.Scopes) { // as most have none, it spares decoding their locals
		return make([][]Monitor, len(compiled.Scopes)), nil
	}
	states, err := a.recordsOf(compiled)
	if err != nil {
		return nil, err
	}
	monitors := make([][]Monitor, len(states))
	for i, state := range states {
		for _, record := range state.Monitors {
			owner := a.recorded(record.Owner)
			err = cmp.Or(err, owner.Err)
			monitors[i] = append(monitors[i], Monitor{
				Object: owner.Object, Removed: owner.Removed, Lock: a.slotOf(record.Lock), Eliminated: record.Eliminated,
			})
		}
	}
	return monitors, err
}

func hasMonitors(scopes []code.Scope) bool {
	return slices.ContainsFunc(scopes, func(scope code.Scope) bool { return scope.Monitors != 0 })
}
