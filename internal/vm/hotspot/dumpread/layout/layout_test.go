package layout

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// The tests of package dumpread compare real dumps with the JVM's histogram. These have the dumps that no installed JVM writes.

const (
	objectID mem.Addr = 0x1000 * (iota + 1)
	classID
	pointID
	otherID
	arrayID
	unsafeID
	loaderID
	firstObject mem.Addr = 0x100000
)

// heap builds a dump whose Point has an int, a long and a reference, and whose Other has nothing.
type heap struct {
	*hproftest.Builder
	next mem.Addr
}

func newHeap(version string, idSize int) *heap {
	h := &heap{hproftest.New(version, idSize), firstObject}
	h.Class(hproftest.Class{ID: objectID, Name: "java/lang/Object"})
	h.Class(hproftest.Class{ID: classID, Super: objectID, Name: "java/lang/Class", Fields: []hprof.Field{{Name: "classData", Type: hprof.Reference}}})
	h.Class(hproftest.Class{ID: pointID, Super: objectID, Loader: loaderID, Name: "Point", InstanceSize: 28, Fields: []hprof.Field{
		{Name: "x", Type: hprof.Int}, {Name: "y", Type: hprof.Long}, {Name: "next", Type: hprof.Reference},
	}})
	h.Class(hproftest.Class{ID: otherID, Super: objectID, Loader: loaderID, Name: "Other"})
	h.Class(hproftest.Class{ID: arrayID, Super: objectID, Name: "[Ljava/lang/Object;"})
	return h
}

// state adds the constants of a 64-bit JVM with compressed references and class pointers.
func (h *heap) state() *heap {
	constant := func(name string, value uint32) hprof.Static {
		return hprof.Static{Field: hprof.Field{Name: name, Type: hprof.Int}, Data: binary.BigEndian.AppendUint32(nil, value)}
	}
	h.Class(hproftest.Class{ID: unsafeID, Super: objectID, Name: "jdk/internal/misc/Unsafe", Statics: []hprof.Static{
		constant("ADDRESS_SIZE", 8), constant("ARRAY_OBJECT_INDEX_SCALE", 4), constant("ARRAY_BYTE_BASE_OFFSET", 16),
	}})
	return h
}

// take returns the address of an object that has that much room.
func (h *heap) take(room mem.Offset) mem.Addr {
	id := h.next
	h.next = h.next.Add(room)
	return id
}

func (h *heap) point(id mem.Addr) { h.Instance(id, pointID, make([]byte, 12), h.IDs(0)) }

// find returns the layout, and the size of a Point.
func (h *heap) find(t *testing.T) (*Layout, mem.Offset) {
	t.Helper()
	file, err := hprof.Open(t.Context(), h.End(), nil)
	if err != nil {
		t.Fatal(err)
	}
	l, err := Find(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	return l, l.Classes[file.ClassWithID(pointID).Index].Fixed
}

func wantGaps(t *testing.T, l *Layout, want ...error) {
	t.Helper()
	if !slices.EqualFunc(l.Gaps, want, func(gap model.Gap, why error) bool { return errors.Is(gap.Why, why) }) {
		t.Errorf("the gaps are %v, and not %v", l.Gaps, want)
	}
}

func TestFormatFromDistances(t *testing.T) {
	for name, want := range map[string]struct {
		Format
		point mem.Offset
	}{
		"32-bit":     {Format{Header: 8, Reference: 4, Alignment: 8, Word: 4, arrayBase: 12}, 24},
		"compact":    {Format{Header: 8, Reference: 4, Alignment: 8, Word: 8, arrayBase: 12}, 24},
		"compressed": {Format{Header: 12, Reference: 4, Alignment: 8, Word: 8, arrayBase: 16}, 32},
		"wide":       {Format{Header: 16, Reference: 8, Alignment: 16, Word: 8, arrayBase: 24}, 48},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHeap("1.0.2", int(want.Word))
			for length := range mem.Offset(40) {
				h.point(h.take(want.point))
				h.PrimitiveArray(h.take(alignUp(want.arrayBase+length, want.Alignment)), hprof.Byte, make([]byte, length))
				h.ObjectArray(h.take(alignUp(want.arrayBase+length*want.Reference, want.Alignment)), arrayID, make([]mem.Addr, length)...)
			}
			l, point := h.find(t)
			if l.Format != want.Format || point != want.point {
				t.Errorf("the format is %+v, and a Point has %d bytes", l.Format, point)
			}
			wantGaps(t, l)
		})
	}
}

func TestWhatADumpDoesNotTell(t *testing.T) {
	for name, test := range map[string]struct {
		heap   *heap
		points int
		room   mem.Offset
		want   []error
	}{
		"one object":       {newHeap("1.0.2", 8), 1, 32, []error{errNoAlignment, errNoFormat}},
		"far apart":        {newHeap("1.0.2", 8), 100, 104, []error{errNoFormat}},
		"far apart, known": {newHeap("1.0.2", 8).state(), 100, 104, nil},
		"too close":        {newHeap("1.0.2", 8).state(), 100, 8, []error{errOverlap}},
		"serial numbers":   {newHeap("1.0.1", 4).state(), 100, 1, []error{errRenumbered}},
	} {
		t.Run(name, func(t *testing.T) {
			for range test.points {
				test.heap.point(test.heap.take(test.room))
			}
			file, err := hprof.Open(t.Context(), test.heap.End(), nil)
			if err != nil {
				t.Fatal(err)
			}
			l, err := Find(t.Context(), file)
			if err != nil {
				t.Fatal(err)
			}
			wantGaps(t, l, test.want...)
		})
	}
}

func TestRoomAfterEveryInstance(t *testing.T) {
	const plain, padded, other = 32, 32 + 2*128, 16
	for name, test := range map[string]struct {
		room              mem.Offset
		holes, isShuffled bool
		want              mem.Offset
		gaps              []error
	}{
		"padding":             {room: padded, want: padded},
		"garbage":             {room: padded + 64, want: plain},
		"much garbage":        {room: plain + 20*128, want: plain},
		"padding or garbage":  {room: padded, holes: true, want: plain, gaps: []error{errPadded}},
		"objects dumped late": {room: padded, isShuffled: true, want: plain},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHeap("1.0.2", 8).state()
			var late []mem.Addr
			for i := range 100 {
				id := h.take(test.room)
				h.point(id)
				if test.isShuffled {
					late = append(late, id.Add(plain))
				}
				h.Instance(h.take(other), otherID)
				if test.holes && i%2 == 0 {
					h.take(40)
				}
				h.PrimitiveArray(h.take(24), hprof.Byte, make([]byte, 8))
			}
			for _, id := range slices.Backward(late) {
				h.PrimitiveArray(id, hprof.Byte, make([]byte, padded-plain-16))
			}
			l, point := h.find(t)
			if point != test.want {
				t.Errorf("a Point has %d bytes, and not %d", point, test.want)
			}
			wantGaps(t, l, test.gaps...)
		})
	}
}

func TestAndroidStatesSizes(t *testing.T) {
	h := newHeap("1.0.3", 4)
	h.point(firstObject)
	l, point := h.find(t)
	if longs, references := l.array(hprof.Long), l.array(hprof.Reference); point != 32 || longs.Fixed != 16 || references != (Class{Fixed: 12, Element: 4}) {
		t.Errorf("a Point has %d bytes, and arrays are %+v and %+v", point, longs, references)
	}
	wantGaps(t, l)
}
