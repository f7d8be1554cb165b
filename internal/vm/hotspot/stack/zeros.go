package stack

import (
	"cmp"

	"corewalk/internal/lang/java"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
)

// rejectClearedZeros marks as unreadable the zeros that may not be the program's. When deoptimization turns a compiled
// frame into an interpreted one, it fills the dead locals with zeros, and leaves no mark.
func (a *Activation) rejectClearedZeros(call *Call) {
	flow := a.analyze(call.Method).flow
	if compiles, err := a.tables.Flags.Bool("UseCompiler"); flow == nil || err == nil && !compiles {
		return
	}
	var deadZeros []int
	for slot, value := range call.Locals {
		if value.Err == nil && isZero(value) && !a.live(flow, position{call.Method, call.BCI}, slot) {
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
		if !isReceiver && value.Err == nil && !isZero(value) && !a.live(flow, position{call.Method, 0}, slot) && !flow.Assigned(slot) {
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

func (f *Frames) live(flow *bytecode.Flow, at position, slot int) bool {
	key := slotAt{at, slot}
	live, known := f.values.live[key]
	if !known {
		live = flow.Live(at.bci, slot)
		f.values.live[key] = live
	}
	return live
}
