package elfimage

import (
	"debug/elf"
	"errors"
	"fmt"

	"corewalk/internal/mem"
)

// Bounds on the tables of a damaged image.
const (
	maxDynamicSize    = 1 << 16
	maxChain          = 1 << 12
	maxDynamicSymbols = 1 << 22
)

// Dynamic reads what an image offers to the dynamic linker. It needs no file and no section headers.
type Dynamic struct {
	image  *Image
	memory *mem.Memory
	tags   map[elf.DynTag]uint64
}

// Dynamic reads the image's dynamic section.
func (im *Image) Dynamic(memory *mem.Memory) (*Dynamic, error) {
	segment, ok := im.Segment(elf.PT_DYNAMIC)
	if !ok {
		return nil, errors.New("the image is linked statically")
	}
	data, err := memory.Bytes(im.Placed(segment).Start, int(min(segment.FileSize, maxDynamicSize)))
	if err != nil {
		return nil, fmt.Errorf("dynamic section: %w", err)
	}
	d := &Dynamic{image: im, memory: memory, tags: map[elf.DynTag]uint64{}}
	for c := mem.NewCursor(data, im.Order); c.Left() > 0; {
		tag, value := elf.DynTag(c.Word(im.WordSize())), c.Word(im.WordSize())
		if tag == elf.DT_NULL {
			break
		}
		d.tags[tag] = value
	}
	return d, nil
}

// Value returns an entry as it stands, or zero if there is none.
func (d *Dynamic) Value(tag elf.DynTag) uint64 { return d.tags[tag] }

// table returns the address that an entry points to, or zero. glibc adds the bias to most entries
// in place; musl, the vDSO and a file leave them as linked.
func (d *Dynamic) table(tag elf.DynTag) mem.Addr {
	addr := mem.Addr(d.tags[tag])
	if addr == 0 || d.image.Extent().Contains(addr) {
		return addr
	}
	return addr.Add(d.image.Bias)
}

// Export finds a symbol that the image defines, through its hash table.
func (d *Dynamic) Export(name string) (mem.Addr, bool) {
	r := d.memory.Reader()
	var found mem.Addr
	d.candidates(r, name, func(index uint32) (more bool) {
		size := d.image.symbolSize()
		raw := r.Bytes(d.table(elf.DT_SYMTAB)+mem.Addr(index)*mem.Addr(size), size)
		if r.Err() != nil {
			return false
		}
		e := d.image.parseSymbol(raw)
		if !e.isPlaced() || r.CString(d.table(elf.DT_STRTAB)+mem.Addr(e.name), len(name)+1) != name {
			return true
		}
		found = e.value.Add(d.image.Bias)
		return d.isOldVersion(index)
	})
	return found, found != 0
}

func (d *Dynamic) isOldVersion(index uint32) bool {
	const hidden = 0x8000
	versions := d.table(elf.DT_VERSYM)
	return versions != 0 && d.memory.Reader().U16(versions+2*mem.Addr(index))&hidden != 0
}

// gnuHash is the head of a DT_GNU_HASH table.
type gnuHash struct {
	bucketCount, firstSymbol uint32
	buckets                  mem.Addr
}

func (d *Dynamic) gnuHash(r *mem.Reader) (gnuHash, bool) {
	table := d.table(elf.DT_GNU_HASH)
	if table == 0 {
		return gnuHash{}, false
	}
	bloomSize := mem.Offset(r.U32(table+8)) * d.image.WordSize()
	h := gnuHash{bucketCount: r.U32(table), firstSymbol: r.U32(table + 4), buckets: table.Add(16 + bloomSize)}
	return h, h.bucketCount > 0
}

// link returns a symbol's hash, whose lowest bit marks the end of its chain.
func (h gnuHash) link(r *mem.Reader, index uint32) uint32 {
	return r.U32(h.buckets + 4*mem.Addr(h.bucketCount) + 4*mem.Addr(index-h.firstSymbol))
}

// candidates visits the symbols that the hash table lists for a name.
func (d *Dynamic) candidates(r *mem.Reader, name string, visit func(index uint32) (more bool)) {
	if h, ok := d.gnuHash(r); ok {
		hash := hashGNU(name)
		first := r.U32(h.buckets + 4*mem.Addr(hash%h.bucketCount))
		for index := first; first != 0 && index-first < maxChain && r.Err() == nil; index++ {
			if link := h.link(r, index); link|1 == hash|1 && !visit(index) || link&1 != 0 {
				return
			}
		}
		return
	}
	table := d.table(elf.DT_HASH)
	bucketCount := r.U32(table)
	if bucketCount == 0 {
		return
	}
	buckets := table + 8
	index := r.U32(buckets + 4*mem.Addr(hashSysV(name)%bucketCount))
	for steps := 0; index != 0 && steps < maxChain && visit(index); steps++ {
		index = r.U32(buckets + 4*(mem.Addr(bucketCount)+mem.Addr(index)))
	}
}

func hashGNU(name string) uint32 {
	hash := uint32(5381)
	for _, b := range []byte(name) {
		hash = hash*33 + uint32(b)
	}
	return hash
}

func hashSysV(name string) uint32 {
	var hash uint32
	for _, b := range []byte(name) {
		hash = hash<<4 + uint32(b)
		hash = (hash ^ hash>>24&0xf0) & 0x0fffffff
	}
	return hash
}

// symbolCount works out the length of the symbol table, which only the hash tables record.
func (d *Dynamic) symbolCount(r *mem.Reader) uint32 {
	h, ok := d.gnuHash(r)
	if !ok {
		return r.U32(d.table(elf.DT_HASH) + 4)
	}
	var last uint32
	for c := mem.NewCursor(r.Bytes(h.buckets, 4*int(min(h.bucketCount, maxDynamicSymbols))), d.image.Order); c.Left() > 0; {
		last = max(last, c.U32())
	}
	if last == 0 {
		return 0
	}
	for steps := 0; h.link(r, last)&1 == 0 && steps < maxChain; steps++ {
		last++
	}
	return last + 1
}

// Symbols returns the dynamic symbol table, or nil if it can't be read.
func (d *Dynamic) Symbols() *Table {
	r := d.memory.Search().Reader()
	count := min(d.symbolCount(r), maxDynamicSymbols)
	entries := r.Bytes(d.table(elf.DT_SYMTAB), int(count)*d.image.symbolSize())
	names := r.Bytes(d.table(elf.DT_STRTAB), int(min(d.tags[elf.DT_STRSZ], uint64(d.image.Extent().Size()))))
	if r.Err() != nil {
		return nil
	}
	return newTable(d.image.Header, entries, names)
}
