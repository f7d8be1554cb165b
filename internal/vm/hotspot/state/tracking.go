package state

import (
	"iter"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/nmt"
)

// Tracking implements vm.StateReader.
func (s *Reader) Tracking(chunks iter.Seq[model.Chunk]) *model.Tracking {
	return (&nmt.Reader{Memory: s.Memory, Libjvm: s.Libjvm, Tables: s.Tables, Gaps: s.Gaps}).Read(chunks)
}
