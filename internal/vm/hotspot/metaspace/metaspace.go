// Package metaspace reads which chunks of Metaspace a class loader has filled. The VM exports none of these structures,
// so each chunk is checked, and the caller should check that classes lie in their loader's chunks.
package metaspace

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

var errNoChunk = errors.New("a chunk of Metaspace is damaged, or not laid out as in OpenJDK")

// The releases in which the structures changed.
const (
	oneListSince = 11
	arenasSince  = 16
)

// Used returns the filled part of each chunk of a ClassLoaderData. LoaderField is the address of its field _class_loader.
func Used(r *mem.Reader, tables *vmstructs.Tables, loaderField mem.Addr) (used []mem.Range) {
	release, word := tables.Version.Feature, tables.Memory.WordSize
	// The data's space follows its loader, and has two allocators: for classes, and for the rest.
	spaceAt, allocatorsAt := word, 2*word
	if release < oneListSince {
		spaceAt, allocatorsAt = 2*word, 0
	}
	space := r.Ptr(loaderField.Add(spaceAt))
	if space == 0 {
		return nil
	}
	for i := range mem.Offset(2) {
		switch allocator := r.Ptr(space.Add(allocatorsAt + i*word)); {
		case allocator == 0:
		case release >= arenasSince:
			used = append(used, arenaChunks(r, firstOfArena(r, tables.Memory, allocator), word)...)
		case release >= oneListSince:
			used = append(used, listedChunks(r, r.Ptr(allocator.Add(2*word)), word, linksInHeader*word+checksInHeader)...)
		default: // a list for each size of chunk
			for size := range mem.Offset(4) {
				used = append(used, listedChunks(r, r.Ptr(allocator.Add((2+size)*word)), word, linksInHeader*word)...)
			}
		}
	}
	return used
}

// Before there were arenas, a chunk began with its header: its size in words, the next chunk, two more links, and
// its top. With one list came some bytes of checks.
const linksInHeader, checksInHeader = 5, 24

func listedChunks(r *mem.Reader, first mem.Addr, word, header mem.Offset) (used []mem.Range) {
	for chunk := range vmstructs.Chain(r, first, word) {
		top, end := r.Ptr(chunk.Add(4*word)), chunk.Add(mem.Offset(r.Word(chunk))*word)
		if top < chunk.Add(header) || top > end {
			r.Fail(errNoChunk)
		}
		used = append(used, mem.Range{Start: chunk.Add(header), End: top})
	}
	return used
}

// firstOfArena returns the head of an arena's list, which a count follows. Some releases have two words before the
// list, and others three.
func firstOfArena(r *mem.Reader, memory *mem.Memory, arena mem.Addr) mem.Addr {
	word := memory.WordSize
	for at := 2 * word; at <= 3*word; at += word {
		if header := r.Ptr(arena.Add(at)); isInUse(memory.Search().Reader(), header, word) {
			return header
		}
	}
	if r.U32(arena.Add(3*word)) != 0 { // an empty list has zero there either way
		r.Fail(errNoChunk)
	}
	return 0
}

func isInUse(r *mem.Reader, header mem.Addr, word mem.Offset) bool {
	const smallestChunk, largestChunk, inUse = 1 << 9, 16 << 20, 1
	start, words, committed := r.Ptr(header), r.Word(header.Add(word)), r.Word(header.Add(2*word))
	return start%smallestChunk == 0 && words <= committed && committed <= uint64(largestChunk/word) && r.U8(header.Add(3*word+1)) == inUse && r.Err() == nil
}

// arenaChunks reads headers that lie apart from their chunks. One has the chunk's address, its used and its committed
// words, its level and state, its node, and the previous and the next header.
func arenaChunks(r *mem.Reader, first mem.Addr, word mem.Offset) (used []mem.Range) {
	for header := range vmstructs.Chain(r, first, 6*word) {
		if !isInUse(r, header, word) {
			r.Fail(errNoChunk)
		}
		used = append(used, mem.Span(r.Ptr(header), mem.Offset(r.Word(header.Add(word)))*word))
	}
	return used
}
