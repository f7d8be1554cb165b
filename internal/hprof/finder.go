package hprof

import "corewalk/internal/mem"

// Finder is File.Find for one goroutine that looks for many objects. It remembers the records that it passes,
// since an object mostly lies near the one that refers to it.
type Finder struct {
	file *File
	// passed is indexed by the low bits of an id.
	passed *[passedSize]passedRecord
	// rest is what the last search left unread of its stretch.
	rest span
	last mem.Addr
}

const passedSize = 1 << 13

type passedRecord struct {
	id     mem.Addr
	offset int
}

// Finder returns a new one.
func (f *File) Finder() *Finder { return &Finder{file: f} }

// Find fills in the object with an id.
func (x *Finder) Find(id mem.Addr, o *Object) bool {
	if x.passed == nil {
		x.passed = new([passedSize]passedRecord)
	}
	if known := &x.passed[id/alignment%passedSize]; known.id == id && id != 0 && x.file.ObjectAt(known.offset, o) {
		return true
	}
	const near = 4 << 10
	if id-x.last < near && x.search(x.rest, id, o) {
		return true
	}
	for stretch := range x.file.stretchesOf(id) {
		if x.search(stretch, id, o) {
			return true
		}
	}
	return false
}

func (x *Finder) search(s span, id mem.Addr, o *Object) bool {
	var h header
	for f := x.file; s.start < s.end; {
		at := s.start
		if s.start += f.step(s, &h); h.tag == 0 {
			continue
		}
		x.passed[h.id/alignment%passedSize] = passedRecord{h.id, at}
		if h.id == id && f.object(&h, span{at, s.start}, o) {
			x.rest, x.last = s, id
			return true
		}
	}
	return false
}
