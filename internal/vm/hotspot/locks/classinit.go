package locks

import (
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// nativeMonitorSize covers the mutex and the condition variable in one of the VM's own monitors.
const nativeMonitorSize = 104

// classInit is a class that a thread is initialising.
type classInit struct {
	lock  model.LockID
	owner *thread
	// Other threads wait for it on a Java object or, in some releases, on a native monitor.
	object  mem.Addr
	monitor mem.Range
}

// findClassInits lists the classes that are being initialised. A subclass that waits for its
// superclass has no frame, so it takes a walk of all classes; but only while some initialiser runs.
func (l *reading) findClassInits() {
	running := slices.ContainsFunc(l.all, func(t *thread) bool { return slices.ContainsFunc(t.stack.Frames, isClassInitializer) })
	threadClass := l.Threads.Class()
	if !running || threadClass == nil {
		return
	}
	r := l.Memory.Metadata().Reader()
	hierarchy := l.Objects.Meta.Hierarchy(r)
	for addr := range hierarchy.Subclasses(r, threadClass.Super, true) {
		if owner := l.byThread[hierarchy.Initializer(r, addr)]; owner != nil {
			class, err := l.Objects.Meta.Class(addr)
			r.Fail(err)
			if err == nil {
				l.addClassInit(r, class, owner, hierarchy.InitMonitor(r, addr))
			}
		}
	}
	if err := r.Err(); err != nil {
		l.fail(fmt.Errorf("the classes being initialised: %w", err))
	}
}

func isClassInitializer(frame unwind.Frame) bool {
	method := stack.MethodOf(frame)
	return method != nil && method.Name == "<clinit>"
}

func (l *reading) addClassInit(r *mem.Reader, class *meta.Class, owner *thread, monitor mem.Addr) {
	mirror := l.Objects.Instance(r, l.Objects.Mirror(r, class))
	init := classInit{lock: model.LockID{Kind: model.LockClassInit, Address: mirror.Addr, Class: class.Name}, owner: owner}
	if monitor != 0 {
		init.monitor = mem.Span(monitor, nativeMonitorSize)
	} else {
		init.object = mirror.Ref("<init_lock>", "init_lock", "componentType").Addr // only array classes need the last for itself
	}
	l.inits = append(l.inits, init)
	frame := slices.IndexFunc(owner.stack.Frames, func(f unwind.Frame) bool { return isClassInitializer(f) && stack.MethodOf(f).Class == class })
	l.add(vm.LockUse{Lock: init.lock, Relation: model.LockHeld, Stack: owner.stack, Frame: frame})
}

// readClassInitWait notes the class whose initialisation a thread waits for, and reports whether there is one.
func (l *reading) readClassInitWait(r *mem.Reader, t *thread) bool {
	if len(l.inits) == 0 || t.runsOn == nil {
		return false
	}
	awaited := l.objectOf(r, r.Ptr(t.runsOn.Addr.Add(l.monitor.Waiting)))
	for _, init := range l.inits {
		if init.owner != t && (awaited != 0 && awaited == init.object || l.sleepsOn(t, init.monitor)) {
			l.addWait(t, init.lock, model.LockAcquiring, nil)
			return true
		}
	}
	return false
}

// sleepsOn reports whether a thread is blocked in the VM with a register that points into a native
// monitor, as the arguments of its system call do.
func (l *reading) sleepsOn(t *thread, monitor mem.Range) bool {
	if t.runsOn.State != threads.Blocked {
		return false
	}
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := t.stack.Thread.Regs.Get(reg); known && monitor.Contains(value) {
			return true
		}
	}
	return false
}
