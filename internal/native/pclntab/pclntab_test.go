package pclntab

import (
	"encoding/binary"
	"testing"

	"corewalk/internal/mem"
)

// The tests of the unwinder read real tables. This one has a single function, of 16 bytes at 0x9000.
func sample() []byte {
	data := make([]byte, 0x200)
	for at, value := range map[int]uint64{
		0: 0x1100, moduleNames: 0x1148, moduleValues: 0x1160, moduleFunctions: 0x1180, moduleIndex: 0x11c0, moduleIndex + word: 2, moduleText: 0x9000,
		0x100: magicGo120, 0x108: 1, 0x148: 'f', 0x160: 0x0c_30_04_02_00, 0x190: 1, 0x1c8: 16,
	} {
		binary.LittleEndian.PutUint64(data[at:], value)
	}
	return data
}

func functionIn(data []byte, pc mem.Addr) *Function {
	memory := &mem.Memory{Source: mem.Image{0x1000: data}, Order: binary.LittleEndian, WordSize: word}
	return Find(memory, []mem.Range{mem.Span(0x1000, 0x100)}).FunctionAt(pc)
}

func TestFrameSizes(t *testing.T) {
	for pc, want := range map[mem.Addr]mem.Offset{0x9000: 0, 0x9003: 0, 0x9004: 24, 0x900f: 24} {
		if got, err := functionIn(sample(), pc).FrameSize(pc); got != want || err != nil {
			t.Errorf("at %v: %d, %v", pc, got, err)
		}
	}
	if f := functionIn(sample(), 0x9010); f != nil {
		t.Errorf("past the end is %+v", f)
	}
}

func FuzzTable(f *testing.F) {
	f.Add(sample())
	f.Fuzz(func(_ *testing.T, data []byte) {
		if function := functionIn(data, 0x9008); function != nil {
			_, _ = function.FrameSize(0x9008)
			function.CallsAt(0x9008)
			function.table.TypeName(function.record)
		}
	})
}
