package mem

import "errors"

// Recorder is a Source that notes what is read, in order to write a pack.
type Recorder interface {
	Source
	// Unrecorded returns the same bytes, with no note taken.
	Unrecorded() Source
	// Want notes memory that the pack should hold, though it was not read through View.
	Want(within Range, as Content)
}

// Content is what a reader knows of some memory. It decides how much of it a pack holds.
type Content uint8

// The kinds of Content.
const (
	// AnyData can be the program's, or left over from it. A pack holds its pointers and small numbers.
	AnyData Content = iota
	// SavedRegisters are AnyData, except to a pack with the values of variables.
	SavedRegisters
	// RuntimeData has no byte that the runtime or the kernel did not write. A pack holds all of it.
	RuntimeData
)

// Search returns the memory to use when scanning for something or trying candidates: what is read
// through it stays out of a pack. Whatever proves the find must then be read again through m,
// so that the same search succeeds in the pack.
func (m *Memory) Search() *Memory {
	if recorder, ok := m.Source.(Recorder); ok {
		return &Memory{Source: recorder.Unrecorded(), Order: m.Order, WordSize: m.WordSize}
	}
	return m
}

// Peek returns a range up to its first hole, through Search. It is for a record whose end only decoding
// tells: read again what was decoded, and a pack holds that but not the padding after it.
func (m *Memory) Peek(within Range) []byte {
	search := m.Search()
	data, err := search.Bytes(within.Start, int(within.Size()))
	if fault, ok := errors.AsType[*Fault](err); ok && within.Contains(fault.Addr) {
		data, _ = search.Bytes(within.Start, int(fault.Addr.Sub(within.Start)))
	}
	return data
}

// Keep asks that a pack hold the pointers and small numbers of a structure, and not only the fields
// that are read today. Its other words can be what an earlier owner of the memory left there.
func (m *Memory) Keep(structure Range) { m.want(structure, AnyData) }

// KeepWhole asks that a pack hold every byte of a range. It is only for memory that is known to hold
// nothing of the program's: not for a block from malloc, which has leftovers in its padding.
func (m *Memory) KeepWhole(within Range) { m.want(within, RuntimeData) }

// want passes a wish on to a pack that is being made, and returns Search.
func (m *Memory) want(within Range, as Content) *Memory {
	recorder, ok := m.Source.(Recorder)
	if !ok {
		return m
	}
	recorder.Want(within, as)
	return m.Search()
}
