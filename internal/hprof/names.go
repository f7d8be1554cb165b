package hprof

import (
	"iter"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
)

// names holds the strings that something refers to. A JVM writes all its symbols, and most name nothing in the dump.
type names struct {
	// texts has a key for each wanted string.
	texts map[mem.Addr]string
	// ofClass and ofSerial have the ids of the classes' names.
	ofClass  map[mem.Addr]mem.Addr
	ofSerial map[Serial]mem.Addr
	spelled  map[mem.Addr]string
	// idOfSerial has the ids of the classes themselves.
	idOfSerial map[Serial]mem.Addr
}

// records gives the bodies of the records outside the segments that have a tag.
func (f *File) records(tag uint8) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, s := range f.others {
			for s.start < s.end {
				at := s.start
				s.start += RecordHeader + int(u32(f.data[at+5:]))
				if f.data[at] == tag && !yield(f.data[at+RecordHeader:s.start]) {
					return
				}
			}
		}
	}
}

// Symbols reads all the names in the file, in modified UTF-8, by their ids. Few questions need any but those of
// classes, fields and frames.
func (f *File) Symbols() map[mem.Addr][]byte {
	symbols := map[mem.Addr][]byte{}
	for body := range f.records(TagString) {
		symbols[f.ID(body)] = body[f.IDSize:]
	}
	return symbols
}

// readNamed reads the classes and traces, whose records may come before or after those of their names.
func (r *reader) readNamed() {
	n, id := &names{map[mem.Addr]string{}, map[mem.Addr]mem.Addr{}, map[Serial]mem.Addr{}, map[mem.Addr]string{}, map[Serial]mem.Addr{}}, r.IDSize
	// The last record counts, since a class can get the id of one that was unloaded.
	for body := range r.records(TagLoadClass) {
		name := r.ID(body[8+id:])
		n.ofSerial[Serial(u32(body))], n.ofClass[r.ID(body[4:])], n.texts[name] = name, name, ""
		n.idOfSerial[Serial(u32(body))] = r.ID(body[4:])
	}
	frames := map[mem.Addr][]byte{}
	for body := range r.records(TagFrame) {
		frames[r.ID(body)] = body[id:]
		n.texts[r.ID(body[id:])], n.texts[r.ID(body[2*id:])], n.texts[r.ID(body[3*id:])] = "", "", ""
	}
	for _, record := range r.classRecords {
		r.classRecord(r.data[record.start:record.end], func(m member) { n.texts[m.name] = "" })
	}
	for body := range r.records(TagString) {
		if _, wanted := n.texts[r.ID(body)]; wanted {
			n.texts[r.ID(body)] = java.DecodeText(body[id:])
		}
	}
	r.readClasses(n)
	r.Stackless = len(frames) == 0 || r.Version == VersionAndroid
	// Only the agent writes its settings. The trace that it gives a thread is where the thread's object was allocated.
	for range r.records(tagSettings) {
		r.Stackless = true
		return
	}
	r.readTraces(n, frames)
}

func (r *reader) readTraces(n *names, frames map[mem.Addr][]byte) {
	id, lacking := r.IDSize, 0
	r.Traces = map[Serial]Trace{}
	for body := range r.records(TagTrace) {
		trace := Trace{Thread: Serial(u32(body[4:])), Frames: make([]Frame, u32(body[8:]))}
		for i := range trace.Frames {
			frame := &trace.Frames[i]
			if data := frames[r.ID(body[12+i*id:])]; data != nil {
				*frame = Frame{
					Class: n.class(n.ofSerial[Serial(u32(data[3*id:]))]), Method: n.texts[r.ID(data)], Descriptor: n.texts[r.ID(data[id:])],
					Source: n.texts[r.ID(data[2*id:])], Line: int(int32(u32(data[3*id+4:]))), Holder: n.idOfSerial[Serial(u32(data[3*id:]))],
				}
			}
			if frame.Class == "" || frame.Method == "" {
				lacking++
			}
		}
		r.Traces[Serial(u32(body))] = trace
	}
	if lacking > 0 {
		r.lose("the names of "+counted(lacking, "frame"), "the dump lacks their records")
	}
}

// class returns the name in a string as Class.getName gives it.
func (n *names) class(id mem.Addr) string {
	if _, known := n.spelled[id]; !known {
		n.spelled[id] = className(n.texts[id])
	}
	return n.spelled[id]
}

var primitiveNames = map[string]Type{"boolean": Boolean, "char": Char, "float": Float, "double": Double, "byte": Byte, "short": Short, "int": Int, "long": Long}

// className takes HotSpot's "[Ljava/lang/String;" and "Shop$$Lambda+0x1f", and the "int[][]" of Android and the hprof agent.
func className(written string) string {
	name, dimensions := java.ExternalName(written), 0
	for ; strings.HasSuffix(name, "[]"); dimensions++ {
		name = strings.TrimSuffix(name, "[]")
	}
	if dimensions == 0 {
		return name
	}
	if t, primitive := primitiveNames[name]; primitive {
		return strings.Repeat("[", dimensions) + string(t.Letter())
	}
	return strings.Repeat("[", dimensions) + "L" + name + ";"
}
