package stack

import (
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Compiled is a frame of compiled Java code, or of a native method's wrapper. Frames at the same
// site share one.
type Compiled struct {
	Blob *code.Blob
	// Site is set if Exact is.
	Site code.Site
	// Scopes lists the calls that are certain, the innermost first. Where no record describes the
	// frame's instruction, that is the compiled method alone, at meta.NoBCI.
	Scopes []code.Scope
	// Exact says that the frame stands at the safepoint Site, so that its records of values hold.
	Exact       bool
	Deoptimized bool

	frames   *Frames
	compiler string
	homes    []classHome // one for each scope
	// outsideBody says that the frame is being built or taken down.
	outsideBody bool
	// For a frame with no position: the compiled method's line in the next record, and whether the
	// method has one line and no calls, which makes its line certain.
	nearestLine int
	oneLineLeaf bool
}

// hasPosition reports whether the frame's bytecode index and inlined calls are known.
func (c *Compiled) hasPosition() bool { return c.Scopes[0].BCI != meta.NoBCI }

// Describe implements unwind.Code.
func (c *Compiled) Describe(calls []model.Frame) []model.Frame {
	for i, scope := range c.Scopes {
		call := describeCall(model.FrameJIT, scope.Method, scope.BCI, c.homes[i])
		call.Loop = c.frames.LoopAt(scope.Position)
		call.Inlined = i < len(c.Scopes)-1
		call.OSR = c.Blob.Compiled.OSR && !call.Inlined
		call.Compiler, call.Deoptimized = c.compiler, c.Deoptimized
		if !c.hasPosition() && !scope.Method.Native {
			call.Approximate = !c.oneLineLeaf
			if call.Line = scope.Method.Line(meta.NoBCI); call.Line == 0 {
				call.NearestLine = c.nearestLine
			}
		}
		calls = append(calls, call)
	}
	return calls
}

func (g *Guide) stepCompiled(frame *unwind.Frame, blob *code.Blob, anchored bool) (unwind.Frame, error) {
	g.anchor = nil
	compiled, err := g.compiledAtSite(frame, blob)
	switch {
	case err != nil: // the method is known, though its inlined calls are lost
		frame.Code = g.newCompiled(blob, nil)
		return unwind.Frame{}, err
	case compiled == nil && !anchored:
		return g.stepBetweenSites(frame, blob)
	case compiled == nil:
		compiled = g.newCompiled(blob, nil)
	}
	frame.Code = compiled
	caller, err := g.convention.callerOfSized(&frame.Regs, blob.FrameSize)
	if err == nil {
		err = g.checkJavaCaller(&caller)
	}
	return unwind.Frame{Regs: caller, FoundBy: model.FoundByRuntime}, err
}

// compiledAtSite returns the code of a frame that waits at a call or poll, or else nil.
func (g *Guide) compiledAtSite(frame *unwind.Frame, blob *code.Blob) (*Compiled, error) {
	pc := frame.Regs.PC
	if frame.Interrupted {
		return nil, nil
	}
	if shared, ok := g.compiled[pc]; ok {
		return shared, nil
	}
	deoptimized := blob.Compiled.IsDeoptHandler(pc)
	if deoptimized {
		var err error
		if pc, err = g.memory.Ptr(g.sp(&frame.Regs).Add(blob.Compiled.OriginalPCSlot)); err != nil {
			return nil, err
		}
	}
	site, ok := g.code.SiteAt(blob, pc)
	// The VM's own frames lead only to safepoints. The call of a leaf routine can have a lesser record.
	if !ok || frame.FoundBy != model.FoundByRuntime && frame.FoundBy != model.FoundByAnchor && g.isNonSafepoint(blob, pc) {
		return nil, nil
	}
	scopes, err := g.code.Scopes(blob, site)
	if err != nil {
		return nil, err
	}
	compiled := g.newCompiled(blob, scopes)
	compiled.Site, compiled.Exact, compiled.Deoptimized = site, true, deoptimized
	if !deoptimized {
		g.compiled[pc] = compiled
	}
	return compiled, nil
}

// stepBetweenSites steps over a compiled frame that was interrupted, or that calls a leaf routine.
func (g *Guide) stepBetweenSites(frame *unwind.Frame, blob *code.Blob) (unwind.Frame, error) {
	if blob.Compiled.CallStubs.Contains(frame.LookupPC()) {
		frame.Code = &Stub{Name: "static call stub", Blob: blob}
		return g.stepByInstructions(frame, blob)
	}
	caller, err := g.stepByInstructions(frame, blob)
	inBody := g.sp(&caller.Regs).Sub(g.sp(&frame.Regs)) >= blob.FrameSize
	switch {
	case err == nil && !inBody:
		compiled := g.newCompiled(blob, nil)
		compiled.outsideBody, frame.Code = true, compiled
	case frame.Interrupted:
		frame.Code = g.compiledBefore(blob, frame.Regs.PC)
	default:
		frame.Code = g.compiledApproximate(blob, frame.Regs.PC)
	}
	return caller, err
}

// newCompiled returns the code of a frame with these calls or, if there are none, of the method alone.
func (f *Frames) newCompiled(blob *code.Blob, scopes []code.Scope) *Compiled {
	if len(scopes) == 0 {
		scopes = []code.Scope{{Position: meta.Position{Method: blob.Compiled.Method, BCI: meta.NoBCI}}}
	}
	compiled := &Compiled{Blob: blob, Scopes: scopes, frames: f, compiler: f.CompilerName(blob.Compiled.Tier)}
	for _, scope := range scopes {
		compiled.homes = append(compiled.homes, f.homeOf(scope.Method.Class))
	}
	return compiled
}

// CompilerName returns the compiler that makes a tier's code, or "" for a native method's wrapper.
func (f *Frames) CompilerName(tier code.Tier) string {
	switch jvmci, _ := f.tables.Flags.Bool("UseJVMCICompiler"); { // its absence is implied, and no error
	case tier <= 0:
		return ""
	case tier < code.TopTier:
		return "C1"
	case jvmci:
		return "JVMCI"
	default:
		return "C2"
	}
}
