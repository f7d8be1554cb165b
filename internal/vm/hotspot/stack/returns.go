package stack

import (
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// checkJavaCaller fails unless a Java method could return with these registers. It keeps a walk
// through a damaged stack from inventing frames.
func (f *Frames) checkJavaCaller(caller *arch.Regs) error {
	if !f.isJavaReturn(caller.PC) {
		return fmt.Errorf("the return address %v does not follow a call of Java code", caller.PC)
	}
	return nil
}

func (f *Frames) isJavaReturn(pc mem.Addr) bool {
	is, known := f.javaReturns[pc]
	if !known {
		is = f.classifyReturn(pc)
		f.javaReturns[pc] = is
	}
	return is
}

func (f *Frames) classifyReturn(pc mem.Addr) bool {
	if codelet := f.code.Interpreter.CodeletAt(pc); codelet != nil {
		return codelet.IsReturnEntry()
	}
	blob, err := f.code.BlobAt(pc - 1)
	if err != nil {
		return false
	}
	if n := blob.Compiled; n != nil && !n.Method.Native {
		_, atSite := f.code.SiteAt(blob, pc)
		return atSite || n.IsDeoptHandler(pc)
	}
	// What remains are the call stub, upcall stubs, and the entry and return barrier of a continuation.
	return pc == f.callStubReturn || f.followsCall(pc) || thawsFrames(blob)
}

// isReturn reports whether a stub could return to pc. Native code and other stubs call stubs too.
func (f *Frames) isReturn(pc mem.Addr) bool { return f.isJavaReturn(pc) || f.followsCall(pc) }

func (f *Frames) followsCall(pc mem.Addr) bool {
	_, found, _ := f.cpu.CallBefore(f.memory, pc)
	return found
}
