package code

import (
	"fmt"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type oopMapLayout struct {
	InBlob mem.Offset `vm:"CodeBlob::_oop_maps"`
	Count  mem.Offset `vm:"ImmutableOopMapSet::_count|OopMapSet::_om_count"`
	// Entries is the number of entries in one map.
	Entries mem.Offset `vm:"ImmutableOopMap::_count|OopMap::_omv_count"`
	PC      mem.Offset `vm:"ImmutableOopMapPair::_pc_offset|OopMap::_pc_offset"`

	// From JDK 9 a set is one block: a header, a pair for each pc, and the maps with their streams.
	SetHeader mem.Offset `vm:"sizeof ImmutableOopMapSet,optional"`
	PairSize  mem.Offset `vm:"sizeof ImmutableOopMapPair,optional"`
	MapInSet  mem.Offset `vm:"ImmutableOopMapPair::_oopmap_offset,optional"`
	MapHeader mem.Offset `vm:"sizeof ImmutableOopMap,optional"`
	SetSize   mem.Offset `vm:"ImmutableOopMapSet::_size,optional"`

	// In JDK 8 pointers lead from the set to its maps, and on to their streams.
	Maps       mem.Offset `vm:"OopMapSet::_om_data,optional"`
	Stream     mem.Offset `vm:"OopMap::_omv_data,optional"`
	StreamSize mem.Offset `vm:"OopMap::_omv_data_size,optional"`

	TypeMask      int64 `vm:"OopMapValue::type_mask_in_place"`
	RegisterShift int64 `vm:"OopMapValue::register_shift"`
	Oop           int64 `vm:"OopMapValue::oop_value"`
	NarrowOop     int64 `vm:"OopMapValue::narrowoop_value"`
	CalleeSaved   int64 `vm:"OopMapValue::callee_saved_value"`
	Derived       int64 `vm:"OopMapValue::derived_oop_value"`

	// FirstStackSlot holds the number that follows the last register's.
	FirstStackSlot mem.Addr `vm:"VMRegImpl::stack0"`
	RegisterNames  mem.Addr `vm:"VMRegImpl::regName[0]"`

	firstStackSlot Register
}

func (l *oopMapLayout) bind(tables *vmstructs.Tables) error {
	r := tables.Memory.Reader()
	r.Fail(vmstructs.Bind(tables, l))
	l.firstStackSlot = Register(r.Word(l.FirstStackSlot))
	return r.Err()
}

// OopMap says which places of a frame hold references at one pc, and where it has saved its caller's registers.
type OopMap struct {
	References []MappedReference
	Saved      map[Register]mem.Offset
}

// MappedReference is a place that the collector updates.
type MappedReference struct {
	Location
	Narrow bool
	// Derived marks a pointer into an object to which another place refers.
	Derived bool
}

const (
	maxOopMaps       = 1 << 20
	maxOopMapEntries = 1 << 16
	// maxEntrySize is that of two compressed 16-bit numbers.
	maxEntrySize = 6
)

// OopMapAt returns a blob's map for exactly pc, or nil if it has none.
func (c *Cache) OopMapAt(blob *Blob, pc mem.Addr) (*OopMap, error) {
	return c.oopMapNear(blob, pc, true)
}

// StubOopMap returns the map of a stub or a native method's wrapper that has called out. These record
// a pc that need not be the call's return address, so it takes the nearest.
func (c *Cache) StubOopMap(blob *Blob, pc mem.Addr) (*OopMap, error) {
	return c.oopMapNear(blob, pc, false)
}

func (c *Cache) oopMapNear(blob *Blob, pc mem.Addr, exact bool) (*OopMap, error) {
	if c.oopMapErr != nil {
		return nil, c.oopMapErr
	}
	r := c.memory.Metadata().Reader()
	var oopMap *OopMap
	if set := r.Ptr(blob.Addr.Add(c.oopMap.InBlob)); set != 0 {
		if addr := c.findOopMap(r, set, pc.Sub(blob.Code.Start), exact); addr != 0 {
			oopMap = c.readOopMap(r, set, addr)
		}
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the map of references at %v: %w", pc, err)
	}
	return oopMap, nil
}

func (c *Cache) findOopMap(r *mem.Reader, set mem.Addr, offset mem.Offset, exact bool) mem.Addr {
	l := &c.oopMap
	count := int(min(max(r.I32(set.Add(l.Count)), 0), maxOopMaps))
	record := func(i int) mem.Addr {
		if l.SetHeader == 0 {
			return r.Ptr(r.Ptr(set.Add(l.Maps)).Add(mem.Offset(i) * c.memory.WordSize))
		}
		return set.Add(l.SetHeader + mem.Offset(i)*l.PairSize)
	}
	i, found := sort.Find(count, func(i int) int { return int(offset) - int(r.I32(record(i).Add(l.PC))) })
	if !found {
		i = max(i-1, 0)
	}
	switch {
	case count == 0 || exact && !found:
		return 0
	case l.SetHeader == 0:
		return record(i)
	default:
		return record(count).Add(mem.Offset(r.I32(record(i).Add(l.MapInSet))))
	}
}

func (c *Cache) readOopMap(r *mem.Reader, set, addr mem.Addr) *OopMap {
	l := &c.oopMap
	count := min(max(r.I32(addr.Add(l.Entries)), 0), maxOopMapEntries)
	var stream mem.Range
	if l.SetHeader == 0 {
		stream = mem.Span(r.Ptr(addr.Add(l.Stream)), mem.Offset(r.I32(addr.Add(l.StreamSize))))
	} else {
		stream = mem.Range{Start: addr.Add(l.MapHeader), End: set.Add(mem.Offset(r.I32(set.Add(l.SetSize))))}
	}
	s := c.meta.Stream(c.memory.Peek(mem.Span(stream.Start, min(stream.Size(), mem.Offset(count)*maxEntrySize))))
	oopMap := &OopMap{}
	for ; count > 0 && s.Err() == nil; count-- {
		packed := int64(s.Uint())
		at := l.location(Register(packed >> l.RegisterShift))
		switch kind := packed & l.TypeMask; kind {
		case l.Oop, l.NarrowOop:
			oopMap.References = append(oopMap.References, MappedReference{Location: at, Narrow: kind == l.NarrowOop})
		case l.Derived:
			s.Uint() // the place of its base
			oopMap.References = append(oopMap.References, MappedReference{Location: at, Derived: true})
		case l.CalleeSaved:
			if oopMap.Saved == nil {
				oopMap.Saved = map[Register]mem.Offset{}
			}
			oopMap.Saved[Register(s.Uint())] = at.Offset
		}
	}
	r.Bytes(stream.Start, s.Pos())
	if s.Err() != nil {
		r.U8(stream.Start.Add(mem.Offset(s.Pos()))) // which says why
	}
	r.Fail(s.Err())
	return oopMap
}

func (l *oopMapLayout) location(number Register) Location {
	if number < l.firstStackSlot {
		return Location{InRegister: true, Register: number}
	}
	return Location{Offset: mem.Offset(number-l.firstStackSlot) * stackSlotSize}
}

// RegisterName returns the VM's name for a register, which both its halves have.
func (c *Cache) RegisterName(register Register) string {
	const longest = 32
	if c.oopMapErr == nil && register < c.oopMap.firstStackSlot {
		r := c.memory.Metadata().Reader()
		if name := r.CString(r.Ptr(c.oopMap.RegisterNames.Add(mem.Offset(register)*c.memory.WordSize)), longest); name != "" {
			return name
		}
	}
	return fmt.Sprintf("register %d", register)
}
