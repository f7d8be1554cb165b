package hotspot

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/stack"
)

// nativeMonitorSize covers the mutex and the condition variable in one of the VM's own monitors.
const nativeMonitorSize = 104

// classInit is a class that a thread is initialising.
type classInit struct {
	lock  model.LockID
	owner *actor
	// Other threads wait for it on a Java object or, in some releases, on a native monitor.
	object  mem.Addr
	monitor mem.Range
}

// findClassInits lists the classes that are being initialised. A subclass that waits for its
// superclass has no frame, so it takes a walk of all classes; but only while some initialiser runs.
func (l *lockReader) findClassInits() {
	running := slices.ContainsFunc(l.actors, func(a *actor) bool { return slices.ContainsFunc(a.stack.Frames, isClassInitializer) })
	thread := l.threadClass()
	if !running || thread == nil {
		return
	}
	r := l.memory.Reader()
	hierarchy, err := l.meta.Hierarchy()
	r.Fail(err)
	for addr := range hierarchy.Subclasses(r, thread.Super, true) {
		if owner := l.byThread[hierarchy.Initializer(r, addr)]; owner != nil {
			class, err := l.meta.Class(addr)
			if r.Fail(err); err == nil {
				l.addClassInit(r, class, owner, hierarchy.InitMonitor(r, addr))
			}
		}
	}
	if err := r.Err(); err != nil {
		l.lost = cmp.Or(l.lost, fmt.Errorf("the classes being initialised: %w", err))
	}
}

func isClassInitializer(frame unwind.Frame) bool {
	method := stack.MethodOf(frame)
	return method != nil && method.Name == "<clinit>"
}

func (l *lockReader) addClassInit(r *mem.Reader, class *meta.Class, owner *actor, monitor mem.Addr) {
	mirror := l.objects.Instance(r, l.objects.Mirror(r, class))
	init := classInit{lock: model.LockID{Kind: model.LockClassInit, Address: mirror.Addr, Class: class.Name}, owner: owner}
	switch {
	case monitor != 0:
		init.monitor = mem.Span(monitor, nativeMonitorSize)
	case mirror.Has("<init_lock>"):
		init.object = mirror.Ref("<init_lock>").Addr
	case mirror.Has("init_lock"):
		init.object = mirror.Ref("init_lock").Addr
	default: // only array classes need this field for itself
		init.object = mirror.Ref("componentType").Addr
	}
	l.inits = append(l.inits, init)
	frame := slices.IndexFunc(owner.stack.Frames, func(f unwind.Frame) bool { return isClassInitializer(f) && stack.MethodOf(f).Class == class })
	l.add(vm.LockUse{Lock: init.lock, Relation: model.LockHeld, Stack: owner.stack, Frame: frame})
}

// readClassInitWait notes the class whose initialisation a thread waits for, and reports whether there is one.
func (l *lockReader) readClassInitWait(r *mem.Reader, a *actor) bool {
	if len(l.inits) == 0 || a.runsOn == nil {
		return false
	}
	awaited := l.objectOf(r, r.Ptr(a.runsOn.addr.Add(l.monitor.Waiting)))
	for _, init := range l.inits {
		if init.owner != a && (awaited != 0 && awaited == init.object || l.sleepsOn(a, init.monitor)) {
			l.addWait(a, init.lock, model.LockAcquiring, nil)
			return true
		}
	}
	return false
}

// sleepsOn reports whether a thread is blocked in the VM with a register that points into a native
// monitor, as the arguments of its system call do.
func (l *lockReader) sleepsOn(a *actor, monitor mem.Range) bool {
	if a.runsOn.state != l.thread.Blocked {
		return false
	}
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := a.stack.Thread.Regs.Get(reg); known && monitor.Contains(value) {
			return true
		}
	}
	return false
}
