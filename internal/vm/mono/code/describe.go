package code

import (
	"cmp"
	"errors"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

// Describe names the code at pc, which is zero if the place in the code is not known. Instance, unless
// nil, is the generic instance for which shared code runs. Caller says that pc lies in a call.
// What can't be read is left out, and is a gap.
func (u *Unit) Describe(pc mem.Addr, instance *names.Method, caller bool) model.Frame {
	frame := model.Frame{Kind: u.Kind, Function: u.Stub}
	if u.Freed {
		frame.Role = model.RoleFreedCallback
	}
	method, err := u.Method()
	if image := u.Image(); image != nil {
		frame.Module = u.m.loader.ModuleName(image)
	}
	if method != nil {
		method = cmp.Or(instance, method)
		frame.Class, frame.Function, frame.Signature = method.Class.String(), method.Name, method.CSharp(u.Metadata())
		frame.Wrapper, frame.NativeMethod = method.Wrapper.String(), method.Wrapper == names.ManagedToNative
		if frame.NativeMethod {
			frame.Callee = u.Callee()
		}
		if frame.Wrapper == "" && !csharp.InFramework(&frame) {
			frame.Loop = u.loopAt(pc)
		}
		if pc != 0 && hasOwnIL(method) {
			err = u.addPosition(&frame, int(pc-u.Code.Start), caller)
		}
	}
	if image := u.Image(); image != nil && method != nil && (frame.Wrapper == "" || frame.NativeMethod) && !csharp.InFramework(&frame) {
		frame.Provenance = u.m.loader.Provenance(image)
	}
	if !errors.Is(err, u.Err) { // the stack's own gap has that one
		u.m.loader.AddGap("the names or lines of frames in "+cmp.Or(frame.Module, "managed code"), err)
	}
	return frame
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

// MayRunInlined reports whether the code at pc may be that of a method which was inlined, and of which Mono
// keeps no record. Youngest says that the frame has called nothing: Mono inlines a method that makes calls of
// its own only if it asks for that. Such methods are looked for in the caller's own assembly, unless it is mscorlib.
func (u *Unit) MayRunInlined(pc mem.Addr, youngest bool) bool {
	method, _ := u.Method()
	if u.Kind == model.FrameInterpreted || method == nil || !method.HasSource() || !youngest && layout.IsCorlib(u.Image().Path) {
		return false
	}
	body, metadata := u.Body()
	offset, known := u.ILOffset(pc)
	code, _ := cil.DecodeAll(nil, body.Code)
	first, ok := cil.IndexAt(code, offset)
	if !known || !ok {
		return false
	}
	ilMap, _ := u.ILMap()
	end := ilMap.StatementAfter(offset)
	for _, in := range code[first:] {
		if in.Offset >= end {
			break
		}
		if in.Op.Calls() && in.Op != cil.OpCalli && mayInline(metadata, in.Token(), youngest) {
			return true
		}
	}
	return false
}

func mayInline(metadata *cil.Image, callee cil.Token, youngest bool) bool {
	const inlineLimit = 20 // bytes of IL, unless MONO_INLINELIMIT says otherwise
	r := metadata.Reader()
	if callee.Table() == cil.TableMethodSpec {
		callee = r.MethodSpec(callee).Method
	}
	if callee.Table() != cil.TableMethodDef {
		return youngest
	}
	flags := r.MethodDef(callee).ImplFlags
	aggressive := flags&cil.ImplAggressiveInlining != 0
	if r.Err() != nil || flags&cil.ImplNoInlining != 0 || !aggressive && !youngest {
		return false
	}
	body, err := metadata.Body(callee)
	return err == nil && len(body.Clauses) == 0 && (aggressive || len(body.Code) < inlineLimit)
}
