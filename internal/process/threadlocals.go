package process

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

var errNoThreadLocals = errors.New("the thread-local variables were not found")

// ThreadLocals returns where a module's thread-local variables lie in a thread. The range is empty if
// the module has none, or the thread has not used them yet.
func (p *Process) ThreadLocals(thread *Thread, module *Module) (mem.Range, error) {
	image, err := elfimage.ReadImage(p.Memory.Metadata(), module.Start)
	if err != nil {
		return mem.Range{}, err
	}
	segment, found := image.Segment(elf.PT_TLS)
	if !found {
		return mem.Range{}, nil
	}
	if p.OS != "linux" || thread.ThreadPointer == 0 {
		return mem.Range{}, errNoThreadLocals
	}
	musl := slices.ContainsFunc(p.Modules, func(m *Module) bool { return strings.HasPrefix(m.Name, "ld-musl") })
	place := tlsPlace{id: 1} // the program's, also if it is linked statically
	if module != p.Executable {
		if place, found = p.placeOfThreadLocals(module, image.Placed(segment), musl); !found {
			return mem.Range{}, errNoThreadLocals
		}
	}
	start, err := p.blockOfThreadLocals(thread.ThreadPointer, place, musl)
	if start == 0 {
		return mem.Range{}, err
	}
	return mem.Span(start, segment.Size()), err
}

// tlsPlace is what the dynamic linker has assigned to a module: an index in each thread's vector of blocks,
// and perhaps a fixed distance from the thread pointer. With that, the vector need not be filled in.
type tlsPlace struct{ id, distance mem.Offset }

// placeOfThreadLocals reads the private part of the module's link_map. Its fields move with each release,
// but those that follow the initial image's address keep their order.
func (p *Process) placeOfThreadLocals(module *Module, initial mem.Range, musl bool) (tlsPlace, bool) {
	const searched, size, glibcDistance, glibcID, muslID = 256, 2, 5, 6, 5 // in words
	word := p.CPU.WordSize
	for slot, value := range p.Memory.Search().Words(mem.Span(p.linkMapOf(module), searched*word)) {
		if found, _ := p.Memory.Search().Ptr(slot.Add(size * word)); value != initial.Start || found.Sub(0) != initial.Size() {
			continue
		}
		r := p.Memory.Metadata().Reader()
		r.Bytes(slot, int((glibcID+1)*word))
		if musl {
			return tlsPlace{id: r.Ptr(slot.Add(muslID * word)).Sub(0)}, r.Err() == nil
		}
		return tlsPlace{r.Ptr(slot.Add(glibcID * word)).Sub(0), mem.Offset(r.Int(slot.Add(glibcDistance*word), word))}, r.Err() == nil
	}
	return tlsPlace{}, false
}

// linkMapOf returns zero if the dynamic linker's list does not have the module.
func (p *Process) linkMapOf(module *Module) mem.Addr {
	r, word := p.Memory.Metadata().Reader(), p.CPU.WordSize
	var debug mem.Addr
	for _, linker := range p.Modules {
		if !strings.HasPrefix(linker.Name, "ld-") {
			continue
		}
		if addr, ok := linker.Export("_r_debug"); ok {
			debug = addr
		} else if addr, ok := linker.Export("_dl_debug_addr"); ok {
			debug = r.Ptr(addr)
		}
	}
	entry := r.Ptr(debug.Add(word))
	for range maxLinked {
		if entry == 0 || module.Contains(r.Ptr(entry.Add(2*word))) {
			return entry
		}
		entry = r.Ptr(entry.Add(3 * word))
	}
	return 0
}

// blockOfThreadLocals returns zero for a block that is not allocated.
func (p *Process) blockOfThreadLocals(pointer mem.Addr, place tlsPlace, musl bool) (mem.Addr, error) {
	r, word := p.Memory.Metadata().Reader(), p.CPU.WordSize
	// On arm64 the blocks follow the thread pointer. On the other CPUs they come before it.
	direction, vectorAt := mem.Offset(-1), word
	if p.CPU.Name == "arm64" {
		if direction, vectorAt = 1, 0; musl {
			vectorAt = -word
		}
	}
	if place.distance > 0 {
		return pointer.Add(direction * place.distance), nil
	}
	vector := r.Ptr(pointer.Add(vectorAt))
	entrySize, lengthAt := 2*word, -2*word
	if musl {
		entrySize, lengthAt = word, 0
	}
	if place.id > r.Ptr(vector.Add(lengthAt)).Sub(0) {
		return 0, r.Err()
	}
	if block := r.Ptr(vector.Add(place.id * entrySize)); block != p.CPU.Wrap(^mem.Addr(0)) {
		return block, r.Err()
	}
	return 0, nil
}

// ThreadKeys returns the values that a thread has set with glibc's pthread_setspecific.
func (p *Process) ThreadKeys(thread *Thread) (values []mem.Addr, err error) {
	const perBlock, blocks = 32, 32
	word := p.CPU.WordSize
	// The thread's record has the first block of pairs of a counter and a value, and then pointers to all blocks.
	for slot, first := range p.Memory.Search().Words(p.CPU.ThreadRecord(thread.ThreadPointer)) {
		if first != slot.Add(-2*perBlock*word) {
			continue
		}
		r := p.Memory.Metadata().Reader()
		for i := range mem.Offset(blocks) {
			if block := r.Ptr(slot.Add(i * word)); block != 0 {
				pairs, err := p.Memory.Slots(block, 2*perBlock)
				r.Fail(err)
				for n := 1; n < pairs.Len(); n += 2 {
					if value, _ := pairs.At(n); value != 0 {
						values = append(values, value)
					}
				}
			}
		}
		return values, r.Err()
	}
	return nil, errNoThreadLocals
}
