package code

import (
	"cmp"
	"slices"

	"corewalk/internal/cil/sym"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/names"
)

// Describe names the code at pc, which is zero if the place in the code is not known. Instance, unless
// nil, is the generic instance for which shared code runs. Caller says that pc lies in a call.
// The frame says what is known even with an error.
func (u *Unit) Describe(pc mem.Addr, instance *names.Method, caller bool) (report.Frame, error) {
	frame := report.Frame{Kind: u.Kind, Function: u.Stub}
	method, err := u.Method()
	if image := u.Image(); image != nil {
		frame.Module = u.m.loader.ModuleName(image)
	}
	if method == nil {
		return frame, err
	}
	method = cmp.Or(instance, method)
	frame.Class, frame.Function, frame.Signature = method.Class.String(), method.Name, method.CSharp(u.Metadata())
	frame.Wrapper, frame.NativeMethod = method.Wrapper.String(), method.Wrapper == names.ManagedToNative
	if pc == 0 || !hasOwnIL(method) {
		return frame, nil
	}
	ilMap, err := u.ILMap()
	offset, ok := ilMap.ILOffset(int(pc - u.Code.Start))
	if ok {
		frame.Offset = &offset
	}
	// The prologue comes before the first IL instruction, and belongs to the first line.
	if symbols := u.Symbols(); symbols != nil && (ok || ilMap.InPrologue(int(pc-u.Code.Start))) {
		points, symbolsErr := symbols.Points(method.Token)
		executing := offset
		if len(ilMap.Fine) == 0 && ok && u.Metadata() != nil {
			executing = points.Executing(u.Metadata(), method.Token, offset, caller)
		}
		point := position(points, executing)
		frame.File, frame.Line, frame.Column, err = point.File, point.Line, point.Column, cmp.Or(err, symbolsErr)
		if len(ilMap.Fine) > 0 && symbols.Format() != sym.MDB {
			offset = statementStart(points, offset)
		}
	}
	return frame, err
}

// position returns the source position of an IL offset. What comes before a method's first statement counts to that.
func position(points sym.Points, offset int) sym.Point {
	if point, ok := points.At(offset); ok {
		return point
	}
	if first := slices.IndexFunc(points, func(p sym.Point) bool { return !p.Hidden }); first >= 0 {
		return points[first]
	}
	return sym.Point{}
}

// statementStart returns the offset that Mono's own traces give once it has read a portable PDB: that
// of the PDB's point, hidden or not.
func statementStart(points sym.Points, offset int) int {
	for _, point := range slices.Backward(points) {
		if point.Offset <= offset {
			return point.Offset
		}
	}
	return offset
}

// hasOwnIL reports whether a method's IL is the program's, and not the runtime's.
func hasOwnIL(method *names.Method) bool {
	return method.Wrapper == names.NoWrapper || method.Wrapper == names.DynamicMethod
}

// Lines lists each place at which the code moves on to other IL, and names the method's source file.
func (u *Unit) Lines() (file string, lines []report.LineEntry, err error) {
	if method, err := u.Method(); method == nil || !hasOwnIL(method) {
		return "", nil, err
	}
	ilMap, err := u.ILMap()
	var points sym.Points
	symbols := u.Symbols()
	if method, _ := u.Method(); symbols != nil && err == nil {
		points, err = symbols.Points(method.Token)
	}
	starts := slices.Concat(ilMap.Statements, ilMap.Fine)
	slices.SortFunc(starts, func(a, b ilmap.Point) int { return a.Native - b.Native })
	for _, start := range starts {
		offset, ok := ilMap.ILOffset(start.Native)
		point := position(points, offset)
		if len(ilMap.Fine) > 0 && symbols != nil && symbols.Format() != sym.MDB {
			offset = statementStart(points, offset)
		}
		if ok && (len(lines) == 0 || lines[len(lines)-1].Offset != offset) {
			file, lines = cmp.Or(file, point.File), append(lines, report.LineEntry{NativeOffset: start.Native, Offset: offset, Line: point.Line})
		}
	}
	return file, lines, err
}
