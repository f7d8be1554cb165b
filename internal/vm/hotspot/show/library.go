package show

import (
	"cmp"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Static implements java.Runtime.
func (v *Reader) Static(user *model.Type, className, name string) model.Value {
	class, err := v.objects.Meta.Class(mem.Addr(user.ID))
	if err == nil && class.Name != className {
		class, err = v.objects.Meta.Referenced(class, className)
	}
	if err != nil {
		return model.Value{Err: lang.ErrOpaque}
	}
	r := v.objects.Memory.Reader()
	value := v.Reference(v.objects.StaticsOf(r, class).Ref(name).Addr)
	value.Err = cmp.Or(r.Err(), value.Err)
	return value
}

// HasGetter implements java.Runtime.
func (v *Reader) HasGetter(user *model.Type, method string) (bool, error) {
	class, err := v.objects.Meta.Class(mem.Addr(user.ID))
	if err != nil {
		return false, err
	}
	return v.objects.Meta.HasGetter(class, method)
}

// recordedCall is a frame as a backtrace has it.
type recordedCall struct {
	mirror mem.Addr
	// method is its number in its class, and version counts the redefinitions of that.
	method, bci uint16
	version     uint64
}

// Backtrace implements java.Runtime. The record is a chain of chunks.
func (v *Reader) Backtrace(record lang.Object) (frames []model.ExceptionFrame, err error) {
	const mostFrames = 1 << 20
	r := v.objects.Memory.Reader()
	for chunk := record; !chunk.Null() && r.Err() == nil; chunk = nextChunk(chunk) {
		calls, full := callsIn(chunk)
		chunk.Require(len(frames) < mostFrames)
		for _, call := range calls {
			class, err := v.objects.Meta.Class(v.objects.Instance(r, call.mirror).Mirrored())
			r.Fail(err)
			if r.Err() != nil {
				break
			}
			frame := model.ExceptionFrame{Class: class.Name, Function: "?", File: class.SourceFile}
			if method := v.objects.Meta.MethodByNumber(r, class, call.method); method != nil {
				frame.Function, frame.NativeMethod = method.Name, method.Native
				// The lines of a class that an agent has since redefined are those of other code.
				if !method.Native && call.version == uint64(v.objects.Meta.Version(r, class)) {
					frame.Line = method.Line(int(call.bci))
				}
			}
			frames = append(frames, frame)
		}
		if !full {
			break
		}
	}
	return frames, r.Err()
}

// callsIn reads a chunk, which starts with arrays that have an element for each call: the methods, the bytecode indexes
// above the versions, and the classes, which end with null. JDK 28 joins the first two in one array of longs.
func callsIn(chunk lang.Object) (calls []recordedCall, full bool) {
	methods, positions, mirrors := chunk.At(0), chunk.At(1), chunk.At(1)
	joined := methods.Class().Element == "long"
	if !joined {
		chunk.Require(methods.Class().Element == "short" && positions.Class().Element == "int")
		mirrors = chunk.At(2)
	}
	for mirror := range mirrors.Buckets() {
		if mirror.Null() {
			return calls, false
		}
		bits := methods.At(len(calls)).Bits
		call := recordedCall{mirror: mem.Addr(mirror.Ref), method: uint16(bits), bci: uint16(bits >> 16), version: bits >> 32}
		if !joined {
			bits = positions.At(len(calls)).Bits
			call.bci, call.version = uint16(bits>>16), uint64(uint16(bits))
		}
		calls = append(calls, call)
	}
	return calls, len(calls) > 0
}

// nextChunk returns null after the last. Releases differ in where the link is, but no other part is as long as a chunk.
func nextChunk(chunk lang.Object) lang.Object {
	for part := range chunk.Buckets() {
		if !part.Null() && part.Class() == chunk.Class() && part.Len() == chunk.Len() {
			return part
		}
	}
	return chunk.With(model.Value{})
}
