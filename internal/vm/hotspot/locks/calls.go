package locks

import (
	"cmp"
	"iter"
	"maps"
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
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/threads"
)

// call is one Java call of a thread.
type call struct {
	meta.Position
	// frame and inlined place it as in a vm.LockUse.
	frame, inlined int
	// exact is false in compiled code that runs between its records, whose position is a guess.
	exact bool
	stack *vm.Stack
}

// callsOf yields the calls of a stack's frames from the given one on.
func (l *reading) callsOf(walked *vm.Stack, from int) iter.Seq[call] {
	return func(yield func(call) bool) {
		var positions []meta.Position
		for frame := max(from, 0); frame < len(walked.Frames); frame++ {
			compiled, isCompiled := walked.Frames[frame].Code.(*stack.Compiled)
			positions = stack.AppendPositions(positions[:0], walked.Frames[frame].Code)
			for inlined, at := range positions {
				at.BCI = max(at.BCI, 0)
				if !yield(call{at, frame, inlined, !isCompiled || compiled.Exact, walked}) {
					return
				}
			}
		}
	}
}

// local returns a slot's value if it is of that kind, and can be read.
func (l *reading) local(in call, slot int, kind bytecode.Kind) (stack.Value, bool) {
	calls := memo.Get(l.calls, vm.FrameRef{Stack: in.stack, Frame: in.frame}, func() []stack.Call { return l.Frames.Activation(in.stack.Frames, in.frame).Calls() })
	if locals := calls[min(in.inlined, len(calls)-1)].Locals; slot < len(locals) && locals[slot].Err == nil && locals[slot].Kind == kind {
		return locals[slot], true
	}
	return stack.Value{}, false
}

// receiver returns the address of a call's this, or zero.
func (l *reading) receiver(in call) mem.Addr {
	if in.Method.Static || in.Method.Native {
		return 0
	}
	this, _ := l.local(in, 0, bytecode.Reference)
	return this.Object
}

// isPlumbing reports whether a method is part of waiting, or of the language, and so takes none of the program's locks.
func isPlumbing(method *meta.Method) bool {
	return method.Native || prefix.Any(method.Class.Name, locksPackage, "java.lang.", "jdk.internal.", "sun.misc.")
}

// loaded is an object that a call's code refers to. Its field is the last that leads to it, or to a lock of which it is a view.
type loaded struct {
	oop.Instance
	field string
}

// load evaluates an origin in a call. The result is null if that can't be done.
func (l *reading) load(r *mem.Reader, in call, origin *bytecode.Origin) loaded {
	if origin == nil || r.Err() != nil {
		return loaded{}
	}
	of := l.load(r, in, origin.Of)
	switch origin.Source {
	case bytecode.FromLocal:
		if !slices.Equal(l.Frames.Flow(in.Method).Stores(in.BCI, origin.Index), origin.Stores) {
			return of
		}
		if value, ok := l.local(in, origin.Index, bytecode.Reference); ok {
			if object := l.Objects.Instance(r, value.Object); lockOf(object) != lockOf(of.Instance) {
				return loaded{Instance: object}
			}
		}
		return of
	case bytecode.FromStatic, bytecode.FromField:
		return l.loadField(r, in.Method, origin, of.Instance)
	default:
		if l.isView(in.Method, origin) {
			return of
		}
		return l.loadResult(r, in.Method, origin, of.Instance)
	}
}

func (l *reading) loadField(r *mem.Reader, method *meta.Method, origin *bytecode.Origin, object oop.Instance) loaded {
	member := l.Objects.Meta.Member(r, method, meta.FieldOperand, origin.Index)
	static := origin.Source == bytecode.FromStatic
	if member.Class == nil || !static && !object.Is(member.Class.Name) || bytecode.KindOf(member.Descriptor) != bytecode.Reference {
		return loaded{}
	}
	for class, field := range l.Objects.Meta.AllFields(r, member.Class) {
		if field.Name == member.Name && field.Descriptor == member.Descriptor && field.Static == static && !field.Flat {
			return loaded{l.Objects.Instance(r, l.fieldValue(r, class, field, object.Addr)), fieldName(class, field)}
		}
	}
	return loaded{}
}

// fieldValue reads a reference from a field that a class declares. A static one needs no object.
func (l *reading) fieldValue(r *mem.Reader, class *meta.Class, field meta.Field, object mem.Addr) mem.Addr {
	if field.Static {
		object = l.Objects.Mirror(r, class)
	}
	return l.Objects.Ref(r, object.Add(field.Offset))
}

// loadResult evaluates the call of a getter, such as those by which an inner class reaches a private field up to Java 10.
func (l *reading) loadResult(r *mem.Reader, method *meta.Method, origin *bytecode.Origin, argument oop.Instance) loaded {
	member := l.Objects.Meta.Member(r, method, meta.MethodOperand, origin.Index)
	if origin.Source == bytecode.FromCall {
		member.Class = argument.Class
	}
	if member.Class == nil || member.Class.Shape.IsArray() {
		return loaded{}
	}
	getter := l.methodOf(member)
	if getter == nil || l.Frames.Flow(getter) == nil {
		return loaded{}
	}
	switch field := l.Frames.Flow(getter).Returned(); {
	case field == nil:
	case field.Source == bytecode.FromStatic, field.Source == bytecode.FromField && field.Of != nil && field.Of.Source == bytecode.FromLocal:
		return l.loadField(r, getter, field, argument)
	}
	return loaded{}
}

// lockOf returns the object on which the waiters for a lock or one of its views park. For any other it returns the object itself.
func lockOf(object oop.Instance) mem.Addr {
	for _, class := range [...]string{locksPackage + "ReentrantLock", readWriteClass, readWriteClass + "$ReadLock", readWriteClass + "$WriteLock"} {
		if object.Is(class) {
			return object.As(class).Ref("sync").Addr
		}
	}
	if object.Class != nil && strings.HasPrefix(object.Class.Name, stampedClass+"$") && object.Has("this$0") {
		return object.Ref("this$0").Addr
	}
	return object.Addr
}

// lockAt returns the lock that a site of a call uses, or zero if that is not known.
func (l *reading) lockAt(in call, used *site) mem.Addr {
	r := l.Memory.Metadata().Reader()
	if lock := lockOf(l.load(r, in, used.lock).Instance); r.Err() == nil {
		return lock
	}
	return 0
}

// holdOf returns a thread's hold of a lock, on the call that took it if the bytecode tells.
func (l *reading) holdOf(t *thread, lock model.LockID, shared bool) vm.LockUse {
	const mostCalls = 64
	hold := vm.LockUse{Lock: lock, Relation: model.LockHeld, Stack: t.stack, Frame: model.NoFrame, LockAccess: model.LockAccess{Shared: shared}}
	count := 0
	for in := range l.callsOf(t.stack, t.top) {
		if isPlumbing(in.Method) || !in.exact {
			continue
		}
		if slices.ContainsFunc(l.codeOf(in.Method).claimsAt(in.BCI), func(c claim) bool { return l.lockAt(in, c.site) == lock.Address }) {
			hold.Frame, hold.Call = in.frame, in.inlined
			break
		}
		if count++; count == mostCalls {
			break
		}
	}
	return hold
}

// runs reports whether a thread is in no wait that Java code knows of.
func (t *thread) runs() bool {
	return t.status&(threads.StatusUntimed|threads.StatusTimed|threads.StatusBlocked) == 0 && (t.top != model.NoFrame || t.stack.Err != nil)
}

// mayRun reports whether a thread runs, and may be in a wanted method. Compiled code between its records may be in any that it inlines.
func (l *reading) mayRun(t *thread, wanted func(*meta.Method) bool) bool {
	if !t.runs() {
		return false
	}
	for in := range l.callsOf(t.stack, t.top) {
		if in.exact && isPlumbing(in.Method) && wanted(in.Method) || !in.exact && slices.ContainsFunc(l.inlinedAt(in), wanted) {
			return true
		}
	}
	return t.stack.Err != nil && t.runsOn != nil && t.runsOn.State == threads.InJava
}

// inlinedAt lists the methods of which the compiled code of a call has records.
func (l *reading) inlinedAt(in call) []*meta.Method {
	compiled, ok := in.stack.Frames[in.frame].Code.(*stack.Compiled)
	if !ok || in.Method.Native {
		return nil
	}
	return memo.Get(l.inlined, compiled.Blob, func() []*meta.Method {
		methods := map[*meta.Method]bool{compiled.Blob.Compiled.Method: true}
		for site := range l.Code.Sites(compiled.Blob) {
			scopes, _ := l.Code.Scopes(compiled.Blob, site)
			for _, scope := range scopes {
				methods[scope.Method] = true
			}
		}
		return slices.SortedFunc(maps.Keys(methods), func(a, b *meta.Method) int { return cmp.Compare(a.Addr, b.Addr) })
	})
}
