package process

import "corewalk/internal/mem"

// Fresh returns memory that reads a running process anew each time, with no pause. It is for watching a counter.
// For any other target it is the runtime's metadata.
func (p *Process) Fresh() *mem.Memory {
	live, running := p.Backend.(Live)
	if !running {
		return p.Memory.Metadata()
	}
	return &mem.Memory{Source: uncached{live}, Order: p.Memory.Order, WordSize: p.Memory.WordSize}
}

type uncached struct{ live Live }

// View implements mem.Source.
func (u uncached) View(addr mem.Addr, size int) ([]byte, error) {
	data := make([]byte, min(size, BulkRead))
	n, err := u.live.ReadAt(data, addr)
	if n == 0 {
		return nil, err
	}
	return data[:n], nil
}
