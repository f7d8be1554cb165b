package stack

import (
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// DescribeMethod describes a method, with no position in it.
func (f *Frames) DescribeMethod(method *meta.Method) report.Frame {
	return describeCall(report.FrameInterpreted, method, noBCI, f.moduleOf(method.Class))
}

// CallsAt describes any address in a compiled method.
func (f *Frames) CallsAt(blob *code.Blob, pc mem.Addr) []report.Frame {
	compiled := f.Guide(0).compiledNear(blob, pc)
	compiled.Exact = compiled.Site.PC == pc
	return compiled.Describe(nil)
}
