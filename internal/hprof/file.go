package hprof

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// File is an open dump. Its fields do not change, and its methods may be called concurrently.
type File struct {
	data []byte
	// Version is such as "1.0.2". Android's is "1.0.3".
	Version string
	IDSize  int
	Written time.Time

	// Classes has those that the dump describes, and the classes of primitive arrays even if it does not.
	Classes []*Class
	Roots   []Root
	Traces  map[Serial]Trace
	// Parts are the runs of the file that hold objects, each of a few megabytes.
	Parts []mem.Range
	// Ranges ascend, and cover the ids of all objects and classes.
	Ranges []mem.Range
	// Gaps says what is cut off or damaged.
	Gaps []model.Gap

	byID        map[mem.Addr]*Class
	byPrimitive [Long + 1]*Class
	runs        func() []run
}

// Serial numbers a thread, a trace or a class.
type Serial uint32

// Class is the description of a class.
type Class struct {
	// Index is its place in File.Classes.
	Index int
	// ID is that of its java.lang.Class object, or zero if the dump does not describe it.
	ID mem.Addr
	// Name is as Class.getName gives it: "java.lang.String" or "[B".
	Name                    string
	Super                   *Class
	Loader, Signers, Domain mem.Addr
	Statics                 []Static
	// Fields are those that it declares. An instance's data has them before those of the superclass.
	Fields []Field
	// Element is zero unless it is a class of arrays.
	Element Type
	// InstanceSize is as the record states it. Only Android gives the size that an object had in memory.
	InstanceSize uint32
}

// Field is the declaration of a field.
type Field struct {
	Name string
	Type Type
}

// Static is a static field, with its big-endian value.
type Static struct {
	Field
	Data []byte
}

// Root is a reference from outside the heap.
type Root struct {
	Kind   RootKind
	Object mem.Addr
	// Thread is set for a thread's root, and Trace for a RootThread.
	Thread, Trace Serial
	// Frame is an index into the thread's trace, or negative.
	Frame int
}

// Trace is a thread's calls, the youngest first.
type Trace struct {
	Thread Serial
	Frames []Frame
}

// Frame is a call.
type Frame struct {
	Class, Method, Descriptor, Source string
	// Line is positive if it is known, and NativeLine in a native method.
	Line int
}

// NativeLine is the line of a native method's frame.
const NativeLine = -3

// ClassWithID returns the class whose java.lang.Class object has an id, or nil.
func (f *File) ClassWithID(id mem.Addr) *Class { return f.byID[id] }

// reader holds what is needed only while a file is opened.
type reader struct {
	*File
	strings    map[mem.Addr][]byte
	classNames map[mem.Addr]mem.Addr
	bySerial   map[Serial]mem.Addr
	frames     map[mem.Addr]Frame
	supers     []mem.Addr
	blocks     map[mem.Addr]bool
}

// Open reads all of a dump but its objects. The file keeps data.
func Open(ctx context.Context, data []byte, _ model.Progress) (*File, error) {
	c := mem.NewCursor(data, binary.BigEndian)
	f := &File{data: data, Version: strings.TrimPrefix(c.CString(), magic), IDSize: int(c.U32()), Traces: map[Serial]Trace{}, byID: map[mem.Addr]*Class{}}
	f.Written = time.UnixMilli(int64(c.U64()))
	if c.Err() != nil || f.IDSize != 4 && f.IDSize != 8 {
		return nil, errors.New("is an HPROF heap dump whose header is damaged or cut off")
	}
	r := &reader{File: f, strings: map[mem.Addr][]byte{}, classNames: map[mem.Addr]mem.Addr{}, bySerial: map[Serial]mem.Addr{}, frames: map[mem.Addr]Frame{}, blocks: map[mem.Addr]bool{}}
	for c.Left() > 0 && ctx.Err() == nil {
		tag, _, length := c.U8(), c.U32(), int(c.U32())
		start := c.Pos()
		if length > c.Left() || c.Err() != nil {
			f.Gaps = append(f.Gaps, model.Gap{What: "the end of the dump", Why: fmt.Errorf("the file is cut off at byte %d", len(data))})
			length = c.Left()
		}
		if body := c.Bytes(length); tag == TagSegment || tag == TagHeapDump {
			r.segment(start, start+length)
		} else {
			r.record(tag, mem.NewCursor(body, binary.BigEndian))
		}
	}
	r.finish()
	f.runs = sync.OnceValue(f.indexRuns)
	return f, context.Cause(ctx)
}

func (r *reader) id(c *mem.Cursor) mem.Addr { return mem.Addr(c.Word(mem.Offset(r.IDSize))) }

func (r *reader) text(c *mem.Cursor) string { return string(r.strings[r.id(c)]) }

func (r *reader) className(id mem.Addr) string {
	return strings.ReplaceAll(strings.ReplaceAll(string(r.strings[r.classNames[id]]), "/", "."), "+0x", "/0x")
}

func (r *reader) record(tag uint8, c *mem.Cursor) {
	switch tag {
	case TagString:
		id := r.id(c)
		r.strings[id] = c.Bytes(c.Left())
	case TagLoadClass:
		serial, id, _ := Serial(c.U32()), r.id(c), c.U32()
		r.bySerial[serial], r.classNames[id] = id, r.id(c)
	case TagFrame:
		id := r.id(c)
		r.frames[id] = Frame{Method: r.text(c), Descriptor: r.text(c), Source: r.text(c), Class: r.className(r.bySerial[Serial(c.U32())]), Line: int(int32(c.U32()))}
	case TagTrace:
		serial, trace := Serial(c.U32()), Trace{Thread: Serial(c.U32())}
		for count := c.U32(); count > 0 && c.Left() > 0; count-- {
			trace.Frames = append(trace.Frames, r.frames[r.id(c)])
		}
		r.Traces[serial] = trace
	}
}
