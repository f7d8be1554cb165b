package ilmap

import (
	"corewalk/internal/cil/seqpoint"
	"corewalk/internal/mem"
)

// Limits of a method: IL has 16 bits for the number of a variable.
const (
	maxVariables = 1 << 16
	maxPoints    = 1 << 22
)

// Mode says how a Location is to be read. The numbers are those of MONO_DEBUG_VAR_ADDRESS_MODE.
type Mode uint8

// The modes of a Location.
const (
	InRegister   Mode = 0
	OnStack      Mode = 1 // at the register plus the offset
	Dead         Mode = 3
	Indirect     Mode = 4 // at the address that is on the stack
	StructByAddr Mode = 6 // likewise, for a struct that was passed by address
)

// Location is where a variable lives.
type Location struct {
	Mode Mode
	// Register is in the hardware's numbering, which is not DWARF's on every CPU.
	Register int
	Offset   mem.Offset
}

// Variables holds the locations of a method's variables.
type Variables struct {
	This           *Location
	Params, Locals []Location
}

func locate(index int) Location {
	const modeShift = 28
	return Location{Mode: Mode(uint32(index) >> modeShift), Register: index & (1<<modeShift - 1)}
}

// ReadDebugRecord adds what a MonoDebugMethodAddress holds after its header.
func (m *Map) ReadDebugRecord(s *Stream) {
	s.ULEB() // the end of the prologue
	s.ULEB() // the start of the epilogue
	for count := s.Bounded(s.ULEB(), maxPoints); count > 0 && s.Err() == nil; count-- {
		il, native := s.SLEB(), s.SLEB()
		m.Fine = append(m.Fine, seqpoint.Point{Native: native, IL: il})
	}
	if s.ULEB() == 0 {
		return
	}
	one := func() Location {
		location := locate(s.ULEB())
		location.Offset = mem.Offset(s.SLEB())
		for range 3 { // size and live range, which are not filled in reliably
			s.ULEB()
		}
		s.Ptr() // its type, which may have been freed
		return location
	}
	m.Variables = &Variables{}
	if s.U8() != 0 {
		m.Variables.This = new(one())
	}
	m.Variables.Params = repeat(s, s.ULEB(), one)
	m.Variables.Locals = repeat(s, s.ULEB(), one)
}

// ReadAOTDebugRecord adds what an AOT image holds for --debug. The record does not say how many
// arguments it has, so signature is asked if it has their locations.
func (m *Map) ReadAOTDebugRecord(s *Stream, signature func() (params int, hasThis bool)) {
	for range 3 { // epilogue, prologue and size
		s.Value()
	}
	if s.Value() != 0 {
		one := func() Location {
			location := locate(s.Value())
			if location.Mode == OnStack || location.Mode == Indirect || location.Mode == StructByAddr {
				location.Offset = mem.Offset(s.Value())
			}
			return location
		}
		locals := s.Value()
		params, hasThis := signature()
		m.Variables = &Variables{Params: repeat(s, params, one)}
		if hasThis {
			m.Variables.This = new(one())
		}
		m.Variables.Locals = repeat(s, locals, one)
		if s.Value() != 0 {
			repeat(s, 2, one) // where code that is shared between struct types keeps its sizes
		}
	}
	var last seqpoint.Point
	for count := s.Bounded(s.Value(), maxPoints); count > 0 && s.Err() == nil; count-- {
		last.IL += s.Value()
		last.Native += s.Value()
		m.Fine = append(m.Fine, last)
	}
}

func repeat(s *Stream, count int, one func() Location) []Location {
	locations := make([]Location, s.Bounded(count, maxVariables))
	for i := range locations {
		locations[i] = one()
	}
	return locations
}
