package core

import (
	"sort"
	"sync/atomic"

	"corewalk/internal/mem"
)

const (
	hintCount = 1 << 12
	hintShift = 16
)

// source reads a core's memory.
type source struct {
	regions []region
	// fallback, if set, is asked for the mapped pages that the core does not hold.
	fallback func(fault *mem.Fault, size int) ([]byte, error)
	// hints remembers the region last found for each hash of an address. Once warm it is only read,
	// so that threads don't contend for it.
	hints [hintCount]atomic.Int32
}

// View implements mem.Source.
func (s *source) View(addr mem.Addr, size int) ([]byte, error) {
	hint := &s.hints[addr>>hintShift%hintCount]
	if i := int(hint.Load()); i < len(s.regions) {
		if data := s.regions[i].view(addr, size); data != nil {
			return data, nil
		}
	}
	i := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].End > addr })
	if i == len(s.regions) {
		return nil, &mem.Fault{Addr: addr, Reason: mem.Unmapped, Resume: ^mem.Addr(0)}
	}
	r := &s.regions[i]
	if addr < r.Start {
		return nil, &mem.Fault{Addr: addr, Reason: mem.Unmapped, Resume: r.Start}
	}
	if data := r.view(addr, size); data != nil {
		hint.Store(int32(i))
		return data, nil
	}
	fault := &mem.Fault{Addr: addr, Reason: mem.NotDumped, Resume: r.End}
	if r.uncopied {
		fault.Reason = mem.Uncopied
	} else if addr < r.savedEnd {
		fault.Reason, fault.Resume = mem.CutOff, r.savedEnd
	}
	if s.fallback != nil {
		return s.fallback(fault, size)
	}
	return nil, fault
}

func (r *region) view(addr mem.Addr, size int) []byte {
	if offset := uint64(addr - r.Start); offset < uint64(len(r.data)) {
		rest := r.data[offset:]
		size = min(size, len(rest))
		return rest[:size:size]
	}
	return nil
}
