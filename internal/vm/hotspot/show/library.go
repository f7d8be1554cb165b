package show

import (
	"cmp"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Static implements java.Runtime.
func (v *Reader) Static(user *model.Type, className, name string) model.Value {
	lookup, lookupErr := v.lookup()
	class, err := v.objects.Meta.Class(mem.Addr(user.ID))
	if err = cmp.Or(lookupErr, err); err == nil {
		class, err = lookup.Referenced(class, className)
	}
	if err != nil {
		return model.Value{Err: lang.ErrOpaque}
	}
	r := v.objects.Memory.Reader()
	value := v.Reference(v.objects.StaticsOf(r, class).Ref(name).Addr)
	value.Err = cmp.Or(r.Err(), value.Err)
	return value
}

// The first elements of a chunk of a backtrace. Each is an array with an element for each frame.
const (
	traceMethods   = iota // the number of the method in its class
	tracePositions        // the bytecode index in the upper half, and the version of the class in the lower
	traceMirrors          // the class, or null after the last frame
	traceOthers
)

// Backtrace implements java.Runtime. The record is a chain of chunks.
func (v *Reader) Backtrace(record lang.Object) (frames []model.ExceptionFrame, err error) {
	const mostFrames = 1 << 20
	lookup, err := v.lookup()
	r := v.objects.Memory.Reader()
	r.Fail(err)
	for chunk := record; !chunk.Null() && r.Err() == nil; chunk = nextChunk(chunk) {
		methods, positions, mirrors := chunk.At(traceMethods), chunk.At(tracePositions), chunk.At(traceMirrors)
		chunk.Require(methods.Class().Element == "short" && positions.Class().Element == "int" && !mirrors.At(0).Null() || len(frames) == 0 && mirrors.At(0).Null())
		chunk.Require(len(frames) < mostFrames)
		for i := 0; i < mirrors.Len() && !mirrors.At(i).Null(); i++ {
			class, err := v.objects.Meta.Class(v.objects.Instance(r, mem.Addr(mirrors.At(i).Ref)).Mirrored())
			if r.Fail(err); r.Err() != nil {
				break
			}
			frame, position := model.ExceptionFrame{Class: class.Name, Function: "?", File: class.SourceFile}, positions.At(i).Bits
			if method := lookup.Method(r, class, uint16(methods.At(i).Bits)); method != nil {
				// The lines of a class that an agent has since redefined are those of other code.
				if frame.Function = method.Name; !method.Native && uint16(position) == lookup.Version(r, class) {
					frame.Line = method.Line(int(uint16(position >> 16)))
				}
			}
			frames = append(frames, frame)
		}
		if mirrors.At(mirrors.Len() - 1).Null() {
			break
		}
	}
	return frames, r.Err()
}

// nextChunk returns null after the last. Releases differ in where the link is, but no other part is as long as a chunk.
func nextChunk(chunk lang.Object) lang.Object {
	for i := traceOthers; i < chunk.Len(); i++ {
		if part := chunk.At(i); !part.Null() && part.Class() == chunk.Class() && part.Len() == chunk.Len() {
			return part
		}
	}
	return chunk.With(model.Value{})
}
