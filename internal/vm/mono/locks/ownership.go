package locks

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/names"
	"corewalk/internal/vm/mono/threads"
)

// A monitor names its owner by a small number, which Mono gives to a new thread once the owner has ended.
// So where no lock statement accounts for a monitor, the thread's code has to show whether it can have entered it.

// entering says whether some code leaves a monitor entered. Of two answers the greater counts.
type entering uint8

const (
	entersNone entering = iota
	mayEnter
	// codeUnread is mayEnter for code that is missing.
	codeUnread
	// leftBehind is that of a worker between tasks. One of those took the lock, or else a thread that has ended: none will release it.
	leftBehind
	enters
)

// lockCalls is the methods of a class that take its lock.
type lockCalls struct {
	class string
	takes func(method string) bool
}

var (
	entersMonitor         = lockCalls{threading + "Monitor", func(method string) bool { return strings.HasSuffix(method, "Enter") }}
	takesReaderWriterLock = lockCalls{readerWriterClass, func(method string) bool { return prefix.Any(method, "Acquire", "Upgrade", "Restore") }}
)

// enteringBy says whether the thread that has the number of a lock's owner has taken such a lock.
func (rd *reading) enteringBy(t *threads.Thread, frames []unwind.Frame, calls lockCalls) entering {
	// The first thread has had its number from the start, and so has the finalizer.
	if t.TID == rd.Process.OwnPID || threads.IsFinalizer(&t.Thread) {
		return enters
	}
	if rd.isBetweenTasks(t, frames) {
		return leftBehind
	}
	found, ownCode := entersNone, false
	for i := range frames {
		at := callstack.SiteOf(&frames[i])
		if at == nil {
			continue
		}
		method, err := at.Unit.Method()
		class, _ := callstack.MethodOf(&frames[i])
		switch {
		case err != nil:
			found = max(found, codeUnread)
		case method == nil || method.Wrapper == names.DynamicMethod:
			found = max(found, onlyIf(method != nil, mayEnter))
		case !method.HasSource():
		case calls.class == entersMonitor.class && strings.HasPrefix(class, "System.Collections.Concurrent.ConcurrentDictionary`"):
			return enters // it takes its locks one by one and with no lock statement, as when it grows
		case csharp.IsFrameworkClass(class):
			// Under the program's code, all but the start of a thread may have run other code of it before.
			found = max(found, onlyIf(ownCode && class != threading+"ThreadHelper" && class != threading+"ExecutionContext", mayEnter))
		default:
			ownCode = true
			found = max(found, enteringUpTo(at, method.Token, calls))
		}
	}
	if found == codeUnread && rd.Process.Kind == model.TargetPack { // those of the first release hold no such code
		return enters
	}
	return max(found, onlyIf(!ownCode, mayEnter))
}

// isBetweenTasks reports whether a thread of the pool sleeps with no managed call on its stack.
func (rd *reading) isBetweenTasks(t *threads.Thread, frames []unwind.Frame) bool {
	stack := rd.stackOf[t]
	return t.Pooled && stack != nil && stack.Err == nil && len(frames) > 0 && !slices.ContainsFunc(frames, callstack.IsManaged) &&
		rd.Process.CPU.InSystemCall(rd.Memory, frames[0].Regs.PC)
}

// onlyIf returns e if it applies, and entersNone otherwise.
func onlyIf(applies bool, e entering) entering {
	if applies {
		return e
	}
	return entersNone
}

// mayBeReleasing reports whether a frame points to the object, and may be on its way to release it: the
// thread is running, or the frame has a finally clause that is not known to release another.
func (rd *reading) mayBeReleasing(t *threads.Thread, frames []unwind.Frame, m *monitor) bool {
	_, asleep := rd.waitOf(frames)
	settled := asleep && (t.Waiting || t.SuspendState(rd.Memory) == threads.Blocking)
	for i := range frames[:min(len(frames), engine.MaxScannedFrames)] {
		at := callstack.SiteOf(&frames[i])
		if at == nil || !slices.Contains(callstack.ObjectWords(rd.Engine, frames, i), m.object) {
			continue
		}
		_, clauses := lockedLocals(at)
		if !settled || max(len(at.Unit.FinallyAt(at.PC)), len(clauses)) > len(rd.toRelease(&frames[i])) {
			return true
		}
	}
	return false
}

// enteringUpTo says whether what a frame's method has run leaves a monitor entered. What follows its place can have run only in a loop.
func enteringUpTo(at *callstack.Site, method cil.Token, calls lockCalls) entering {
	metadata := at.Unit.Metadata()
	if metadata == nil {
		return codeUnread
	}
	offset, known := at.Unit.ILOffset(at.PC)
	search := enterSearch{metadata: metadata, calls: calls, seen: map[cil.Token]bool{method: true}}
	return search.inMethod(method, func(in cil.Instruction) bool { return !known || in.Offset <= offset })
}

// enterSearch follows the calls within one assembly.
type enterSearch struct {
	metadata *cil.Image
	calls    lockCalls
	seen     map[cil.Token]bool
}

func (search *enterSearch) inMethod(method cil.Token, hasRun func(cil.Instruction) bool) (found entering) {
	body, err := search.metadata.Body(method)
	instructions, decodeErr := cil.DecodeAll(nil, body.Code)
	if err != nil || decodeErr != nil {
		return codeUnread
	}
	for _, in := range instructions {
		if !in.Op.Calls() && in.Op.String() != "ldftn" && in.Op.String() != "ldvirtftn" {
			continue
		}
		callee := search.inCall(body, in)
		if callee == enters && !hasRun(in) {
			callee = mayEnter
		}
		found = max(found, callee)
	}
	return found
}

func (search *enterSearch) inCall(body cil.Body, in cil.Instruction) entering {
	const mostMethods = 500
	r, callee := search.metadata.Reader(), in.Token()
	if callee.Table() == cil.TableMethodSpec {
		callee = r.MethodSpec(callee).Method
	}
	switch {
	case callee.Table() == cil.TableMemberRef:
		return search.inOtherAssembly(body, in, callee)
	case callee.Table() != cil.TableMethodDef || len(search.seen) > mostMethods:
		return mayEnter
	}
	def := r.MethodDef(callee)
	overridable := onlyIf(def.Flags&cil.MethodVirtual != 0 && in.Op != cil.OpCall, mayEnter)
	switch {
	case r.Err() != nil || def.Name == "": // what a pack leaves out of an assembly reads as zeros
		return codeUnread
	case !def.HasIL() || search.seen[callee]:
		return overridable
	}
	search.seen[callee] = true
	found := search.inMethod(callee, func(cil.Instruction) bool { return true })
	if !in.Op.Calls() { // a delegate can be run by any thread
		found = min(found, mayEnter)
	}
	return max(found, overridable)
}

func (search *enterSearch) inOtherAssembly(body cil.Body, in cil.Instruction, callee cil.Token) entering {
	r := search.metadata.Reader()
	ref := r.MemberRef(callee)
	if ref.Name == "" {
		return codeUnread
	}
	if ref.Parent.Table() != cil.TableTypeRef {
		return mayEnter
	}
	switch class := r.TypePath(ref.Parent).String(); {
	case r.Err() != nil || r.Name(ref.Parent) == "":
		return codeUnread
	case class == search.calls.class && search.calls.takes(ref.Name):
		return onlyIf(class != entersMonitor.class || !search.isLockStatement(body, in), enters)
	case class == readerWriterClass: // it is sealed
		return entersNone
	default:
		// The class library leaves no monitor entered, but a virtual call may lead back to the program.
		return onlyIf(!csharp.IsFrameworkClass(class) || in.Op != cil.OpCall && in.Op != cil.OpNewobj, mayEnter)
	}
}

// isLockStatement reports whether a finally clause releases what a call enters. Older compilers put the call just before the clause.
func (search *enterSearch) isLockStatement(body cil.Body, enter cil.Instruction) bool {
	return slices.ContainsFunc(body.Clauses, func(clause cil.Clause) bool {
		if clause.Kind != cil.ClauseFinally || !clause.Try.Contains(enter.Offset) && !clause.Try.Contains(enter.Next) && !clause.Try.Contains(enter.Next+1) {
			return false
		}
		_, exits := releasedBy(search.metadata, body, clause.Handler)
		return exits
	})
}
