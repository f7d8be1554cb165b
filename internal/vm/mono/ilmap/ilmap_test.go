package ilmap

import (
	"encoding/binary"
	"slices"
	"testing"

	"corewalk/internal/cil/seqpoint"
	"corewalk/internal/mem"
)

func over(data []byte) *mem.Memory {
	return &mem.Memory{Source: mem.Image{0x1000: data}, Order: binary.LittleEndian, WordSize: 8}
}

func TestValue(t *testing.T) {
	s := NewStream(over([]byte{0x7f, 0x81, 0x02, 0xc1, 0, 0, 3, 0xff, 0xff, 0xff, 0xff, 0xfe}), 0x1000)
	if got, want := []int{s.Value(), s.Value(), s.Value(), s.Value()}, []int{127, 0x102, 1<<24 + 3, -2}; !slices.Equal(got, want) || s.Err() != nil {
		t.Errorf("got %v, %v; want %v", got, s.Err(), want)
	}
	if s.Value(); s.Err() == nil {
		t.Error("a read past the end succeeded")
	}
}

func TestFineTableYieldsWhereItContradicts(t *testing.T) {
	// The statement at IL 8 throws, and its code has been moved behind that of the one at IL 20.
	at := func(native, il int) seqpoint.Point { return seqpoint.Point{Native: native, IL: il} }
	m := Map{
		Statements: []seqpoint.Point{at(10, 0), at(50, 8), at(30, 20)},
		Fine:       []seqpoint.Point{at(10, 0), at(14, 2), at(14, 3), at(30, 20), at(52, 20)},
	}
	for native, want := range map[int]int{9: -1, 10: 0, 15: 3, 31: 20, 60: 8} {
		if got, ok := m.ILOffset(native); ok != (want >= 0) || ok && got != want {
			t.Errorf("at %d: got %d, %v; want %d", native, got, ok, want)
		}
	}
}

func TestStreamReadsAcrossPiecesAndMoves(t *testing.T) {
	s := NewStream(&mem.Memory{Source: mem.Image{0x1000: {1, 0x81}, 0x1002: {2, 3, 4}}, Order: binary.LittleEndian, WordSize: 8}, 0x1000)
	got := []int{s.Value(), s.Value()}
	s.Skip(1)
	got = append(got, s.Value())
	s.MoveTo(0x1000)
	got = append(got, s.Value())
	s.Failf("enough")
	if got, want := append(got, s.Value()), []int{1, 0x102, 4, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte{0x1a, 2, 20, 10, 0x80, 0x01, 3, 4})
	f.Add([]byte{4, 9, 1, 0, 4, 1, 1, 5, 0x70, 8, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0})
	f.Fuzz(func(_ *testing.T, data []byte) {
		var m Map
		m.Statements, _ = ReadStatements(over(data), 0x1000)
		m.ReadDebugRecord(NewStream(over(data), 0x1000))
		m.ReadAOTDebugRecord(NewStream(over(data), 0x1000), func() (int, bool) { return 2, true })
		m.ILOffset(len(data))
	})
}
