package stack

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
)

// chunk is the part of a stack chunk that holds frames.
type chunk struct {
	mem.Range
	packed bool
}

const chunkPage = 4096

// noteChunk says where a stack chunk has its frames. They are packed if they hold all their references
// compressed, as they do once a collector has given the chunk a bitmap in a VM with compressed references.
func (f *Frames) noteChunk(stack mem.Range, packed bool) {
	if slices.Contains(f.values.chunks[stack.Start.AlignDown(chunkPage)], chunk{stack, packed}) {
		return // a damaged chain can lead to it again and again
	}
	for page := stack.Start.AlignDown(chunkPage); page < stack.End; page += chunkPage {
		f.values.chunks[page] = append(f.values.chunks[page], chunk{stack, packed})
	}
}

// ForgetLaterChunks sets the chunks that are known aside. The function that it returns brings them
// back in place of those met meanwhile, so that reading millions of them takes no memory.
func (f *Frames) ForgetLaterChunks() (restore func()) {
	known := f.values.chunks
	f.values.chunks = map[mem.Addr][]chunk{}
	return func() { f.values.chunks = known }
}

// settleHome finds how the frame holds its references.
func (a *Activation) settleHome() {
	sp := a.sp(&a.frame.Regs)
	for _, chunk := range a.values.chunks[sp.AlignDown(chunkPage)] {
		if chunk.Contains(sp) {
			a.packed, a.home = chunk.packed, oop.Home{ChunkData: chunk.End}
			return
		}
	}
	if _, matters := a.objects.Resolver.(oop.LocalResolver); matters {
		a.home = oop.Home{Thread: a.threadAt(sp), SP: a.SP()}
	}
}

// SP returns the sp as the callee found it, after an interpreted one made room for its locals.
func (a *Activation) SP() mem.Addr {
	sp := a.sp(&a.frame.Regs)
	if a.younger == nil || a.cpu.Windowed {
		return sp.Add(-mem.Offset(a.frame.Regs.Extension))
	}
	areas, err := (&Activation{Frames: a.Frames, frame: a.younger}).Areas()
	if extension := sp.Sub(areas.End); err != nil || extension < 0 || extension > maxArea {
		return sp
	}
	return areas.End
}

// reference reads a slot that on a stack holds an uncompressed reference.
func (a *Activation) reference(r *mem.Reader, slot mem.Addr) mem.Addr {
	if a.packed {
		return a.objects.Ref(r, slot)
	}
	return a.resolve(r, r.Ptr(slot))
}

// resolve turns an uncompressed reference into its object's address.
func (a *Activation) resolve(r *mem.Reader, stored mem.Addr) mem.Addr {
	// Compiled code may expand a compressed null without a test, which gives the heap's base.
	if stored == 0 || a.objects.Refs.On && stored == a.objects.Refs.Base {
		return 0
	}
	return a.objects.Local(r, a.home, stored)
}
