package damage

import (
	"encoding/binary"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// junk is a word that may have been overwritten with the program's data.
type junk struct {
	model.Junk
	// kept is the part that a pack may hold. Of a private word that is the top two bytes, which show it to be no address.
	kept mem.Range
	// whole is false in a pack that has only those.
	whole bool
	// value is also known of a private word, if that is whole.
	value uint64
}

func (f *finder) readJunk(word mem.Range) (junk, bool) {
	const topSize, addressSize = 2, 8
	value, whole := f.read(word)
	found := junk{Junk: model.Junk{Value: value, Size: word.Size()}, kept: word, whole: whole, value: value}
	if word.Size() != addressSize || whole && (!mem.Addr(value).IsData() || isUntaggedFill(value)) {
		return found, whole
	}
	found.Junk, found.kept = model.Junk{Size: word.Size(), Private: true}, mem.Span(word.End.Add(-topSize), topSize)
	if f.search.Order == binary.BigEndian {
		found.kept = mem.Span(word.Start, topSize)
	}
	top, ok := f.read(found.kept)
	return found, ok && mem.Addr(top<<48).IsData()
}

// isUntaggedFill reports whether a word is one repeated byte but for its lowest bits, which a collector clears as its own tags.
func isUntaggedFill(word uint64) bool {
	const tags, eachByte = 7, 0x0101010101010101
	return (word^word>>56*eachByte)&^tags == 0
}

// causedFault reports whether the fault came from following a word to an address. A pack has a private word only if it did.
func (f *finder) causedFault(word junk, target mem.Addr, reach mem.Offset) bool {
	return !word.whole || f.faultedAt(target, reach)
}
