package stack

import (
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
)

// deoptLayout describes the list of calls into which deoptimization turns a compiled frame.
type deoptLayout struct {
	InThread    mem.Offset `vm:"JavaThread::_vframe_array_head"`
	Size        mem.Offset `vm:"sizeof vframeArray"`
	Count       mem.Offset `vm:"vframeArray::_frames"`
	ElementSize mem.Offset `vm:"sizeof vframeArrayElement"`
	Method      mem.Offset `vm:"vframeArrayElement::_method"`
	BCI         mem.Offset `vm:"vframeArrayElement::_bci"`
}

const maxUnpackedFrames = 1000

// rebuildsFrames reports whether a blob replaces its caller's frame with interpreted ones.
func rebuildsFrames(blob *code.Blob) bool {
	return blob.Name == "DeoptimizationBlob" || blob.Name == "UncommonTrapBlob"
}

// framesBeingUnpacked returns the calls whose frames a thread is filling in, the youngest first.
// Until it has done so, their slots hold whatever was on the stack before.
func (f *Frames) framesBeingUnpacked(thread mem.Addr) []bytecodePosition {
	r := f.memory.Reader()
	array := r.Ptr(thread.Add(f.deopt.InThread))
	if array == 0 {
		return nil
	}
	// The structure is declared with its first element as its last member.
	element := array.Add(f.deopt.Size - f.deopt.ElementSize)
	var positions []bytecodePosition
	for range min(r.I32(array.Add(f.deopt.Count)), maxUnpackedFrames) {
		method, err := f.meta.Method(r.Ptr(element.Add(f.deopt.Method)))
		if err != nil {
			return nil
		}
		positions = append(positions, bytecodePosition{Method: method, BCI: max(0, int(r.I32(element.Add(f.deopt.BCI))))})
		element = element.Add(f.deopt.ElementSize)
	}
	return positions
}
