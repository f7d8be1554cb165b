package gc

import (
	"errors"
	"math/bits"
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type generationalLayout struct {
	Good       mem.Offset `vm:"ZGlobalsForVMStructs::_ZPointerLoadGoodMask"`
	ThreadSize mem.Offset `vm:"sizeof JavaThread"`
}

// colour is the lowest 16 bits of a reference in the heap of generational ZGC.
type colour uint16

const (
	// One of the four remapped bits is set, or on arm64 all but one. Its index has the parity of
	// the old generation's last relocation in bit 1, and that of the young's in bit 0.
	remappedShift        = 12
	remappedMask  colour = 0xf << remappedShift
	oldParity            = 0b10
	youngParity          = 0b01
	// Both remembered bits are set in a reference from one old object to another.
	rememberedMask colour = 0b11 << 4
	colourBits            = 16
)

// lowColours resolves the references of generational ZGC, whose colour lies below the address.
type lowColours struct {
	z          *zHeap
	threadSize mem.Offset
	young, old *forwardingTable
	inverted   bool
	// current is the index of the remapped bit that references get now.
	current int
	// watermarks holds the *watermark of each thread.
	watermarks sync.Map
}

func (z *zHeap) openGenerational(r *mem.Reader) oop.Resolver {
	l := vmstructs.LayoutOf[generationalLayout](r, z.tables)
	z.view = z.offsetMask + 1
	good := colour(z.global(r, l.Good)) & remappedMask
	c := &lowColours{z: z, threadSize: l.ThreadSize, inverted: bits.OnesCount16(uint16(good)) > 1}
	c.current = c.remapped(good)
	c.findTables(r)
	return c
}

// findTables finds the generations, which the VM does not export. Each begins with its id, pointers
// to the heap's allocator and page table, and its forwarding table.
func (c *lowColours) findTables(r *mem.Reader) {
	const youngID, oldID = 0, 1
	z := c.z
	allocator, pageTable := z.heap.Add(z.layout.Allocator), z.heap.Add(z.layout.PageTable)
	for slot, value := range z.memory.Words(mem.Span(z.heap, z.layout.HeapSize)) {
		if value != allocator || r.Ptr(slot+zWord) != pageTable || r.U64(slot+2*zWord)-1 >= z.granules {
			continue
		}
		switch r.U8(slot - zWord) {
		case youngID:
			c.young = z.forwardingTable(r, slot+2*zWord)
		case oldID:
			c.old = z.forwardingTable(r, slot+2*zWord)
		}
	}
	if c.young == nil || c.old == nil || c.young.entries == 0 || c.old.entries == 0 {
		r.Fail(z.tables.Version.Refuse("lays out ZGC's generations in a way that is not known"))
	}
}

func (c *lowColours) remapped(of colour) int {
	if c.inverted {
		of = ^of
	}
	return bits.TrailingZeros16(uint16(of&remappedMask)) - remappedShift
}

func (c *lowColours) Resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	switch {
	case stored>>colourBits == 0:
		return 0
	case stored>>1 <= c.z.offsetMask: // has no colour
		return stored
	case c.inverted:
		return c.remap(r, stored>>colourBits, colour(stored))
	default: // on x86 the address begins just above the bit that is set
		return c.remap(r, stored>>(remappedShift+1+c.remapped(colour(stored))), colour(stored))
	}
}

// ResolveLocal implements oop.LocalResolver: references in frames have no colour of their own.
func (c *lowColours) ResolveLocal(r *mem.Reader, home oop.Home, stored mem.Addr) mem.Addr {
	switch {
	case !c.z.reserved.Contains(stored):
		return c.Resolve(r, stored)
	case home.EntryGuard != 0:
		return c.remap(r, stored, colour(r.U32(home.EntryGuard)))
	case home.ChunkData != 0:
		return c.remap(r, stored, colour(r.Ptr(home.ChunkData)))
	case home.Thread != 0:
		return c.remap(r, stored, c.watermark(r, home.Thread).colourAt(home.SP))
	default:
		return stored
	}
}

func (c *lowColours) remap(r *mem.Reader, addr mem.Addr, of colour) mem.Addr {
	missed := c.remapped(of) ^ c.current
	if missed == 0 || !c.z.reserved.Contains(addr) {
		return addr
	}
	offset, table := addr&c.z.offsetMask, c.old
	// After a relocation of each generation, at most one of them has emptied the object's page.
	if missed == youngParity || (missed != oldParity && of&rememberedMask != rememberedMask && c.young.at(r, offset) != 0) {
		table = c.young
	}
	return c.z.view | table.follow(r, offset)
}

// watermark says which colour the references in each part of a thread's stack have. A thread mends
// its frames only as it returns to them.
type watermark []colouredFrames

// colouredFrames are those up to and including the frame with stack pointer upTo, or all if that is zero.
type colouredFrames struct {
	colour colour
	upTo   mem.Addr
}

func (w watermark) colourAt(sp mem.Addr) colour {
	for _, frames := range w {
		if frames.upTo == 0 || sp <= frames.upTo {
			return frames.colour
		}
	}
	return 0
}

// The words of a ZStackWatermark, which the VM does not export.
const (
	watermarkState    = 1 // the colour, and in the lowest bit whether all frames have it
	watermarkThread   = 4
	watermarkIterator = 5 // whose second word is the last frame that was mended
	watermarkWords    = 64
	// After a lock come three older colours, each with its bound, and the index of the newest.
	olderColours = 3
)

func (c *lowColours) watermark(r *mem.Reader, thread mem.Addr) watermark {
	if known, ok := c.watermarks.Load(thread); ok {
		found, _ := known.(watermark)
		return found
	}
	search := c.z.memory.Search()
	for slot, candidate := range search.Words(mem.Span(thread, c.threadSize)) {
		if owner, _ := search.Ptr(c.z.word(candidate, watermarkThread)); owner != thread || mem.Span(thread, c.threadSize).Contains(candidate) {
			continue
		}
		if found := c.readWatermark(r, r.Ptr(slot)); found != nil {
			c.watermarks.Store(thread, found)
			return found
		}
	}
	r.Fail(errors.New("the thread's record of ZGC's colours was not found"))
	return nil
}

func (c *lowColours) readWatermark(r *mem.Reader, record mem.Addr) watermark {
	words := c.z.readWords(record, watermarkWords)
	isColour := func(word mem.Addr) bool { return word&^0xfff0 == 0 && colour(word)&remappedMask != 0 }
	if len(words) <= watermarkIterator {
		return nil
	}
	state := mem.Addr(c.z.memory.Metadata().Reader().U32(c.z.word(record, watermarkState)))
	if !isColour(state >> 1) {
		return nil
	}
	if state&1 != 0 {
		return watermark{{colour: colour(state >> 1)}}
	}
	found := watermark{{colour(state >> 1), r.Ptr(words[watermarkIterator] + zWord)}}
	for older := words[watermarkIterator+1:]; len(older) > 2*olderColours; older = older[1:] {
		if newest := uint32(older[2*olderColours]); isColour(older[0]) && newest < olderColours {
			for i := int(newest); i >= 0; i-- {
				found = append(found, colouredFrames{colour(older[2*i]), older[2*i+1]})
			}
			return found
		}
	}
	return nil
}
