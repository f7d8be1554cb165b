package heapwalk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/oop"
)

// Object is an object that a Scanner found.
type Object struct {
	Addr mem.Addr
	Size mem.Offset
	Type *Type
}

// header says where an object holds its class, as some bits of an aligned 64-bit word.
type header struct {
	offset  int
	shift   uint
	mask    uint64
	swapped bool // the target is big-endian
	// length is the offset of an array's length, and rounding one less than the alignment.
	length, rounding uint64
}

// longestHeader covers the class and an array's length in every format.
const longestHeader = 24

func newHeader(objects *oop.Objects, alignment mem.Offset) header {
	const narrow = 1<<32 - 1
	h := header{offset: int(objects.ClassOffset) &^ 7, mask: narrow, swapped: objects.Memory.Order == binary.BigEndian}
	h.length, h.rounding = uint64(objects.LengthOffset), uint64(alignment-1)
	switch inSecondHalf := objects.ClassOffset%8 != 0; {
	case objects.CompactHeaders:
		h.offset, h.shift = 0, objects.ClassShiftInMark
	case !objects.Classes.On && objects.Memory.WordSize == 8:
		h.mask = ^uint64(0)
	case inSecondHalf != h.swapped:
		h.shift = 32
	}
	return h
}

const (
	cacheBits     = 12
	objectsAtOnce = 256
)

// cached is a Type by the bits that stand for it in a header.
type cached struct {
	key uint64
	// An object takes base bytes and, unless scale is zero, length times scale, before rounding up.
	// Base is zero for the forms whose size takes more to find.
	base, scale uint32
	typ         *Type
}

// Scanner reads objects for one goroutine.
type Scanner struct {
	*Heap
	Window *heap.Window
	Narrow Narrow
	header header
	// reader serves the Resolver.
	reader *mem.Reader
	marks  marks
	// near is the part that partAt found last.
	near int
	// followWeak makes references include the weak ones.
	followWeak bool
	// seenCode has the return addresses met in stack chunks.
	seenCode map[mem.Addr]bool

	refs    []reference
	objects [objectsAtOnce]Object
	cache   [1 << cacheBits]cached
}

// NewScanner returns a scanner.
func (h *Heap) NewScanner(access heap.Access) *Scanner {
	refs := h.Objects.Refs
	narrow := Narrow{On: refs.On && !h.header.swapped && h.Objects.Resolver == nil, base: refs.Base, shift: refs.Shift}
	return &Scanner{
		Heap: h, Window: heap.NewWindow(h.Process, access), Narrow: narrow, header: h.header, reader: h.Process.Memory.Reader(),
		seenCode: map[mem.Addr]bool{},
	}
}

func cacheIndex(key uint64) uint64 { return key * 0x9e3779b97f4a7c15 >> (64 - cacheBits) }

// U32 reads the first 32 bits of data in the target's order.
func (s *Scanner) U32(data []byte) uint32 {
	if s.header.swapped {
		return binary.BigEndian.Uint32(data)
	}
	return binary.LittleEndian.Uint32(data)
}

// U64 reads the first 64 bits of data in the target's order.
func (s *Scanner) U64(data []byte) uint64 {
	if s.header.swapped {
		return binary.BigEndian.Uint64(data)
	}
	return binary.LittleEndian.Uint64(data)
}

func (s *Scanner) word(data []byte) uint64 {
	if s.Objects.Memory.WordSize == 4 {
		return uint64(s.U32(data))
	}
	return s.U64(data)
}

// Scan shows visit the objects of a part, some at a time, until it returns false. With an error it
// returns the rest of the part, which it could not walk.
func (s *Scanner) Scan(index int, visit func([]Object) bool) (mem.Range, error) {
	p := &s.parts[index]
	if p.Marked != nil {
		return s.scanCounting(p, visit)
	}
	end, err := s.scan(p, visit)
	if err != nil && p.unfinished && p.End.Sub(end) <= largestUnfinished {
		return mem.Range{}, nil
	}
	if err != nil && len(s.Running) > 0 && p.Damage == nil {
		err = fmt.Errorf("%w (a running thread may have been making it)", err)
	}
	return mem.Range{Start: end, End: p.End}, err
}

// scan returns where it stopped: past the last object, which may reach beyond the part.
func (s *Scanner) scan(p *part, visit func([]Object) bool) (mem.Addr, error) {
	addr, count, err := p.Start, 0, cmp.Or(p.Damage, s.loadMarks(p))
	for addr < p.End && err == nil {
		if p.FreeList == nil && !s.header.swapped {
			addr, count = s.scanFast(p, addr, count)
		}
		if count < objectsAtOnce && addr < p.End {
			addr, count, err = s.step(p, addr, count)
		}
		if count == objectsAtOnce {
			count = 0
			if !visit(s.objects[:]) {
				return addr, nil
			}
		}
	}
	visit(s.objects[:count])
	return addr, err
}

// scanFast adds objects for as long as they are plain, of known classes, and in one view of the memory.
// It is the loop in which a walk spends its time.
func (s *Scanner) scanFast(p *part, start mem.Addr, count int) (mem.Addr, int) {
	end := p.End
	var marks markIterator
	if start < s.marks.end {
		start, end = s.marks.next(start), s.marks.end
		if start == end {
			return start, count
		}
		marks = s.marks.iterate(start)
	}
	data := s.Window.At(start, longestHeader)
	stop, room := uint64(max(0, min(len(data)-longestHeader, int(end-start)))), uint64(p.limit-start)
	var next uint64
	for at := next; count < objectsAtOnce; at = next {
		if marks.words != nil {
			for marks.set == 0 && len(marks.words) > 1 {
				marks.words, marks.base = marks.words[1:], marks.base+wordBits
				marks.set = marks.words[0]
			}
			if at = (marks.base + uint64(bits.TrailingZeros64(marks.set))) << (marks.shift & 63); marks.set == 0 || at < next {
				break
			}
			marks.set &= marks.set - 1
		}
		if at >= stop {
			break
		}
		head := (*[longestHeader]byte)(data[at : at+longestHeader])
		key := binary.LittleEndian.Uint64(head[s.header.offset&8:]) >> (s.header.shift & 63) & s.header.mask
		entry := &s.cache[cacheIndex(key)]
		length := binary.LittleEndian.Uint32(head[min(s.header.length, longestHeader-4):])
		size := (uint64(entry.base) + uint64(length)*uint64(entry.scale) + s.header.rounding) &^ s.header.rounding
		if entry.key != key || entry.base == 0 || at+size > room {
			break
		}
		s.objects[count] = Object{start + mem.Addr(at), mem.Offset(size), entry.typ}
		next, count = at+size, count+1
	}
	return start + mem.Addr(next), count
}

// step takes one block of any kind.
func (s *Scanner) step(p *part, addr mem.Addr, count int) (mem.Addr, int, error) {
	addr, err := s.skipDead(p, addr)
	if err != nil || addr >= p.End {
		return addr, count, err
	}
	o := &s.objects[count]
	if err := s.read(addr, p.limit, o); err != nil {
		return addr, count, err
	}
	if !o.Type.filler {
		count++
	}
	if p.FreeList != nil {
		return addr.Add(max(o.Size, p.FreeList.MinBlock)), count, nil
	}
	return addr.Add(o.Size), count, nil
}

// skipDead returns the first address from addr on that is neither free nor known to be dead.
func (s *Scanner) skipDead(p *part, addr mem.Addr) (mem.Addr, error) {
	if addr < s.marks.end {
		return s.marks.next(addr), nil
	}
	for word := int(s.Objects.Memory.WordSize); p.FreeList != nil && addr < p.End; {
		data := s.Window.At(addr, 2*word)
		if data == nil {
			return addr, s.Window.Err()
		}
		size := p.FreeList.FreeSize(s.word(data), s.word(data[word:]))
		if size == 0 {
			break
		}
		if size < 0 || size > p.limit.Sub(addr) || size%heap.Unit != 0 {
			return addr, errors.New("a free chunk is damaged")
		}
		addr = addr.Add(size)
	}
	return addr, nil
}

// read reads the header of the object at addr, which must end by limit.
func (s *Scanner) read(addr, limit mem.Addr, o *Object) error {
	data := s.Window.At(addr, s.header.offset+8)
	if data == nil {
		return s.Window.Err()
	}
	key := s.U64(data[s.header.offset:]) >> s.header.shift & s.header.mask
	entry := &s.cache[cacheIndex(key)]
	if entry.key != key || entry.typ == nil {
		if err := s.cacheType(entry, key); err != nil {
			return err
		}
	}
	*o = Object{addr, entry.typ.Shape.InstanceSize(), entry.typ}
	if entry.typ.Form != Instance {
		if err := s.measure(o); err != nil {
			return err
		}
	}
	if o.Size > limit.Sub(addr) {
		return fmt.Errorf("a %s of %d bytes does not fit its region", o.Type.Name, o.Size)
	}
	return nil
}

func (s *Scanner) cacheType(entry *cached, key uint64) error {
	addr := mem.Addr(key)
	if s.Objects.Classes.On {
		addr = s.Objects.Classes.Expand(uint32(key))
	}
	s.mutex.Lock()
	t, err := s.typeAt(addr)
	s.mutex.Unlock()
	if err != nil {
		return err
	}
	if !t.Shape.IsArray() && (t.Shape.InstanceSize() < heap.Unit || t.Shape.InstanceSize()%s.Collector.Alignment != 0) {
		return fmt.Errorf("%s can have no objects", t.Name)
	}
	*entry = cached{key: key, typ: t}
	switch {
	case t.filler:
	case t.Form == Instance:
		entry.base = uint32(t.Shape.InstanceSize())
	case t.Shape.IsArray():
		entry.base, entry.scale = uint32(t.Shape.ArrayHeaderSize()), uint32(t.Shape.ElementSize())
	}
	return nil
}

// measure finds the size of an object that holds it, or a length, in a field.
func (s *Scanner) measure(o *Object) error {
	t, word := o.Type, s.Objects.Memory.WordSize
	field := s.Objects.LengthOffset
	switch t.Form { // the others are arrays
	case Mirror:
		field = s.mirror.words
	case Chunk:
		field = t.offsetOf("size")
	}
	data := s.Window.At(o.Addr.Add(field), 4)
	if data == nil {
		return s.Window.Err()
	}
	count := mem.Offset(int32(s.U32(data)))
	switch t.Form { // the others are arrays
	case Mirror:
		o.Size = count * word
	case Chunk: // after the stack comes a bit for each place where a reference can be
		o.Size += count*word + (count*word/s.Objects.RefSize+8*word-1)/(8*word)*word
	default:
		o.Size = t.Shape.ArrayHeaderSize() + count*t.Shape.ElementSize()
	}
	if count < 0 || field == 0 || t.Form == Mirror && o.Size < t.Shape.InstanceSize() {
		return fmt.Errorf("the size of a %s is damaged", t.Name)
	}
	o.Size = mem.Offset(mem.Addr(o.Size).AlignUp(s.Collector.Alignment))
	return nil
}

// Length returns the number of an array's elements.
func (s *Scanner) Length(o *Object) (int, error) {
	data := s.Window.At(o.Addr.Add(s.Objects.LengthOffset), 4)
	if data == nil {
		return 0, s.Window.Err()
	}
	return int(s.U32(data)), nil
}

// Read reads the header of one object.
func (s *Scanner) Read(addr mem.Addr) (Object, error) {
	var o Object
	index, found := s.partAt(addr)
	if !found || addr%heap.Unit != 0 {
		return o, notInHeap(addr)
	}
	err := s.read(addr, s.parts[index].limit, &o)
	return o, err
}

func notInHeap(addr mem.Addr) error { return fmt.Errorf("%v is not in the heap", addr) }
