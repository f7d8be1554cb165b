package stack

import (
	"cmp"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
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
func (f *Frames) framesBeingUnpacked(thread mem.Addr) []interpreterState {
	r := f.memory.Reader()
	array := r.Ptr(thread.Add(f.deopt.InThread))
	if array == 0 {
		return nil
	}
	// The structure is declared with its first element as its last member.
	element := array.Add(f.deopt.Size - f.deopt.ElementSize)
	var positions []interpreterState
	for range min(r.I32(array.Add(f.deopt.Count)), maxUnpackedFrames) {
		method, err := f.meta.Method(r.Ptr(element.Add(f.deopt.Method)))
		if err != nil {
			return nil
		}
		positions = append(positions, interpreterState{Position: meta.Position{Method: method, BCI: max(0, int(r.I32(element.Add(f.deopt.BCI))))}})
		element = element.Add(f.deopt.ElementSize)
	}
	return positions
}

// rejectClearedZeros marks as unreadable the zeros that may not be the program's. When deoptimization turns a compiled
// frame into an interpreted one, it fills the dead locals with zeros, and leaves no mark.
func (a *Activation) rejectClearedZeros(call *Call) {
	flow := a.analyze(call.Method).flow
	if compiles, err := a.tables.Flags.Bool("UseCompiler"); flow == nil || err == nil && !compiles {
		return
	}
	var deadZeros []int
	for slot, value := range call.Locals {
		if value.Err == nil && isZero(value) && !a.isLive(flow, meta.Position{Method: call.Method, BCI: call.BCI}, slot) {
			deadZeros = append(deadZeros, slot)
		}
	}
	if len(deadZeros) == 0 || a.neverCompiled(call.Method) || a.keepsUnusedArgument(flow, call) {
		return
	}
	for _, slot := range deadZeros {
		call.Locals[slot].Err = errMaybeZeroed
	}
}

func isZero(value Value) bool { return value.Bits == 0 && value.Object == 0 }

// keepsUnusedArgument reports whether a frame still has an argument that compiled code would have dropped at once.
func (a *Activation) keepsUnusedArgument(flow *bytecode.Flow, call *Call) bool {
	for slot := range bytecode.Arguments(call.Method.Descriptor, call.Method.Static) {
		isReceiver := slot == 0 && !call.Method.Static // which a compiler may keep
		value := call.Locals[slot]
		if !isReceiver && value.Err == nil && !isZero(value) && !a.isLive(flow, meta.Position{Method: call.Method}, slot) && !flow.Assigned(slot) {
			return true
		}
	}
	return false
}

// neverCompiled reports whether a method is too cold to have been compiled, and too long to have been
// inlined while cold. The JDK has some of its own methods inlined whatever their length.
func (f *Frames) neverCompiled(method *meta.Method) bool {
	flags := f.tables.Flags
	interprets, interpretsErr := flags.Bool("UseInterpreter")
	longestInC2, c2Err := flags.Number("MaxInlineSize")
	longestInC1, c1Err := flags.Number("C1MaxInlineSize")
	return cmp.Or(interpretsErr, c2Err, c1Err) == nil && interprets && int64(method.Code.Size()) > max(longestInC2, longestInC1) &&
		!java.IsPlatformClass(method.Class.Name) && f.meta.Cold(method)
}

type slotAt struct {
	meta.Position
	slot int
}

func (f *Frames) isLive(flow *bytecode.Flow, at meta.Position, slot int) bool {
	return memo.Get(f.live, slotAt{at, slot}, func() bool { return flow.Live(at.BCI, slot) })
}
