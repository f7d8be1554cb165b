package heap

import (
	"math/bits"

	"corewalk/internal/mem"
)

// Memory is what a Window reads. A process.Process is one.
type Memory interface {
	mem.Source
	// ReadBulk returns the len(buffer) bytes at addr, in buffer if they must be copied. On a fault it returns those before it.
	ReadBulk(addr mem.Addr, buffer []byte) ([]byte, error)
	// IsLive reports that every read is a copy, which View would keep for ever.
	IsLive() bool
}

// Access is the order in which a Window's user reads.
type Access uint8

// The orders of access.
const (
	InOrder Access = iota
	Scattered
)

const (
	// A core's blocks are views of the mapped file, and cost no memory.
	coreBlockShift, coreBlocks = 22, 1024
	// A live process's blocks are copies. All goroutines together keep scatteredBlocks small ones.
	orderedBlockShift                    = 18
	scatteredBlockShift, scatteredBlocks = 13, 8192
	// overlap lets most objects that cross the end of a block be read from it.
	overlap = 256
)

// Window reads gigabytes of a target in bounded memory, for one goroutine. A read near the last costs
// only a comparison.
type Window struct {
	start mem.Addr
	data  []byte

	memory Memory
	live   bool
	shift  uint
	blocks []block
	err    error
}

type block struct {
	start        mem.Addr
	data, buffer []byte
}

func (b *block) holds(addr mem.Addr, size int) bool {
	return addr >= b.start && addr-b.start < mem.Addr(len(b.data)) && size <= len(b.data)-int(addr-b.start)
}

// NewWindow returns a window on a target's memory.
func NewWindow(memory Memory, access Access) *Window {
	w := &Window{memory: memory, live: memory.IsLive(), shift: coreBlockShift}
	count := coreBlocks
	if w.live && access == InOrder {
		w.shift, count = orderedBlockShift, 2
	} else if w.live {
		w.shift, count = scatteredBlockShift, scatteredBlocks>>bits.Len(uint(Workers()-1))
	}
	w.blocks = make([]block, count)
	return w
}

// At returns at least size bytes from addr on, and maybe many more. They are valid until the next
// call. If it returns nil, Err says why. Read what is larger than a megabyte in pieces.
func (w *Window) At(addr mem.Addr, size int) []byte {
	if at := uint64(addr - w.start); at < uint64(len(w.data)) && int(at)+size <= len(w.data) {
		return w.data[at:]
	}
	return w.move(addr, size)
}

// Err returns the reason for the last failure of At.
func (w *Window) Err() error { return w.err }

func (w *Window) move(addr mem.Addr, size int) []byte {
	b := &w.blocks[int(addr>>w.shift)&(len(w.blocks)-1)]
	start := addr >> w.shift << w.shift
	if !b.holds(addr, size) {
		w.fill(b, start, max(1<<w.shift+overlap, int(addr-start)+size), false)
	}
	if !b.holds(addr, size) { // the block begins with a hole
		w.fill(b, addr, max(1<<w.shift, size), false)
	}
	if !b.holds(addr, size) { // the bytes lie in two pieces of a core
		w.fill(b, addr, size, true)
	}
	if w.start, w.data = b.start, b.data; !b.holds(addr, size) {
		return nil
	}
	return w.data[addr-w.start:]
}

func (w *Window) fill(b *block, start mem.Addr, size int, joined bool) {
	b.start = start
	if !w.live && !joined {
		b.data, w.err = w.memory.View(start, size)
		return
	}
	if cap(b.buffer) < size {
		b.buffer = make([]byte, size)
	}
	b.data, w.err = w.memory.ReadBulk(start, b.buffer[:size])
}
