package nmt

import (
	"iter"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// What tracking puts before and after a block. The offsets are those of 64 bits.
const (
	headerSize, footerSize = 16, 2

	categoryOffset, canaryOffset = 12, 14
	// liveCanary marks the header of a block that is in use. Before JDK 17 nothing tells a header from other data.
	liveCanary = 0xe99e
)

// addHeaders adds each block of malloc's to the category that its header names. It reports whether there were any.
func (n *Reader) addHeaders(categories []model.TrackedCategory, chunks iter.Seq[model.Chunk]) bool {
	if chunks == nil || n.Memory.WordSize != 8 {
		return false
	}
	var blocks int64
	for chunk := range chunks {
		room := chunk.End.Sub(chunk.Data) + n.Memory.WordSize // a chunk also has the first word of the next
		r := n.Memory.Reader()
		if chunk.State != model.ChunkUsed || room < headerSize+footerSize || r.U16(chunk.Data.Add(canaryOffset)) != liveCanary {
			continue
		}
		size, category := mem.Offset(r.Word(chunk.Data)), int(r.U8(chunk.Data.Add(categoryOffset)))
		if r.Err() == nil && 0 <= size && size <= room-headerSize-footerSize && category < len(categories) {
			addMalloc(&categories[category], int64(size))
			blocks++
		}
	}
	addMalloc(named(categories, trackingCost), blocks*n.costOfBlock())
	if arenas := named(categories, arenaChunks); arenas != nil {
		arenas.Note = "with the arenas of every category"
	}
	// Other data may look like a header by chance, but a JVM has thousands.
	const fewestBlocks = 500
	return blocks >= fewestBlocks
}
