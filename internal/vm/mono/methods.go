package mono

import (
	"iter"

	"corewalk/internal/model"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/loader"
)

// codeReader implements vm.CodeReader.
type codeReader struct {
	loader *loader.Loader
	code   *code.Map
}

// Classes implements vm.CodeReader.
func (c codeReader) Classes(func(string) bool) ([]model.ClassCopy, error) {
	return nil, model.Unsupported("the target runs no JVM", "for the classes of an assembly, use `corewalk il`")
}

// Methods implements vm.CodeReader.
func (c codeReader) Methods(wanted func(*model.Method) bool, lines bool) (methods []model.Method, _ error) {
	for _, units := range []iter.Seq[*code.Unit]{c.code.Compiled(), c.code.Precompiled()} {
		for unit := range units {
			if unit.Kind == model.FrameStub {
				continue
			}
			method := describeMethod(unit)
			if !wanted(&method) {
				continue
			}
			if lines {
				var err error
				method.File, method.Lines, err = unit.Lines()
				c.loader.AddGap("the lines of some methods", err)
			}
			methods = append(methods, method)
		}
	}
	return methods, nil
}

func describeMethod(unit *code.Unit) model.Method {
	f := unit.Describe(0, nil, false)
	return model.Method{
		Kind: f.Kind, Module: f.Module, Class: f.Class, Function: f.Function, Signature: f.Signature, NativeMethod: f.NativeMethod,
		Wrapper: f.Wrapper, Ranges: []model.CodeRange{{Name: "body", Start: unit.Code.Start, End: unit.Code.End}},
	}
}
