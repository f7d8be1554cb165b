package mono

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/names"
)

// hold ties a monitor to the frame that entered it, or to model.NoFrame.
type hold struct {
	monitor *monitor
	frame   int
}

// holdsOf lists the monitors that a thread owns, or has let go of to wait on, the youngest frame first.
// Mono records no frame with a lock. But a lock statement keeps its object in the frame, for its finally clause to release.
func (s *Snapshot) holdsOf(t *thread, frames []unwind.Frame, awaited *monitor) (holds []hold) {
	waiting := awaited != nil && slices.ContainsFunc(frames, func(f unwind.Frame) bool { return siteOf(&f) != nil && siteOf(&f).unit.IsNamed(monitorWait) })
	var others []*monitor
	for i := range frames {
		if frames[i].Code == nil {
			continue
		}
		for _, object := range s.toRelease(&frames[i]) {
			if m := s.monitorOf(object); m != nil && (m.owner == t.smallID || m == awaited && waiting) {
				holds = append(holds, hold{m, i})
			}
		}
		// Those that were entered in other ways show only if a frame still points to them.
		if i < maxScannedFrames {
			for _, object := range s.pointersOf(frames, i) {
				if m := s.monitorOf(object); m != nil && m.owner == t.smallID {
					others = append(others, m)
				}
			}
		}
	}
	for _, m := range others {
		if !slices.ContainsFunc(holds, func(h hold) bool { return h.monitor == m }) {
			holds = append(holds, hold{m, model.NoFrame})
		}
	}
	return holds
}

// toRelease returns the objects that the lock statements around a frame's place will release, the innermost first.
func (s *Snapshot) toRelease(frame *unwind.Frame) (objects []mem.Addr) {
	at, r := siteOf(frame), s.memory.Reader()
	if running, ok := frame.Code.(*interpreted); ok {
		locals, _ := at.lockedLocals()
		for _, slot := range locals {
			if where, err := running.locate(s.memory, variable{role: model.RoleLocal, index: slot}); err == nil {
				objects = append(objects, r.Ptr(where.addr))
			}
		}
		return objects
	}
	handlers := at.unit.FinallyAt(at.pc)
	if len(handlers) == 0 {
		return nil
	}
	_, locks := at.lockedLocals()
	// The JIT need not have kept where its locals are, but the handler's code shows it.
	base, known := frame.Regs.Get(s.process.CPU.FP)
	for i, handler := range handlers {
		if offset, ok := s.slotLoadedBy(handler); ok && known && (len(locks) != len(handlers) && slices.Contains(locks, true) || i < len(locks) && locks[i]) {
			objects = append(objects, r.Ptr(base.Add(offset)))
		}
	}
	return objects
}

// slotLoadedBy returns the offset from the frame pointer of the last word that code loads before its first call.
func (s *Snapshot) slotLoadedBy(code mem.Addr) (offset mem.Offset, found bool) {
	const longest = 32
	for range longest {
		in, err := s.process.CPU.InstructionAt(s.memory, code)
		if err != nil || in.Flow == arch.FlowCall && found {
			return offset, err == nil
		}
		for _, effect := range in.Effects() {
			if effect.Op == arch.OpLoad && effect.Base == s.process.CPU.FP {
				offset, found = effect.Offset, true
			}
		}
		code = code.Add(in.Len)
	}
	return 0, false
}

// lockedLocals says, for each finally clause around a site, whether it calls Monitor.Exit, and lists the locals that those pass.
func (at *site) lockedLocals() (locals []int, locks []bool) {
	method, _ := at.unit.Method()
	if method != nil && method.Wrapper == names.Synchronized {
		// The object's local follows that of the result, if there is one.
		return []int{0, 1}, []bool{true}
	}
	metadata := at.unit.Metadata()
	if method == nil || !method.HasSource() || metadata == nil {
		return nil, nil
	}
	body, _ := metadata.Body(method.Token)
	offset, known := at.ilOffset()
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
		class := r.Owner
		if callee.Table() == cil.TableMemberRef {
			class = func(ref cil.Token) cil.Token { return r.MemberRef(ref).Parent }
		}
		if r.TypePath(class(callee)).String() != "System.Threading.Monitor" {
			continue
		}
		if v, ok := instructions[i-1].Variable(); ok && v.Local {
			return v.Number, true
		}
		return -1, true
	}
	return -1, false
}
