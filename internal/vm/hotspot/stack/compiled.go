package stack

import (
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/code"
)

// Compiled is a frame of compiled Java code, or of a native method's wrapper. Frames at the same
// site share one.
type Compiled struct {
	Blob *code.Blob
	// Site is zero for a native method, and outside the method's body.
	Site code.Site
	// Scopes lists the calls, the innermost first. There is at least one.
	Scopes []code.Scope
	// Exact says that the frame stands at Site, so that its records hold. Otherwise Site is the next one.
	Exact       bool
	Deoptimized bool

	compiler string
	modules  []string // one for each scope
}

// noBCI is the position of a compiled frame that is outside its method's body.
const noBCI = -2

// Describe implements unwind.Code.
func (c *Compiled) Describe(calls []report.Frame) []report.Frame {
	for i, scope := range c.Scopes {
		call := describeCall(report.FrameJIT, scope.Method, scope.BCI, c.modules[i])
		call.Inlined = i < len(c.Scopes)-1
		call.OSR = c.Blob.Compiled.OSR && !call.Inlined
		call.Compiler, call.Deoptimized = c.compiler, c.Deoptimized
		call.Approximate = !c.Exact && !scope.Method.Native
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
	return unwind.Frame{Regs: caller, FoundBy: report.FoundByRuntime}, err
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
	if !ok {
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
		return g.stepUnsettled(frame, blob)
	}
	caller, err := g.stepUnsettled(frame, blob)
	inBody := g.sp(&caller.Regs).Sub(g.sp(&frame.Regs)) >= blob.FrameSize
	if err == nil && !inBody {
		frame.Code = g.newCompiled(blob, nil)
	} else {
		frame.Code = g.compiledNear(blob, frame.Regs.PC)
	}
	return caller, err
}

// compiledNear describes code by the next site, which is the nearest match that the compiler left.
func (f *Frames) compiledNear(blob *code.Blob, pc mem.Addr) *Compiled {
	site, ok := f.code.SiteFrom(blob, pc)
	if !ok {
		return f.newCompiled(blob, nil)
	}
	scopes, _ := f.code.Scopes(blob, site) // without them the method is still certain
	compiled := f.newCompiled(blob, scopes)
	compiled.Site = site
	return compiled
}

// newCompiled returns the code of a frame with these calls or, if there are none, of the method alone.
func (f *Frames) newCompiled(blob *code.Blob, scopes []code.Scope) *Compiled {
	if len(scopes) == 0 {
		scopes = []code.Scope{{Method: blob.Compiled.Method, BCI: noBCI}}
	}
	compiled := &Compiled{Blob: blob, Scopes: scopes, compiler: f.CompilerName(blob.Compiled.Tier)}
	for _, scope := range scopes {
		compiled.modules = append(compiled.modules, f.moduleOf(scope.Method.Class))
	}
	return compiled
}

// CompilerName returns the compiler that makes a tier's code, or "" for a native method's wrapper.
func (f *Frames) CompilerName(tier code.Tier) string {
	switch {
	case tier <= 0:
		return ""
	case tier < code.TopTier:
		return "C1"
	case f.tables.Flags.On("UseJVMCICompiler"):
		return "JVMCI"
	default:
		return "C2"
	}
}
