package owners

import (
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// A z_stream has about 100 bytes. Its state has the large blocks among its first fields.
const (
	largestStream = 256
	stateFields   = 128
	leastWindow   = 512
)

// addZlibBlocks gives whoever has a z_stream, or a small record that begins with the address of one, the blocks that zlib has allocated for it.
func (c *Claims) addZlibBlocks(s *scanner) {
	for _, outer := range c.claims {
		if outer.place != inMalloc || outer.Size() > largestStream || outer.rank == lang.Leases {
			continue
		}
		stream, _ := s.blocks.chunkAt(outer.Start)
		inner := s.zlibBlocks(stream, outer.zlib)
		if inner == nil {
			if wrapped, ok := s.chunkIn(stream.Data); ok && wrapped.Size() <= largestStream {
				if inner = s.zlibBlocks(wrapped, false); inner != nil {
					inner = append(inner, wrapped.Range)
				}
			}
		}
		for _, outer.Range = range inner {
			c.claims = append(c.claims, outer)
		}
	}
}

// chunkIn returns the used chunk whose address a slot has.
func (s *scanner) chunkIn(slot mem.Addr) (model.Chunk, bool) {
	addr, _ := s.wordAt(slot)
	chunk, found := s.blocks.chunkAt(addr)
	return chunk, found && chunk.State == model.ChunkUsed && chunk.Data == addr
}

// zlibBlocks proves a stream by its state, which points back to it. Before zlib 1.2.9 an inflater's does not, and must be known to be one.
func (s *scanner) zlibBlocks(stream model.Chunk, known bool) (blocks []mem.Range) {
	const leastState, largestOldState = 4096, 10000
	// The state comes earlier where zlib's counters have 32 bits, as in the copy that JDK 8 has.
	for _, offset := range []mem.Offset{56, 40} {
		addr, _ := s.wordAt(stream.Data.Add(offset))
		// zlib-ng has all in one block, in which the state is aligned.
		state, found := s.blocks.chunkAt(addr)
		if !found || state.State != model.ChunkUsed || state.Size() < leastState || stream.End <= stream.Data.Add(offset) {
			continue
		}
		if back, _ := s.wordAt(addr); back != stream.Data && (!known || addr != state.Data || state.Size() > largestOldState) {
			continue
		}
		blocks = append(blocks, state.Range)
		for slot := addr; slot < addr+stateFields; slot += 8 {
			if inner, ok := s.chunkIn(slot); ok && inner.Size() >= leastWindow {
				blocks = append(blocks, inner.Range)
			}
		}
		return blocks
	}
	return nil
}
