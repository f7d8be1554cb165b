package eventlog

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"
	"time"

	"corewalk/internal/mem"
)

// busyRing is the log of a VM that writes some events just before one of the reads.
type busyRing struct {
	Log
	data                 []byte
	written, readsBefore int
}

func (b *busyRing) write(events int) {
	at := func(addr mem.Addr) []byte { return b.data[addr-b.counts:] }
	for range events {
		index := b.written % b.length
		b.written++
		binary.LittleEndian.PutUint64(at(b.record(index)), math.Float64bits(float64(b.written)))
		copy(at(b.textSlot(index).Add(b.wordSize)), fmt.Sprint(b.written))
		binary.LittleEndian.PutUint32(at(b.counts+4), uint32(b.written%b.length))
		binary.LittleEndian.PutUint32(at(b.counts+8), uint32(min(b.written, b.length)))
	}
}

func (b *busyRing) View(addr mem.Addr, size int) ([]byte, error) {
	if b.readsBefore--; b.readsBefore == -1 {
		b.write(4)
	}
	return mem.Image{b.counts: b.data}.View(addr, size)
}

func TestRingThatIsWrittenMeanwhileHasNoHole(t *testing.T) {
	const length, mostReads = 10, 40
	for readsBefore := range mostReads {
		ring := &busyRing{Log: Log{wordSize: 8, stride: 64, counts: 0x1000, records: 0x1040, length: length}, data: make([]byte, 4096), readsBefore: readsBefore}
		ring.write(25)
		events := ring.Last(&mem.Memory{Source: ring, Order: binary.LittleEndian, WordSize: 8}, length)
		if len(events) != length {
			t.Fatalf("after %d reads: got %v", readsBefore, events)
		}
		for i, event := range events {
			if want := events[0].Age + time.Duration(i)*time.Second; event.Age != want || event.Text != fmt.Sprint(want.Seconds()) {
				t.Fatalf("after %d reads: got %v", readsBefore, events)
			}
		}
	}
}
