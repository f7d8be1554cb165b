package mono

import (
	"iter"

	"corewalk/internal/model"
	"corewalk/internal/vm/mono/code"
)

// Methods implements vm.MethodLister.
func (s *Snapshot) Methods(wanted func(*model.Method) bool, lines bool) (methods []model.Method, _ error) {
	for _, units := range []iter.Seq[*code.Unit]{s.code.Compiled(), s.code.Precompiled()} {
		for unit := range units {
			if unit.Kind == model.FrameStub {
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
	return methods, nil
}

func (s *Snapshot) describeMethod(unit *code.Unit) model.Method {
	f := (&site{s: s, unit: unit}).Describe(nil)[0]
	return model.Method{
		Kind: f.Kind, Module: f.Module, Class: f.Class, Function: f.Function, Signature: f.Signature, NativeMethod: f.NativeMethod,
		Wrapper: f.Wrapper, Ranges: []model.CodeRange{{Name: "body", Start: unit.Code.Start, End: unit.Code.End}},
	}
}
