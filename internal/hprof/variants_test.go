package hprof_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/mem"
)

var u32 = hproftest.U32

// everyRecord has names after what they name, and classes after their objects.
func everyRecord(idSize int) []byte {
	b := hproftest.New("1.0.2", idSize)
	addNode(b, nodeID(0))
	b.ObjectArray(nodeID(1), nodesClass, nodeID(0), 0)
	b.PrimitiveArray(nodeID(2), hprof.Char, []byte{0, 'h', 0, 'i'})
	b.Root(hprof.RootThread, nodeID(0), u32(3), u32(4))
	b.Root(hprof.RootVariable, nodeID(1), u32(3), u32(0))
	b.Root(hprof.RootJNIGlobal, nodeID(2), b.IDs(99))
	b.Flush(hprof.TagSegment)
	b.Record(hprof.TagTrace, u32(4), u32(3), u32(1), b.IDs(7))
	unloaded := b.LoadClass(nodeClass, "a/Old")
	b.Record(0x03, u32(uint32(unloaded)))
	b.Record(0x03, u32(77)) // never loaded
	b.Record(hprof.TagFrame, b.IDs(7), b.Name("r\xed\xa0\xbd\xed\xba\x80"), b.Name("()V"), b.Name("Old.java"), u32(uint32(unloaded)), u32(12))
	static := hprof.Static{Field: hprof.Field{Name: "HEAD", Type: hprof.Reference}, Data: b.IDs(nodeID(0))}
	for range 2 {
		b.Class(hproftest.Class{ID: nodeClass, Super: objectClass, Name: "a/Node", Fields: nodeFields, Statics: []hprof.Static{static}})
	}
	b.Class(hproftest.Class{ID: objectClass, Name: "java/lang/Object"})
	b.Class(hproftest.Class{ID: nodesClass, Super: objectClass, Name: "[La/Node;"})
	return b.End()
}

func TestRecordsInAnyOrder(t *testing.T) {
	for _, idSize := range []int{4, 8} {
		f := open(t, everyRecord(idSize))
		wantContents(t, f, map[string]int{"a.Node": 1, "[La.Node;": 1, "[C": 1})
		roots := []hprof.Root{
			{Kind: hprof.RootThread, Object: nodeID(0), Thread: 3, Trace: 4, Frame: -1},
			{Kind: hprof.RootVariable, Object: nodeID(1), Thread: 3},
			{Kind: hprof.RootJNIGlobal, Object: nodeID(2), Frame: -1},
		}
		trace := hprof.Trace{Thread: 3, Frames: []hprof.Frame{{Class: "a.Old", Method: "r🚀", Descriptor: "()V", Source: "Old.java", Line: 12, Holder: nodeClass}}}
		if !slices.Equal(f.Roots, roots) || !reflect.DeepEqual(f.Traces[4], trace) {
			t.Errorf("the roots are %+v, and the traces %+v", f.Roots, f.Traces)
		}
		node := f.ClassWithID(nodeClass)
		if node.Super.Name != "java.lang.Object" || !slices.Equal(node.Fields, nodeFields) || f.ID(node.Statics[0].Data) != nodeID(0) {
			t.Errorf("Node is %+v", node)
		}
	}
}

func android() []byte {
	b := hproftest.New("1.0.3", 4)
	b.Subrecord(hprof.TagHeapInfo, u32('A'), b.Name("app"))
	for kind := hprof.RootInternedString; kind <= hprof.RootVMInternal; kind++ {
		b.Root(kind, nodeID(0))
	}
	b.Root(hprof.RootJNIMonitor, nodeID(0), u32(1), u32(2))
	b.Root(hprof.TagUnreachable, nodeID(1))
	b.Class(hproftest.Class{ID: objectClass, Name: "java.lang.Object", Fields: []hprof.Field{{Name: "shadow$_klass_", Type: hprof.Reference}}})
	b.Class(hproftest.Class{ID: nodeClass, Super: objectClass, Name: "long[]"})
	b.Class(hproftest.Class{ID: nodesClass, Super: objectClass, Name: "a.Node[][]"})
	b.ArrayWithoutData(nodeID(0), hprof.Long, 1000)
	b.ObjectArray(nodeID(1000), nodesClass, 0)
	return b.End()
}

func TestAndroid(t *testing.T) {
	f := open(t, android())
	wantContents(t, f, map[string]int{"[J": 1, "[[La.Node;": 1})
	if o, _ := f.Find(nodeID(0)); o.Length != 1000 || len(o.Data) != 0 || o.Class.ID != nodeClass {
		t.Errorf("the array is %+v", o)
	}
	if len(f.Roots) != 6 || f.Roots[5] != (hprof.Root{Kind: hprof.RootJNIMonitor, Object: nodeID(0), Thread: 1, Frame: 2}) {
		t.Errorf("the roots are %+v", f.Roots)
	}
}

// linkedList is held by a static field, a root and an array. Its last node refers to nothing that the dump has.
func linkedList(idSize, length int, id func(int) mem.Addr) []byte {
	b := hproftest.New("1.0.1", idSize)
	object, node, array, head := id(0), id(1), id(2), id(4)
	b.Class(hproftest.Class{ID: object, Name: "Linked", Fields: nodeFields[:1]})
	b.Class(hproftest.Class{ID: node, Super: object, Loader: head, Name: "a.Node", Fields: nodeFields[1:], Statics: []hprof.Static{{Field: nodeFields[0], Data: b.IDs(head)}}})
	b.LoadClass(array, "a.Node[]")
	b.ObjectArray(id(3), array, 0, head)
	b.Root(hprof.RootUnknown, head)
	for i := range length {
		b.Instance(id(4+i), node, u32(uint32(i)), b.IDs(id(5+i)))
	}
	b.Flush(hprof.TagHeapDump)
	return b.Bytes()
}

func TestIDsThatAreNoAddresses(t *testing.T) {
	const length = 5000
	for name, data := range map[string][]byte{
		"dense":     linkedList(4, length, func(i int) mem.Addr { return 0x50000000 + mem.Addr(i) }),
		"scattered": linkedList(8, length, func(i int) mem.Addr { return mem.Addr(i+1) * 0x9e3779b97f4a7c15 }),
		"sparse":    linkedList(8, length, func(i int) mem.Addr { return mem.Addr(i+1) * (3 << 20) }),
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t, data)
			wantContents(t, f, map[string]int{"a.Node": length, "[La.Node;": 1})
			if !f.Renumbered || len(f.Ranges) != 1 || f.Ranges[0].Size() > 1<<20 {
				t.Errorf("the ranges are %v", f.Ranges)
			}
			head, count := f.Roots[0].Object, 0
			for o, found := f.Find(head); found; o, found = f.Find(f.ID(o.Data[4:])) {
				if !bytes.Equal(o.Data[:4], u32(uint32(count))) {
					t.Fatalf("node %d is %+v", count, o)
				}
				count++
			}
			array, node := objects(f)[0], f.Classes[1]
			if count != length || f.ID(array.Data) != 0 || f.ID(array.Data[f.IDSize:]) != head || f.ID(node.Statics[0].Data) != head || node.Loader != head {
				t.Errorf("%d nodes follow %v; the array is %+v, and the class %+v", count, head, array, node)
			}
		})
	}
}

func TestFindInAnyOrder(t *testing.T) {
	const count = 30_000
	numbers := rand.New(rand.NewPCG(1, 2)).Perm(count)
	for name, number := range map[string]func(int) int{
		"ascending":   func(i int) int { return i },
		"by regions":  func(i int) int { return (count/1000-1-i/1000)*1000 + i%1000 },
		"interleaved": func(i int) int { return i%(count/2)*2 + i/(count/2) },
		"shuffled":    func(i int) int { return numbers[i] },
	} {
		t.Run(name, func(t *testing.T) {
			b := newDump("1.0.2")
			for i := range count {
				if addNode(b, nodeID(number(i))); i%777 == 0 {
					b.Flush(hprof.TagSegment)
				}
			}
			f := open(t, b.End())
			wantContents(t, f, nodes(count))
			for _, id := range []mem.Addr{0, nodeClass, nodeID(5) + 1, nodeID(5) + 8, nodeID(count), 1 << 40} {
				if o, found := f.Find(id); found {
					t.Errorf("found %+v for %v", o, id)
				}
			}
		})
	}
}

// oneLargeRecord has an array in the middle that holds bytes of the caller's choice.
func oneLargeRecord(count int, array []byte) []byte {
	b := newDump("1.0.1")
	addNodes(b, 0, count/2)
	b.PrimitiveArray(nodeID(count/2), hprof.Byte, array)
	addNodes(b, len(array)+count, len(array)+count+count/2)
	b.Flush(hprof.TagHeapDump)
	return b.Bytes()
}

func TestALargeRecordIsShared(t *testing.T) {
	const count = 160_000
	inner := newDump("1.0.2")
	addNodes(inner, 0, count/2)
	// A dump within an array looks like a place to begin.
	for _, array := range [][]byte{make([]byte, 1<<20), inner.End()} {
		var done atomic.Int64
		data := oneLargeRecord(count, array)
		f, err := hprof.Open(t.Context(), data, func(_ string, now, _ int64) { done.Store(now) })
		if err != nil {
			t.Fatal(err)
		}
		wantContents(t, f, map[string]int{"a.Node": count, "[B": 1})
		if len(f.Parts) < 2 || done.Load() == 0 {
			t.Errorf("the parts are %v, and progress came to %d", f.Parts, done.Load())
		}
	}
}

func TestABootLoaderWithAnID(t *testing.T) {
	const boot, own mem.Addr = 0x10, 0x20
	b := hproftest.New("1.0.2", 8)
	b.Class(hproftest.Class{ID: objectClass, Loader: boot, Name: "java/lang/Object"})
	b.Class(hproftest.Class{ID: nodesClass, Super: objectClass, Loader: boot, Name: "java/lang/Class"})
	b.Class(hproftest.Class{ID: nodeClass, Super: objectClass, Loader: own, Name: "a/Node"})
	f := open(t, b.End())
	if got := []mem.Addr{f.Classes[0].Loader, f.Classes[1].Loader, f.Classes[2].Loader}; !slices.Equal(got, []mem.Addr{0, 0, own}) {
		t.Errorf("the loaders are %v", got)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := hprof.Open(ctx, everyRecord(8), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSeveralDumps(t *testing.T) {
	segmented, single := newDump("1.0.2"), newDump("1.0.1")
	for _, b := range []*hproftest.Builder{segmented, single} {
		for _, count := range []int{3, 5} {
			if addNodes(b, 0, count); b == single {
				b.Flush(hprof.TagHeapDump)
			} else {
				b.End()
			}
		}
	}
	for _, data := range [][]byte{segmented.Bytes(), single.Bytes()} {
		wantContents(t, open(t, data), nodes(3), "only the first is read")
	}
	wantContents(t, open(t, slices.Concat(android(), everyRecord(8))), map[string]int{"[J": 1, "[[La.Node;": 1}, "only the first is read")
}
