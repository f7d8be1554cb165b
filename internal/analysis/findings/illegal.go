package findings

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// illegalInstruction says which instruction the CPU refused, and why.
func illegalInstruction(e *Evidence) []Finding {
	in := e.Crash.Instruction
	if in == nil {
		return nil
	}
	found := func(summary, next string, evidence ...string) []Finding {
		return e.explains(model.FindingIllegalInstruction, summary, next, evidence...)
	}
	spelled := in.Hex()
	if in.Text != "" {
		spelled = in.Text + " (" + spelled + ")"
	}
	features, flag := e.Crash.CPUFeatures, in.Extension.Flag
	switch {
	case in.Kind == arch.IllegalTrap:
		return found("the code ran into a deliberate trap, "+spelled, "Read the marked line, and build with -Wall, which warns of a missing return.",
			"Compilers put one for __builtin_trap, for a failed check, and where code must not arrive, as at the end of a C++ function that returns no value.")
	case in.Kind == arch.IllegalData:
		return found("the bytes "+spelled+" are no instruction, so this is probably a jump into data", "Check the function pointer that the caller used, and what may have overwritten the code.")
		// Outside a library, the bytes may be data that only happens to spell such an instruction.
	case in.Kind == arch.IllegalExtension && e.Crash.Site.Instruction != nil && (features == nil || flag != "" && !slices.Contains(features, flag)):
		var evidence []string
		if features != nil {
			evidence = []string{"The CPU's list of features lacks " + flag + "."}
		}
		return found("the CPU probably lacks "+in.Extension.Name+", which the instruction "+spelled+" needs",
			"Build that code for an older CPU, without -march=native, or run it on one that has the extension. A virtual machine can hide it.", evidence...)
	default:
		return found("the CPU refused the instruction "+spelled, "Check that the code was built for this CPU, and that no bad pointer led into the middle of an instruction.")
	}
}
