package live

import (
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	pageSize = 4096
	// defaultCache is the most bytes of pages that are kept.
	defaultCache = 256 << 20
	// largestPiece is the most that one View of a bulk read allocates.
	largestPiece = 4 << 20
)

// pages reads a process's memory through a cache.
type pages struct {
	space *addressSpace
	owner *process.Process

	mutex sync.RWMutex
	// cache holds, for each page, the bytes from its start to the end of the read that fetched it.
	cache map[mem.Addr][]byte
	limit mem.Offset
}

func newPages(space *addressSpace, p *process.Process) *pages {
	return &pages{space: space, owner: p, cache: map[mem.Addr][]byte{}, limit: defaultCache}
}

// LimitCache implements process.Live.
func (p *pages) LimitCache(bytes mem.Offset) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.limit = bytes
}

// View implements mem.Source.
func (p *pages) View(addr mem.Addr, size int) ([]byte, error) {
	if size > process.BulkRead {
		return p.bulk(addr, size)
	}
	page := addr.AlignDown(pageSize)
	p.mutex.RLock()
	data := p.cache[page]
	p.mutex.RUnlock()
	if data == nil {
		if data = p.fetch(page, int(addr-page)+size); data == nil {
			return nil, p.fault(addr)
		}
	}
	data = data[addr-page:]
	size = min(size, len(data))
	return data[:size:size], nil
}

// fetch caches the pages that cover size bytes, up to the first that is cached already.
func (p *pages) fetch(page mem.Addr, size int) []byte {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if data := p.cache[page]; data != nil {
		return data
	}
	if mem.Offset(len(p.cache))*pageSize >= p.limit {
		clear(p.cache)
	}
	length := pageSize
	for length < size && p.cache[page+mem.Addr(length)] == nil {
		length += pageSize
	}
	data := make([]byte, length)
	n, _ := p.space.read(data, page)
	for offset := 0; offset < n; offset += pageSize {
		p.cache[page+mem.Addr(offset)] = data[offset:n]
	}
	return p.cache[page]
}

func (p *pages) bulk(addr mem.Addr, size int) ([]byte, error) {
	mapping, ok := p.owner.MappingAt(addr)
	if size = min(size, largestPiece); ok && mapping.Read {
		size = int(min(mem.Offset(size), mapping.End.Sub(addr)))
	} else if _, err := p.ReadAt(make([]byte, 1), addr); err != nil { // a hole should cost no buffer
		return nil, err
	}
	data := make([]byte, size)
	n, err := p.ReadAt(data, addr)
	if n == 0 {
		return nil, err
	}
	return data[:n:n], nil
}

// ReadAt implements process.Live.
func (p *pages) ReadAt(buffer []byte, addr mem.Addr) (int, error) {
	for done := 0; done < len(buffer); {
		n, _ := p.space.read(buffer[done:], addr+mem.Addr(done))
		if n == 0 {
			return done, p.fault(addr + mem.Addr(done))
		}
		done += n
	}
	return len(buffer), nil
}

func (p *pages) fault(addr mem.Addr) *mem.Fault {
	fault := &mem.Fault{Addr: addr, Reason: mem.Unmapped}
	if p.space.readAfterExit.Load() {
		fault.Reason, fault.Resume = mem.Ended, ^mem.Addr(0)
	} else if mapping, ok := p.owner.MappingAt(addr); !ok {
		fault.Resume = p.owner.NextMapped(addr)
	} else if !mapping.Read {
		fault.Resume = mapping.End
	}
	return fault
}

// forget drops the pages that the process can have changed. The code and tables of modules stay.
func (p *pages) forget() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	kept := map[mem.Addr][]byte{}
	for page, data := range p.cache {
		if p.isConstant(page) && p.isConstant(page+mem.Addr(len(data))-1) {
			kept[page] = data
		}
	}
	p.cache = kept
}

func (p *pages) isConstant(addr mem.Addr) bool {
	mapping, _ := p.owner.MappingAt(addr)
	return mapping.Path != "" && !mapping.Write && p.owner.ModuleAt(addr) != nil
}
