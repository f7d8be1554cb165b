package malloc

import (
	"debug/elf"
	"encoding/binary"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// The low bits of a chunk's size.
const (
	previousInUse = 1
	isMapped      = 2
	notInMain     = 4
	flagBits      = 7
)

// smallestPage divides the page size of every system.
const smallestPage = 4096

// target is a process with what has been found of its malloc, short of a walk.
type target struct {
	process *process.Process
	// memory is left out of packs: all that is read here lies among the program's data.
	memory *mem.Memory
	// libc is the program itself if that is linked statically.
	libc *process.Module
	// A chunk starts with a header of two words: the size of the chunk before it if that is free, and its own.
	word, header, alignment, smallest mem.Offset
	page                              mem.Offset
	littleEndian                      bool

	// topOffset is that of the field top in an arena.
	topOffset, arenaSize mem.Offset
	// arenas begins with the main one.
	arenas     []*arena
	parameters parameters
	gaps       []model.Gap
}

func newTarget(p *process.Process) *target {
	word := p.Memory.WordSize
	t := &target{process: p, memory: p.Memory.Search(), word: word, header: 2 * word, alignment: 2 * word, smallest: 4 * word, page: smallestPage}
	t.littleEndian = p.Memory.Order == binary.LittleEndian
	if page := p.Auxv[process.AuxPageSize].Sub(0); page > smallestPage && page&(page-1) == 0 {
		t.page = page
	}
	return t
}

// alignForI386 takes the alignment that glibc has on that CPU since 2.26, where the data of chunks shows it.
func (t *target) alignForI386(top mem.Addr) {
	if t.process.Machine == elf.EM_386 && t.topOffset != olderTopOffset(t.word) && top.Add(t.header)%16 == 0 {
		t.alignment = 16
	}
}

// decode returns the word with which data begins.
func (t *target) decode(data []byte) mem.Addr {
	switch {
	case t.word == 4:
		return mem.Addr(t.memory.Order.Uint32(data))
	case t.littleEndian:
		return mem.Addr(binary.LittleEndian.Uint64(data))
	default:
		return mem.Addr(binary.BigEndian.Uint64(data))
	}
}

// wordAt returns zero for what can't be read. It is for searches, in which zero matches nothing.
func (t *target) wordAt(addr mem.Addr) mem.Addr {
	data, err := t.memory.Bytes(addr, int(t.word))
	if err != nil {
		return 0
	}
	return t.decode(data)
}

// firstChunk returns the first address from addr on at which a chunk can start.
func (t *target) firstChunk(addr mem.Addr) mem.Addr {
	return addr.Add(t.header).AlignUp(t.alignment).Add(-t.header)
}

// bulk returns the memory for a heap.Window.
func (t *target) bulk() heap.Memory { return bulkMemory{t.memory.Source, t} }

type bulkMemory struct {
	mem.Source
	target *target
}

func (b bulkMemory) IsLive() bool { return b.target.process.IsLive() }

func (b bulkMemory) ReadBulk(addr mem.Addr, buffer []byte) ([]byte, error) {
	if b.IsLive() {
		return b.target.process.ReadBulk(addr, buffer)
	}
	return b.target.memory.Bytes(addr, len(buffer))
}

func isAnonymous(m process.Mapping) bool { return m.Path == "" || m.Path == "/anon_hugepage" }

// unclaimed returns the anonymous writable memory outside some ranges.
func (t *target) unclaimed(claimed ...[]mem.Range) (anonymous mem.Ranges) {
	for _, m := range t.process.Mappings {
		if m.Write && isAnonymous(m) {
			anonymous = anonymous.Append(m.Range)
		}
	}
	return anonymous.Without(mem.Union(claimed...))
}
