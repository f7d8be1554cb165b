package footprint

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// isArena reports whether a block of malloc's is an arena's chunk, of a size that the JVM pools. Such a one begins
// with a link and its length, which is a little under a round number. Chunks of other lengths can't be told from other data.
func (f *Reader) isArena(chunk model.Chunk) bool {
	// mostHeaders allows for the chunk's own header, that of the JVM's tracking, and malloc's rounding.
	const slack, trackingHeader, mostHeaders, word = 40, 16, 80, 8
	memory := f.Process.Memory
	room := chunk.End.Sub(chunk.Data) + word // a block also has the first word of the next
	for _, length := range [...]mem.Offset{256 - slack, 1<<10 - slack, 10<<10 - slack, 32<<10 - slack} {
		if memory.WordSize != word || room < length+2*word || room > length+mostHeaders {
			continue
		}
		for _, start := range [...]mem.Addr{chunk.Data, chunk.Data.Add(trackingHeader)} {
			if r := memory.Reader(); mem.Offset(r.Word(start.Add(word))) == length && r.Ptr(start)%word == 0 {
				return true
			}
		}
	}
	return false
}
