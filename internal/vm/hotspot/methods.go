package hotspot

import (
	"cmp"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Methods implements vm.MethodLister.
func (s *snapshot) Methods(wanted func(*model.Method) bool, lines bool) ([]model.Method, error) {
	compilations, err := s.code.Compilations(s.tables)
	if err != nil {
		s.gaps.Add("some compiled methods", err)
	}
	var methods []model.Method
	var linesErr error
	for _, compilation := range compilations {
		method := s.describeCompilation(compilation)
		if !wanted(&method) {
			continue
		}
		if lines {
			method.Lines, err = s.lineTable(compilation.Blob)
			linesErr = cmp.Or(linesErr, err)
		}
		methods = append(methods, method)
	}
	if linesErr != nil {
		s.gaps.Add("some line tables", linesErr)
	}
	return methods, nil
}

func (s *snapshot) describeCompilation(c code.Compilation) model.Method {
	n := c.Compiled
	call := s.frames.DescribeMethod(n.Method)
	method := model.Method{
		Kind: model.FrameJIT, Module: call.Module, Class: call.Class, Function: call.Function, Signature: signature(n.Method),
		File: call.File, NativeMethod: n.Method.Native,
		Compiler: s.frames.CompilerName(n.Tier), Tier: max(int(n.Tier), 0), ID: c.ID, OSR: n.OSR, Retired: c.Retired,
		Ranges: []model.CodeRange{{Name: "body", Start: c.Code.Start, End: c.Code.End}},
	}
	if stubs := n.CallStubs.Start; stubs > c.Code.Start && stubs < c.Code.End {
		method.Ranges[0].End = stubs
		method.Ranges = append(method.Ranges, model.CodeRange{Name: "stubs", Start: stubs, End: c.Code.End})
	}
	return method
}

// signature spells a method with its parameters, such as "java.lang.String.indexOf(int, int)".
func signature(method *meta.Method) string {
	parameters, _ := bytecode.Split(method.Descriptor)
	for i, descriptor := range parameters {
		parameters[i] = bytecode.TypeName(descriptor)
	}
	return method.String() + "(" + strings.Join(parameters, ", ") + ")"
}

func (s *snapshot) lineTable(blob *code.Blob) ([]model.LineEntry, error) {
	var table []model.LineEntry
	for site := range s.code.Sites(blob) {
		scopes, err := s.code.Scopes(blob, site)
		if err != nil {
			return table, err
		}
		positions := make([]model.Position, len(scopes))
		for i, scope := range scopes {
			method, bci := scope.Method, max(scope.BCI, 0)
			positions[i] = model.Position{Class: method.Class.Name, Function: method.Name, Offset: bci, File: method.Class.SourceFile, Line: method.Line(bci)}
		}
		last := len(positions) - 1
		table = append(table, model.LineEntry{
			NativeOffset: int(site.PC.Sub(blob.Code.Start)), Offset: positions[last].Offset, Line: positions[last].Line, Inlined: positions[:last],
		})
	}
	return table, nil
}
