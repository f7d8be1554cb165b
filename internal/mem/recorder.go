package mem

// Recorder is a Source that notes what is read, in order to write a pack. Any read is safe: of a plain one, a pack
// holds only what package pack can tell to be harmless, or finds an answer to need.
type Recorder interface {
	Source
	// For returns the same bytes, and notes reads under the later of its own Purpose and the given one.
	For(Purpose) Source
}

// Purpose is why memory is read.
type Purpose uint8

// The purposes, of which a later one overrides an earlier one.
const (
	// ForValue is a plain read. Only a pack with the values of variables holds it whole.
	ForValue Purpose = iota
	// ForScan is a pass over a range. No pack holds it whole.
	ForScan
	// ForMetadata is a read through Memory.Metadata.
	ForMetadata
	// ForKeeping is a call of Memory.KeepWhole.
	ForKeeping
	// ForSearch is a read through Memory.Search.
	ForSearch
)

// Metadata returns the memory through which to read what is proved to be the runtime's own: names, tables and
// the fields of its structures. A pack holds every byte that is read, unless it lies on a stack. Only this and
// KeepWhole can leak: they are not for trying a candidate, nor for the padding of a block from malloc.
func (m *Memory) Metadata() *Memory { return m.readFor(ForMetadata) }

// Search returns memory whose reads a pack leaves out, which keeps the pack small when much is searched.
// Whatever proves the find must then be read again through m, so that the same search succeeds in the pack.
func (m *Memory) Search() *Memory { return m.readFor(ForSearch) }

// Keep has a pack record a whole structure, so that a later release can read more of its fields.
func (m *Memory) Keep(structure Range) {
	if _, recording := m.Source.(Recorder); recording {
		for range m.Pieces(structure) { //nolint:revive // reading is what records it
		}
	}
}

// KeepWhole has a pack hold every byte of a range, even on a stack. It is for what is proved to be metadata, or a
// message that the verdict shows.
func (m *Memory) KeepWhole(within Range) { m.readFor(ForKeeping).Keep(within) }

func (m *Memory) readFor(purpose Purpose) *Memory {
	if recorder, ok := m.Source.(Recorder); ok {
		return &Memory{Source: recorder.For(purpose), Order: m.Order, WordSize: m.WordSize}
	}
	return m
}
