package digest

import (
	"fmt"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// FullName returns a frame's name for a stack listing, which for a managed method may have its parameter types.
func FullName(f *report.Frame) string {
	if f.Managed() && f.Signature != "" {
		return f.Signature
	}
	return f.Name()
}

// Place says where in its source, or else where in its code, a managed frame stands.
func Place(f *report.Frame) string {
	switch {
	case f.NativeMethod:
		return "native method"
	case f.Wrapper == "dynamic-method":
		return "dynamic method"
	case f.Wrapper != "":
		return f.Wrapper + " wrapper"
	case f.File != "":
		return f.Source()
	case f.Offset != nil && f.Signature != "": // as the il command labels it
		return strings.TrimSpace(fmt.Sprintf("%s IL_%04x", f.Module, *f.Offset))
	case f.Offset != nil && f.Kind == model.FrameInterpreted && f.PC == 0: // all that a crash log has
		return strings.TrimSpace(fmt.Sprintf("%s bytecode %d", f.Module, *f.Offset))
	default:
		return f.Module
	}
}

// Remarks lists how far to trust a frame, and with tiers set, how it was compiled.
func Remarks(f *report.Frame, tiers bool) []string {
	var remarks []string
	add := func(applies bool, remark string) {
		if applies {
			remarks = append(remarks, remark)
		}
	}
	add(f.Inlined && (tiers || !f.Managed()), "inlined")
	if tiers && !f.NativeMethod {
		add(!f.Inlined && f.Compiler != "", f.Compiler)
		add(!f.Inlined && f.Kind == model.FrameAOT, "AOT")
		add(!f.Inlined && f.OSR, "OSR")
		add(!f.Inlined && f.Deoptimized, "deoptimized")
	}
	switch {
	case f.NearestLine > 0:
		remarks = append(remarks, fmt.Sprintf("position unknown, perhaps near line %d", f.NearestLine))
	case f.Approximate && f.Line > 0:
		remarks = append(remarks, "inlined calls unknown")
	case f.Approximate:
		remarks = append(remarks, "position unknown")
	}
	add(f.LocksUnknown, "may hold unlisted locks")
	return remarks
}

// Symbols says in plain words what a module's symbols give.
func Symbols(module report.Module) string {
	switch {
	case module.DebugFile != "":
		return "names, lines"
	case module.Symbols == "dynsym":
		return "exports"
	case module.Symbols == "none":
		return "none"
	default:
		return "names"
	}
}
