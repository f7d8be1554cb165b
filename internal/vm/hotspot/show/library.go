package show

import (
	"cmp"
	"iter"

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

// OverridesCause implements java.Runtime.
func (v *Reader) OverridesCause(_ model.Ref, user *model.Type) (bool, error) {
	class, err := v.objects.Meta.Class(mem.Addr(user.ID))
	if err != nil {
		return false, err
	}
	return v.objects.Meta.HasGetter(class, "getCause")
}

// Backtrace implements java.Runtime.
func (v *Reader) Backtrace(record lang.Object) (frames []model.ExceptionFrame, err error) {
	r := v.objects.Memory.Reader()
	for call := range RecordedCalls(record) {
		class, err := v.objects.Meta.Class(v.objects.Instance(r, call.Mirror).Mirrored())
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
	return frames, r.Err()
}

// RecordedCall is a frame as a backtrace has it.
type RecordedCall struct {
	Mirror mem.Addr
	// method is its number in its class, and version counts the redefinitions of that.
	method, bci uint16
	version     uint64
	// Name reads the address of the symbol that names the method. It is zero before JDK 9.
	Name func() mem.Addr
}

// RecordedCalls gives the frames of an exception's backtrace, which is a chain of chunks.
func RecordedCalls(record lang.Object) iter.Seq[RecordedCall] {
	const mostFrames = 1 << 20
	return func(yield func(RecordedCall) bool) {
		count := 0
		for chunk := record; !chunk.Null(); chunk = nextChunk(chunk) {
			calls, full := callsIn(chunk)
			chunk.Require(count < mostFrames)
			count += len(calls)
			for _, call := range calls {
				if !yield(call) {
					return
				}
			}
			if !full {
				return
			}
		}
	}
}

// callsIn reads a chunk, which starts with arrays that have an element for each call: the methods, the bytecode indexes
// above the versions, the classes, which end with null, and the names. JDK 28 joins the first two in one array of longs.
func callsIn(chunk lang.Object) (calls []RecordedCall, full bool) {
	methods, positions, classesAt := chunk.At(0), chunk.At(1), 1
	joined := methods.Class().Element == "long"
	if !joined {
		chunk.Require(methods.Class().Element == "short" && positions.Class().Element == "int")
		classesAt = 2
	}
	for mirror := range chunk.At(classesAt).Buckets() {
		if mirror.Null() {
			return calls, false
		}
		index := len(calls)
		bits := methods.At(index).Bits
		call := RecordedCall{Mirror: mem.Addr(mirror.Ref), method: uint16(bits), bci: uint16(bits >> 16), version: bits >> 32}
		if !joined {
			bits = positions.At(index).Bits
			call.bci, call.version = uint16(bits>>16), uint64(uint16(bits))
		}
		call.Name = func() mem.Addr { return symbolAt(chunk.At(classesAt+1), index) }
		calls = append(calls, call)
	}
	return calls, len(calls) > 0
}

// symbolAt reads an array of pointers. In its place JDK 8 has one of shorts, or the next chunk.
func symbolAt(names lang.Object, index int) mem.Addr {
	switch {
	case names.Null():
		return 0
	case names.Class().Element == "long":
		return mem.Addr(names.At(index).Bits)
	case names.Class().Element == "int":
		return mem.Addr(uint32(names.At(index).Bits))
	default:
		return 0
	}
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
