package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/loader"
)

// instancesIn lists, once each, the objects of a class to which the frames of some methods point.
// Such a word can be a leftover, so whoever uses an object must prove that it is the right one.
func (rd *reading) instancesIn(frames []unwind.Frame, class string, wanted func(class, method string) bool) (objects []mem.Addr) {
	for i := range frames {
		if frames[i].Code == nil || !wanted(callstack.MethodOf(&frames[i])) {
			continue
		}
		for _, addr := range rd.objectWords(frames, i) {
			if !slices.Contains(objects, addr) && rd.loader.IsInstance(addr, class) {
				objects = append(objects, addr)
			}
		}
	}
	return objects
}

// objectWords is callstack.ObjectWords with the first argument of an interpreted frame, which lies apart from its locals.
func (rd *reading) objectWords(frames []unwind.Frame, i int) []mem.Addr {
	words := callstack.ObjectWords(rd.Engine, frames, i)
	if running, ok := frames[i].Code.(*callstack.Interpreted); ok {
		if first, err := running.Argument(rd.Memory, 0, false); err == nil {
			words = rd.AppendWords(words, mem.Span(first.Addr, word))
		}
	}
	return words
}

// object is an instance of a class of the library, which holds no data of the program's.
// Its fields read as zero after a failure, which is left in the Reader.
type object struct {
	*mem.Reader
	rd   *reading
	addr mem.Addr
}

func (rd *reading) object(addr mem.Addr) object {
	return object{rd.Memory.Metadata().Reader(), rd, addr}
}

func (o object) field(anyOf ...string) mem.Addr { return o.rd.loader.Field(o.Reader, o.addr, anyOf...) }

func (o object) int(anyOf ...string) int32 { return o.I32(o.field(anyOf...)) }

func (o object) ref(anyOf ...string) object { return o.at(o.Ptr(o.field(anyOf...))) }

// at follows a reference, which a collection in progress may not have brought up to date.
func (o object) at(addr mem.Addr) object {
	if addr != 0 {
		addr = o.rd.loader.Forwarded(addr)
	}
	return object{o.Reader, o.rd, addr}
}

// elements lists the first references of an array.
func (o object) elements(most int) []mem.Addr {
	words, err := eglib.Words(o.rd.Memory.Metadata(), o.addr.Add(loader.ArrayData), min(int(o.U32(o.addr.Add(loader.ArrayLength))), most))
	o.Fail(err)
	for i, element := range words {
		words[i] = o.at(element).addr
	}
	return words
}
