package locks

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/names"
	"corewalk/internal/vm/mono/threads"
)

// heldMonitor ties a monitor to the frame that entered it, or to model.NoFrame.
type heldMonitor struct {
	monitor *monitor
	frame   int
}

// heldBy lists the monitors that a thread owns, or has let go of to wait on, the youngest frame first.
// Mono records no frame with a lock. But a lock statement keeps its object in the frame, for its finally clause to release.
func (rd *reading) heldBy(t *threads.Thread, frames []unwind.Frame, awaited *monitor) (held []heldMonitor) {
	waiting := awaited != nil && callstack.AnyRuns(frames, threading+"Monitor", monitorWait)
	var others []*monitor
	for i := range frames {
		if frames[i].Code == nil {
			continue
		}
		for _, object := range rd.toRelease(&frames[i]) {
			if m := rd.monitorOf(object); m != nil && (m.owner == t.SmallID || m == awaited && waiting) {
				held = append(held, heldMonitor{m, i})
			}
		}
		// Those that were entered in other ways show only if a frame still points to them.
		if i < engine.MaxScannedFrames {
			for _, object := range callstack.ObjectWords(rd.Engine, frames, i) {
				if m := rd.monitorOf(object); m != nil && m.owner == t.SmallID {
					others = append(others, m)
				}
			}
		}
	}
	for _, m := range others {
		if !slices.ContainsFunc(held, func(h heldMonitor) bool { return h.monitor == m }) {
			held = append(held, heldMonitor{m, model.NoFrame})
		}
	}
	return held
}

// toRelease returns the objects that the lock statements around a frame's place will release, the innermost first.
func (rd *reading) toRelease(frame *unwind.Frame) (objects []mem.Addr) {
	at, r := callstack.SiteOf(frame), rd.Memory.Reader()
	if running, ok := frame.Code.(*callstack.Interpreted); ok {
		locals, _ := lockedLocals(at)
		for _, slot := range locals {
			if where, err := running.Local(rd.Memory, slot); err == nil {
				objects = append(objects, r.Ptr(where.Addr))
			}
		}
		return objects
	}
	handlers := at.Unit.FinallyAt(at.PC)
	if len(handlers) == 0 {
		return nil
	}
	_, locks := lockedLocals(at)
	// The JIT need not have kept where its locals are, but the handler's code shows it.
	base, known := frame.Regs.Get(rd.Process.CPU.FP)
	for i, handler := range handlers {
		// Where the clauses of the IL and of the code don't pair up, any of them may be a lock statement.
		isLock := i < len(locks) && locks[i] || len(locks) != len(handlers) && slices.Contains(locks, true)
		if offset, ok := rd.slotLoadedBy(handler); ok && known && isLock {
			objects = append(objects, r.Ptr(base.Add(offset)))
		}
	}
	return objects
}

// slotLoadedBy returns the offset from the frame pointer of the last word that code loads before its first call.
func (rd *reading) slotLoadedBy(code mem.Addr) (offset mem.Offset, found bool) {
	const longest = 32
	for range longest {
		in, err := rd.Process.CPU.InstructionAt(rd.Memory, code)
		if err != nil || in.Flow == arch.FlowCall && found {
			return offset, err == nil
		}
		for _, effect := range in.Effects() {
			if effect.Op == arch.OpLoad && effect.Base == rd.Process.CPU.FP {
				offset, found = effect.Offset, true
			}
		}
		code = code.Add(in.Len)
	}
	return 0, false
}

// lockedLocals says, for each finally clause around a site, whether it calls Monitor.Exit, and lists the locals that those pass.
func lockedLocals(at *callstack.Site) (locals []int, locks []bool) {
	method, _ := at.Unit.Method()
	if method != nil && method.Wrapper == names.Synchronized {
		// The object's local follows that of the result, if there is one.
		return []int{0, 1}, []bool{true}
	}
	body, metadata := at.Unit.Body()
	offset, known := at.Unit.ILOffset(at.PC)
	for _, clause := range body.Clauses {
		if clause.Kind != cil.ClauseFinally || known && !clause.Try.Contains(offset) {
			continue
		}
		local, exits := releasedBy(metadata, body, clause.Handler)
		if locks = append(locks, exits); exits && local >= 0 && !slices.Contains(locals, local) {
			locals = append(locals, local)
		}
	}
	return locals, locks
}

// releasedBy reports whether a handler calls Monitor.Exit, and which local it loads just before, or -1.
func releasedBy(metadata *cil.Image, body cil.Body, handler cil.Range) (local int, exits bool) {
	r := metadata.Reader()
	instructions, _ := cil.DecodeAll(nil, body.Code)
	for i, in := range instructions {
		callee := in.Token()
		if i == 0 || !handler.Contains(in.Offset) || in.Op.String() != "call" || r.Name(callee) != "Exit" {
			continue
		}
		if classOfMember(r, callee) != threading+"Monitor" {
			continue
		}
		if v, ok := instructions[i-1].Variable(); ok && v.Local {
			return v.Number, true
		}
		return -1, true
	}
	return -1, false
}

// classOfMember returns the name of the class that has a method, unless either is generic.
func classOfMember(r *cil.Reader, member cil.Token) string {
	switch member.Table() {
	case cil.TableMemberRef:
		return r.TypePath(r.MemberRef(member).Parent).String()
	case cil.TableMethodDef:
		return r.TypePath(r.Owner(member)).String()
	default:
		return ""
	}
}
