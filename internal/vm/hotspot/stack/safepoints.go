package stack

import (
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Compilers reorder and merge the code of inlined calls, so the record next to an instruction can
// belong to a call that never ran. This file finds the records that do describe an instruction: those
// of safepoints. The ones that -XX:+DebugNonSafepoints adds only make for better guesses, since both
// compilers count an instruction to the next run if it has no origin, or if an empty one follows it.

// compiledBefore returns the code of a frame that is about to run the instruction at pc.
func (f *Frames) compiledBefore(blob *code.Blob, pc mem.Addr) *Compiled {
	// A return address is no proof of a poll, since other paths may join there.
	if site, ok := f.code.SiteAt(blob, pc); ok && f.isSafepoint(blob, pc) && !f.followsCall(pc) {
		compiled := f.compiledFrom(blob, site, pc)
		if compiled.hasPosition() {
			compiled.Site, compiled.Exact = site, true
		}
		return compiled
	}
	if site, ok := f.siteOfImplicitCheck(blob, pc); ok {
		return f.compiledFrom(blob, site, pc)
	}
	if in, err := f.cpu.InstructionAt(f.memory, pc); err == nil && in.Flow == arch.FlowCall {
		if site, ok := f.code.SiteAt(blob, pc.Add(in.Len)); ok && f.isSafepoint(blob, site.PC) {
			return f.compiledFrom(blob, site, pc)
		}
	}
	return f.compiledApproximate(blob, pc+1) // a record at pc is of the code before it
}

func (f *Frames) isSafepoint(blob *code.Blob, pc mem.Addr) bool {
	oopMap, _ := f.code.OopMapAt(blob, pc)
	return oopMap != nil
}

// isNonSafepoint is not the opposite of isSafepoint: both are false if the maps can't be read.
func (f *Frames) isNonSafepoint(blob *code.Blob, pc mem.Addr) bool {
	oopMap, err := f.code.OopMapAt(blob, pc)
	return oopMap == nil && err == nil
}

// siteOfImplicitCheck returns the record of the bytecode for which the instruction at pc checks a
// reference or divisor. It is that of the call with which the check's handler throws or deoptimizes.
func (f *Frames) siteOfImplicitCheck(blob *code.Blob, pc mem.Addr) (code.Site, bool) {
	handler, ok := f.code.ImplicitHandler(blob, pc)
	if !ok {
		return code.Site{}, false
	}
	target, returnAddress := f.firstCall(handler)
	callee, err := f.code.BlobAt(target)
	// Once a check has often failed, C2 has it jump straight to the catch block, whose calls are its own.
	if err != nil || blob.Compiled.Tier == code.TopTier && !strings.Contains(callee.Name, "UncommonTrap") {
		return code.Site{}, false
	}
	site, _ := f.code.SiteAt(blob, returnAddress)
	scopes, _ := f.code.Scopes(blob, site)
	if site.PC != returnAddress || len(scopes) == 0 {
		return code.Site{}, false
	}
	// A check that was moved out of a loop, or made of an if, borrows an instruction from further on.
	flow := f.analyze(scopes[0].Method).flow
	return site, flow != nil && flow.Checks(scopes[0].BCI)
}

// firstCall follows code up to a call, and returns zeros if it branches before one.
func (f *Frames) firstCall(pc mem.Addr) (target, returnAddress mem.Addr) {
	const furthest = 200 // instructions, which save the frame's values
	for range furthest {
		in, err := f.cpu.InstructionAt(f.memory, pc)
		switch {
		case err != nil:
			return 0, 0
		case in.Flow == arch.FlowCall:
			return in.Target, pc.Add(in.Len)
		case in.Flow == arch.FlowJump:
			pc = in.Target
		case in.Flow == arch.FlowNext, in.Flow == arch.FlowPadding:
			pc = pc.Add(in.Len)
		default:
			return 0, 0
		}
	}
	return 0, 0
}

// compiledFrom returns the code of a frame whose instruction at pc is described by a site.
func (f *Frames) compiledFrom(blob *code.Blob, site code.Site, pc mem.Addr) *Compiled {
	scopes, err := f.code.Scopes(blob, site)
	if err != nil {
		return f.compiledApproximate(blob, pc)
	}
	return f.newCompiled(blob, scopes)
}

// compiledApproximate returns the code of a frame of which only the compiled method is certain.
func (f *Frames) compiledApproximate(blob *code.Blob, pc mem.Addr) *Compiled {
	compiled := f.newCompiled(blob, nil)
	if site, ok := f.code.SiteFrom(blob, pc); ok {
		if scopes, err := f.code.Scopes(blob, site); err == nil {
			compiled.nearestLine = blob.Compiled.Method.Line(scopes[len(scopes)-1].BCI)
		}
	}
	if method := blob.Compiled.Method; method.Line(meta.NoBCI) != 0 {
		flow := f.analyze(method).flow
		compiled.oneLineLeaf = flow != nil && !flow.MakesCalls()
	}
	return compiled
}

// maxLoop bounds the instructions that are searched for a loop.
const maxLoop = 20_000

// StoppedAtPoll reports whether a frame is the stub in which compiled code waits for a safepoint to end.
func StoppedAtPoll(frame unwind.Frame) bool {
	stub, ok := frame.Code.(*Stub)
	return ok && stopsAtPoll(stub.Name)
}

// stopsAtPoll reports whether a stub is one in which compiled code stops at a poll. From JDK 27 each has its own name.
func stopsAtPoll(stub string) bool {
	return stub == "SafepointBlob" || strings.HasPrefix(stub, "polling_page_")
}

// InLoopWithoutPoll reports whether the youngest Java frame runs compiled code that can come back
// to where it is without passing a safepoint.
func (f *Frames) InLoopWithoutPoll(frames []unwind.Frame) bool {
	for _, frame := range frames {
		if IsJava(frame) {
			compiled, ok := frame.Code.(*Compiled)
			return ok && !compiled.Exact && f.loopsWithoutPoll(compiled.Blob, frame.Regs.PC)
		}
	}
	return false
}

func (f *Frames) loopsWithoutPoll(blob *code.Blob, start mem.Addr) bool {
	seen, pending := map[mem.Addr]bool{}, []mem.Addr{start}
	for len(pending) > 0 && len(seen) < maxLoop {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if pc == start && seen[pc] {
			return true
		}
		if seen[pc] || !blob.Code.Contains(pc) {
			continue
		}
		seen[pc] = true
		in, err := f.cpu.InstructionAt(f.memory, pc)
		// Polls, and the returns from calls that can stop, are the places that have an oop map.
		if stop, _ := f.code.OopMapAt(blob, pc); err != nil || stop != nil {
			continue
		}
		if in.Flow == arch.FlowJump || in.Flow == arch.FlowBranch {
			pending = append(pending, in.Target)
		}
		if in.Flow != arch.FlowJump && in.Flow != arch.FlowReturn && in.Flow != arch.FlowStop {
			pending = append(pending, pc.Add(in.Len))
		}
	}
	return false
}
