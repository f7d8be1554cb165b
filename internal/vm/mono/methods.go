package mono

import (
	"iter"

	"corewalk/internal/report"
	"corewalk/internal/vm/mono/code"
)

// Methods implements vm.MethodLister.
func (s *Snapshot) Methods(wanted func(*report.Method) bool, lines bool) (methods []report.Method) {
	for _, units := range []iter.Seq[*code.Unit]{s.code.Compiled(), s.code.Precompiled()} {
		for unit := range units {
			if unit.Kind == report.FrameStub {
				continue
			}
			method := s.describeMethod(unit)
			if !wanted(&method) {
				continue
			}
			if lines {
				var err error
				method.File, method.Lines, err = unit.Lines()
				s.lose("the lines of some methods", err)
			}
			methods = append(methods, method)
		}
	}
	return methods
}

func (s *Snapshot) describeMethod(unit *code.Unit) report.Method {
	f := (&site{s: s, unit: unit}).Describe(nil)[0]
	return report.Method{
		Kind: f.Kind, Module: f.Module, Class: f.Class, Function: f.Function, Signature: f.Signature, NativeMethod: f.NativeMethod,
		Wrapper: f.Wrapper, Ranges: []report.CodeRange{{Name: "body", Start: report.Addr(unit.Code.Start), End: report.Addr(unit.Code.End)}},
	}
}
