package hprof

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// File is an open dump. Its fields do not change, and its methods may be called concurrently.
type File struct {
	data []byte
	// Version is such as "1.0.2".
	Version string
	IDSize  int
	Written time.Time

	// Classes has those that the dump describes, and the classes of primitive arrays even if it does not.
	Classes []*Class
	Roots   []Root
	Traces  map[Serial]Trace
	// Stackless is set if the writer records no stacks of threads, as Android and the hprof agent don't.
	Stackless bool
	// Parts are the runs of the file that hold objects, each of a few megabytes.
	Parts []mem.Range
	// Ranges ascend, and cover the ids of all objects and classes. Those are distinct multiples of 8.
	Ranges []mem.Range
	// Gaps says what is cut off or damaged.
	Gaps []model.Gap

	// Renumbered is set if the file's ids were no addresses, as those of the hprof agent are not. They are then
	// replaced everywhere by consecutive multiples of 8, whose distances mean nothing.
	Renumbered bool

	// others are the runs of records outside the segments.
	others      []span
	byID        classTable
	byPrimitive [Long + 1]*Class
	groups      []Group
	// repeated has the offsets of the objects whose id an earlier one has.
	repeated map[int]bool
	// runs ascend and hold all objects, unless there is an index.
	runs  []run
	index func() *index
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

	// dataSize is that of an instance's fields, with the inherited ones.
	dataSize int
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
	// Holder is the id of the method's class.
	Holder mem.Addr
}

// The lines of frames that have none.
const (
	UnknownLine = -1
	NativeLine  = -3
)

// ClassWithID returns the class whose java.lang.Class object has an id, or nil.
func (f *File) ClassWithID(id mem.Addr) *Class {
	if class := f.byID.get(id); class != nil && class.ID != 0 {
		return class
	}
	return nil
}

// reader holds what is needed only while a file is opened.
type reader struct {
	*File
	progress model.Progress
	layout
	findings
}

// Open reads all of a dump but the contents of its objects. The file keeps data.
func Open(ctx context.Context, data []byte, progress model.Progress) (*File, error) {
	if data = data[max(start(data), 0):]; wentThroughTerminal(data) {
		return nil, errors.New(`is a heap dump in which a terminal has changed each LF to CR LF: copy it again, without the -t of kubectl, docker or ssh, ` +
			`or undo that with perl -pe 's/\r\n/\n/'`)
	}
	r, err := read(ctx, data, progress)
	if errors.Is(err, errNoAddresses) {
		if r, err = read(ctx, r.renumber(), progress); err == nil {
			r.Renumbered = true
		}
	}
	if err != nil {
		return nil, err
	}
	return r.File, nil
}

func read(ctx context.Context, data []byte, progress model.Progress) (*reader, error) {
	const longestHeader = 64
	c := mem.NewCursor(mem.Clip(data, 0, longestHeader), binary.BigEndian)
	r := &reader{File: &File{data: data, Version: strings.TrimPrefix(c.CString(), Magic), IDSize: int(c.U32())}, progress: progress}
	r.Written = time.UnixMilli(int64(c.U64()))
	if c.Err() != nil || !Is(data) || r.IDSize != 4 && r.IDSize != 8 {
		return nil, errors.New("is an HPROF heap dump whose header is damaged or cut off")
	}
	if err := r.readLayout(ctx, c.Pos()); err != nil {
		return nil, err
	}
	if err := r.scan(ctx); err != nil {
		return nil, err
	}
	r.noteDamage()
	r.readNamed()
	return r, r.checkIDs(ctx)
}

// lose records a gap that damage has caused.
func (r *reader) lose(what, why string) {
	r.Gaps = append(r.Gaps, model.Gap{What: what, Why: model.Because(why, fixDamaged)})
}

const (
	fixDamaged model.Fix = "get another copy of the file, or take a new dump"
	fixCutOff  model.Fix = "get the whole file; if it was written so, see to the free disk space, and that the JVM is not killed while it dumps"
)
