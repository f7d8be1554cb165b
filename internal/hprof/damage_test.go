package hprof_test

import (
	"slices"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/mem"
)

const (
	nodeRecord = 25 + 12
	lengthAt   = 5
)

// threeSegments has 100 nodes in each. It returns their offsets, and that of the end marker.
func threeSegments() (data []byte, at [4]int) {
	b := newDump("1.0.2")
	for i := range 3 {
		addNodes(b, 100*i, 100*i+100)
		at[i] = b.Flush(hprof.TagSegment)
	}
	at[3] = len(b.Bytes())
	return b.End(), at
}

func TestCutAndDamagedSegments(t *testing.T) {
	whole, at := threeSegments()
	patch := func(offset int, with ...byte) []byte {
		return slices.Concat(whole[:offset], with, whole[offset+len(with):])
	}
	node := func(segment, number int) int { return at[segment] + hprof.RecordHeader + number*nodeRecord }
	for name, test := range map[string]struct {
		data  []byte
		nodes int
		gaps  []string
	}{
		"no end marker":            {whole[:at[3]], 300, []string{"cut off"}},
		"cut in the end marker":    {whole[:at[3]+4], 300, []string{"cut off"}},
		"cut between segments":     {whole[:at[2]], 200, []string{"cut off"}},
		"cut between objects":      {whole[:node(2, 10)], 210, []string{"cut off"}},
		"cut in an object":         {whole[:node(2, 10)+30], 210, []string{"nothing whole after"}},
		"a tail of zeros":          {patch(node(1, 10), make([]byte, len(whole)-node(1, 10))...), 110, []string{"nothing whole after"}},
		"a hole of zeros":          {patch(node(1, 90), make([]byte, node(2, 10)-node(1, 90))...), 280, []string{"749 bytes"}},
		"a length left zero":       {patch(at[1]+lengthAt, 0, 0, 0, 0), 300, nil},
		"killed before the length": {patch(at[2]+lengthAt, 0, 0, 0, 0)[:node(2, 50)], 250, []string{"cut off"}},
		"a length too short":       {patch(at[1]+lengthAt, u32(100)...), 300, nil},
		"a length too long":        {patch(at[1]+lengthAt, 0x7f), 300, []string{"shorter than its header"}},
		"whole records dropped":    {slices.Concat(whole[:node(1, 10)], whole[node(1, 12):]), 298, []string{"shorter than its header"}},
		"dropped from the last":    {slices.Concat(whole[:node(2, 10)], whole[node(2, 12):]), 298, []string{"shorter than its header"}},
		"a segment as a string":    {patch(at[1], hprof.TagString), 300, []string{"damaged"}},
		"the first as a dump":      {patch(at[0], hprof.TagHeapDump), 300, nil},
		"the second as a dump":     {patch(at[1], hprof.TagHeapDump), 300, nil},
		"a segment without a tag":  {patch(at[1], 0x77), 300, []string{"9 bytes"}},
		"an unknown subrecord":     {patch(node(1, 10), 0x77), 299, []string{"37 bytes"}},
		"an unaligned id":          {patch(node(1, 10)+8, 1), 299, []string{"1 object: their ids"}},
		"a far id":                 {patch(node(1, 10)+1, 0x70), 300, nil},
		"an id past all addresses": {patch(node(1, 10)+1, 0xff), 299, []string{"1 object: their ids"}},
	} {
		t.Run(name, func(t *testing.T) { wantContents(t, open(t, test.data), nodes(test.nodes), test.gaps...) })
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	for _, whole := range [][]byte{everyRecord(4), android(), linkedList(8, 3, nodeID)} {
		for size := range whole {
			f, err := hprof.Open(t.Context(), whole[:size], nil)
			if err != nil {
				continue
			}
			if checkPromises(t, f); len(f.Gaps) == 0 {
				t.Errorf("no gap for %d of %d bytes", size, len(whole))
			}
		}
	}
}

func TestAnArrayThatSwallowsRecords(t *testing.T) {
	b := newDump("1.0.2")
	b.Flush(hprof.TagSegment)
	b.PrimitiveArray(nodeID(0), hprof.Byte, make([]byte, 8))
	addNodes(b, 1, 101)
	at := b.Flush(hprof.TagSegment)
	data := b.End()
	copy(data[at+hprof.RecordHeader+13:], u32(8+5*nodeRecord))
	wantContents(t, open(t, data), nodes(100), "damaged")
}

func TestRecordsThatDisagree(t *testing.T) {
	const other mem.Addr = 0x800
	id := nodeID(1)
	for name, test := range map[string]struct {
		add  func(b *hproftest.Builder)
		want map[string]int
		gaps []string
	}{
		"a repeated id":  {func(b *hproftest.Builder) { b.ObjectArray(nodeID(0), nodesClass) }, nodes(1), []string{"1 object: others have the same ids"}},
		"a class's id":   {func(b *hproftest.Builder) { addNode(b, nodesClass) }, nodes(1), []string{"1 object: others have the same ids"}},
		"too few bytes":  {func(b *hproftest.Builder) { b.Instance(id, nodeClass, u32(1)) }, nodes(1), []string{"1 object: each has a record that does not fit"}},
		"too many bytes": {func(b *hproftest.Builder) { b.Instance(id, nodeClass, b.IDs(0, 0)) }, nodes(2), []string{"some fields of 1 object"}},
		"an instance of an array class": {
			func(b *hproftest.Builder) { b.Instance(id, nodesClass) }, nodes(1), []string{"does not fit"},
		},
		"an array of a plain class": {
			func(b *hproftest.Builder) { b.ObjectArray(id, nodeClass) }, nodes(1), []string{"does not fit"},
		},
		"two classes with one id": {
			func(b *hproftest.Builder) { b.Class(hproftest.Class{ID: nodeClass}) }, nodes(1), []string{"another class has the same id"},
		},
		"a class that is only named": {
			func(b *hproftest.Builder) { b.LoadClass(other, "a/Lost"); b.Instance(id, other, u32(1)) },
			map[string]int{"a.Node": 1, "a.Lost": 1}, []string{"some fields of 1 object"},
		},
		"an array class that is only named": {
			func(b *hproftest.Builder) { b.LoadClass(other, "[[I"); b.ObjectArray(id, other, 0) },
			map[string]int{"a.Node": 1, "[[I": 1}, nil,
		},
		"a class without a name": {
			func(b *hproftest.Builder) { b.Class(hproftest.Class{ID: other}); b.ObjectArray(id, other) },
			map[string]int{"a.Node": 1, "[Lunnamed-class-0x800;": 1}, []string{"the names of 1 class"},
		},
		"no superclass": {
			func(b *hproftest.Builder) { b.Class(hproftest.Class{ID: other, Super: 8, Name: "A"}) }, nodes(1), []string{"the superclass of 1 class"},
		},
		"a cycle of superclasses": {
			func(b *hproftest.Builder) {
				b.Class(hproftest.Class{ID: other, Super: other + 8, Name: "A"})
				b.Class(hproftest.Class{ID: other + 8, Super: other, Name: "B"})
			}, nodes(1), []string{"the superclass of 1 class"},
		},
		"no frame": {
			func(b *hproftest.Builder) { b.Record(hprof.TagTrace, u32(1), u32(1), u32(1), b.IDs(5)) }, nodes(1), []string{"the names of 1 frame"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newDump("1.0.2")
			addNode(b, nodeID(0))
			test.add(b)
			wantContents(t, open(t, b.End()), test.want, test.gaps...)
		})
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range [][]byte{everyRecord(4), everyRecord(8), android(), linkedList(4, 9, func(i int) mem.Addr { return mem.Addr(i + 1) })} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := hprof.Open(t.Context(), data, nil); err == nil {
			checkPromises(t, file)
		}
	})
}
