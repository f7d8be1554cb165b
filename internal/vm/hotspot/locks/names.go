package locks

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
)

// The bounds on the search for one lock's name: of its holders and of its waiters, and of the calls of each whose
// bytecode or whose fields are looked at.
const namingUses, namingCode, namingCalls = 2, 2, 8

// nameLocks finds a field that refers to each lock that a thread waits to take. Every name is checked against the field's value.
func (l *reading) nameLocks() {
	var awaited []model.LockID
	waits, holds := map[model.LockID][]vm.LockUse{}, map[model.LockID][]vm.LockUse{}
	for _, use := range l.Uses {
		nameable := use.Lock.Kind == model.LockSynchronizer || use.Lock.Kind == model.LockMonitor && use.Lock.MirrorOf == ""
		if nameable && use.Relation.Acquires() && len(waits[use.Lock]) < namingUses {
			if waits[use.Lock] = append(waits[use.Lock], use); len(waits[use.Lock]) == 1 {
				awaited = append(awaited, use.Lock)
			}
		}
	}
	if len(awaited) == 0 {
		return
	}
	for _, use := range l.Uses {
		if use.Relation == model.LockHeld && use.Stack != nil && waits[use.Lock] != nil && len(holds[use.Lock]) < namingUses {
			holds[use.Lock] = append(holds[use.Lock], use)
		}
	}
	l.Fields = map[model.LockID]string{}
	for _, lock := range awaited {
		if name := l.nameOf(lock, slices.Concat(waits[lock], holds[lock])); name != "" {
			l.Fields[lock] = name
		}
	}
}

// nameOf prefers the field that the code of a use loads to one that merely is at hand.
func (l *reading) nameOf(lock model.LockID, uses []vm.LockUse) string {
	var near []call
	for _, use := range uses {
		count := 0
		for in := range l.callsOf(use.Stack, use.Frame) {
			isUse := in.frame == use.Frame && in.inlined == use.Call && !in.Method.Native && lock.Kind == model.LockMonitor
			if in.frame == use.Frame && in.inlined < use.Call || isPlumbing(in.Method) && !isUse {
				continue
			}
			if count < namingCode && in.exact {
				if name := l.nameInCode(lock, in); name != "" {
					return name
				}
			}
			if near, count = append(near, in), count+1; count == namingCalls {
				break
			}
		}
	}
	for _, in := range near {
		if name := l.nameAtHand(lock, in); name != "" {
			return name
		}
	}
	return ""
}

// nameInCode tries what a call is calling, and then its method's locks from the position backwards.
func (l *reading) nameInCode(lock model.LockID, in call) string {
	method := l.codeOf(in.Method)
	if method.flow == nil {
		return ""
	}
	origins := []*bytecode.Origin{method.flow.Operand(in.BCI, 0)}
	for _, used := range slices.Backward(method.sites) {
		if used.bci <= in.BCI {
			origins = append(origins, used.lock)
		}
	}
	for _, origin := range origins {
		r := l.Memory.Metadata().Reader()
		if found := l.load(r, in, origin); found.field != "" && addressAs(lock.Kind, found.Instance) == lock.Address && r.Err() == nil {
			return found.field
		}
	}
	return ""
}

// addressAs returns the address by which an object is known as a lock of some kind.
func addressAs(kind model.LockKind, object oop.Instance) mem.Addr {
	if kind == model.LockMonitor {
		return object.Addr
	}
	return lockOf(object)
}

// fieldsKey stands for the fields of one object, or the static ones of a class, as names for one kind of lock.
type fieldsKey struct {
	class  *meta.Class
	object mem.Addr
	kind   model.LockKind
}

// nameAtHand tries the fields of a call's this, and the static ones of its class and of those that enclose it.
func (l *reading) nameAtHand(lock model.LockID, in call) string {
	if isJDK(in.Method.Class) {
		return ""
	}
	r := l.Memory.Metadata().Reader()
	keys := []fieldsKey{{in.Method.Class, 0, lock.Kind}}
	if this := l.Objects.Instance(r, l.receiver(in)); this.Class != nil {
		keys = slices.Insert(keys, 0, fieldsKey{this.Class, this.Addr, lock.Kind})
	}
	for _, outer := range memo.Get(l.outer, in.Method.Class, func() []*meta.Class { return l.Objects.Meta.Outer(l.Memory.Metadata().Reader(), in.Method.Class) }) {
		keys = append(keys, fieldsKey{outer, 0, lock.Kind})
	}
	for _, key := range keys {
		if name := memo.Get(l.fields, key, func() map[mem.Addr]string { return l.readFields(key) })[lock.Address]; name != "" {
			return name
		}
	}
	return ""
}

// readFields names the locks that some fields refer to.
func (l *reading) readFields(key fieldsKey) map[mem.Addr]string {
	names := map[mem.Addr]string{}
	for class, field := range l.Objects.Meta.AllFields(l.Memory.Metadata().Reader(), key.class) {
		name := fieldName(class, field)
		if name == "" || isJDK(class) || field.Static != (key.object == 0) || field.Flat || bytecode.KindOf(field.Descriptor) != bytecode.Reference ||
			key.kind != model.LockMonitor && !strings.Contains(field.Descriptor, "Lock") {
			continue
		}
		r := l.Memory.Metadata().Reader()
		lock := l.fieldValue(r, class, field, key.object)
		if key.kind != model.LockMonitor {
			lock = lockOf(l.Objects.Instance(r, lock))
		}
		if r.Err() == nil && names[lock] == "" {
			names[lock] = name
		}
	}
	return names
}

func isJDK(class *meta.Class) bool { return prefix.Any(class.Name, "java.", "jdk.", "sun.") }

// fieldName spells a field without its package. One that a compiler made up, as for a captured variable, has no name.
func fieldName(class *meta.Class, field meta.Field) string {
	if field.Injected || prefix.Any(field.Name, "this$", "val$", "arg$", "$") {
		return ""
	}
	return class.Name[strings.LastIndexByte(class.Name, '.')+1:] + "." + field.Name
}
