// Package listing lists a JVM's compiled methods and loaded classes.
package listing

import (
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Lister implements vm.CodeReader.
type Lister struct {
	Tables  *vmstructs.Tables
	Objects *oop.Objects
	Code    *code.Cache
	Frames  *stack.Frames
	Gaps    *model.Gaps
}

// Methods implements vm.CodeReader.
func (l *Lister) Methods(wanted func(*model.Method) bool, lines bool) ([]model.Method, error) {
	compilations, err := l.Code.Compilations(l.Tables)
	l.Gaps.Add("some compiled methods", err)
	var methods []model.Method
	for _, compilation := range compilations {
		method := l.describeCompilation(compilation)
		if !wanted(&method) {
			continue
		}
		if lines {
			method.Lines, err = l.lineTable(compilation.Blob)
			l.Gaps.Add("some line tables", err)
		}
		methods = append(methods, method)
	}
	return methods, nil
}

func (l *Lister) describeCompilation(c code.Compilation) model.Method {
	n := c.Compiled
	call := l.Frames.DescribeMethod(n.Method)
	method := model.Method{
		Kind: model.FrameJIT, Module: call.Module, Class: call.Class, Function: call.Function, Signature: bytecode.Signature(n.Method),
		File: call.File, NativeMethod: n.Method.Native,
		Compiler: l.Frames.CompilerName(n.Tier), Tier: max(int(n.Tier), 0), ID: c.ID, OSR: n.OSR, Retired: c.Retired,
		Ranges: []model.CodeRange{{Name: "body", Start: c.Code.Start, End: c.Code.End}},
	}
	if stubs := n.CallStubs.Start; stubs > c.Code.Start && stubs < c.Code.End {
		method.Ranges[0].End = stubs
		method.Ranges = append(method.Ranges, model.CodeRange{Name: "stubs", Start: stubs, End: c.Code.End})
	}
	return method
}

func (l *Lister) lineTable(blob *code.Blob) ([]model.LineEntry, error) {
	var table []model.LineEntry
	for site := range l.Code.Sites(blob) {
		scopes, err := l.Code.Scopes(blob, site)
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
