package code

import (
	"cmp"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/names"
)

// Describe names the code at pc, which is zero if the place in the code is not known. Instance, unless
// nil, is the generic instance for which shared code runs. Caller says that pc lies in a call.
// The frame says what is known even with an error.
func (u *Unit) Describe(pc mem.Addr, instance *names.Method, caller bool) (model.Frame, error) {
	frame := model.Frame{Kind: u.Kind, Function: u.Stub}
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
	err = u.addPosition(&frame, int(pc-u.Code.Start), caller)
	return frame, err
}

// addPosition gives a frame the IL offset and the source position of a native offset.
func (u *Unit) addPosition(frame *model.Frame, native int, caller bool) error {
	ilMap, err := u.ILMap()
	offset, ok := ilMap.ILOffset(native)
	// The prologue comes before the first IL instruction, and belongs to the first line.
	if !ok && !ilMap.InPrologue(native) {
		return err
	}
	source, sourceErr := u.source(ilMap)
	executing := offset
	if ok {
		frame.Offset = new(source.reported(offset))
		if metadata := u.Metadata(); len(ilMap.Fine) == 0 && len(source.points) > 0 && metadata != nil {
			executing = source.points.Executing(metadata, source.method, offset, caller)
		}
	}
	point := source.position(executing)
	frame.File, frame.Line, frame.Column = point.File, point.Line, point.Column
	return cmp.Or(err, sourceErr)
}

// source is what a method's symbols say of its IL. Without symbols it has no points.
type source struct {
	method cil.Token
	points sym.Points
	// byStatement says that Mono's own traces give the offset of the symbols' point, hidden or not, as
	// they do once it has read a portable PDB.
	byStatement bool
}

func (u *Unit) source(ilMap *ilmap.Map) (source, error) {
	symbols := u.Symbols()
	if symbols == nil {
		return source{}, nil
	}
	method, _ := u.Method() // it has symbols, so it has a name
	points, err := symbols.Points(method.Token)
	return source{method.Token, points, len(ilMap.Fine) > 0 && symbols.Format() != sym.MDB}, err
}

// position returns the source position of an IL offset. What comes before the first statement counts to that.
func (s source) position(offset int) sym.Point {
	point, ok := s.points.At(offset)
	if !ok {
		point, _ = s.points.First()
	}
	return point
}

// reported returns an IL offset as Mono's own traces give it.
func (s source) reported(offset int) int {
	if before := s.points.UpTo(offset); s.byStatement && len(before) > 0 {
		return before[len(before)-1].Offset
	}
	return offset
}

// hasOwnIL reports whether a method's IL is the program's, and not the runtime's.
func hasOwnIL(method *names.Method) bool {
	return method.Wrapper == names.NoWrapper || method.Wrapper == names.DynamicMethod
}

// Lines lists each place at which the code moves on to other IL, and names the method's source file.
func (u *Unit) Lines() (file string, lines []model.LineEntry, err error) {
	if method, err := u.Method(); method == nil || !hasOwnIL(method) {
		return "", nil, err
	}
	ilMap, err := u.ILMap()
	source, sourceErr := u.source(ilMap)
	for _, native := range ilMap.Starts() {
		offset, ok := ilMap.ILOffset(native)
		if reported := source.reported(offset); ok && (len(lines) == 0 || lines[len(lines)-1].Offset != reported) {
			point := source.position(offset)
			file, lines = cmp.Or(file, point.File), append(lines, model.LineEntry{NativeOffset: native, Offset: reported, Line: point.Line})
		}
	}
	return file, lines, cmp.Or(err, sourceErr)
}
