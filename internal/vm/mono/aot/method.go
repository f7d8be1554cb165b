package aot

import (
	"fmt"

	"corewalk/internal/cil"
	"corewalk/internal/cil/seqpoint"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/ilmap"
)

// Method is a method's entry in an image.
type Method struct {
	img   *Image
	index int
	Code  mem.Range
	// Unwind is its call frame program, and Epilog the size of the code from its epilogue on.
	Unwind []byte
	Epilog mem.Offset
	// Shared says that several generic instances run this code.
	Shared bool
	// Context says where shared code keeps what tells the instances apart, if it does.
	Context *ilmap.Location
	Clauses []Clause

	statements  mem.Range
	forDebugger bool
	debugRecord mem.Addr
}

// Clause is an exception clause in compiled code.
type Clause struct {
	Kind cil.ClauseKind
	Try  mem.Range
	// Entry is where the runtime calls a finally block, a fault block or a filter. It is zero for a catch.
	Entry mem.Addr
	// Class is where the class is described that a catch takes. It may be zero, for any class.
	Class mem.Addr
}

// What an entry holds.
const (
	hasGenericInfo = 1 << iota
	_
	hasClauses
	hasStatements
	fromLLVM
	hasHoles
	_
	hasFrameInfo
)

const maxItems = 1 << 16

// Method decodes the entry of the method at a position in address order, from 0 to Len.
func (img *Image) Method(position int) (*Method, error) {
	m := &Method{img: img, index: int(img.sorted[position].index)}
	m.Code = mem.Range{Start: img.start(position), End: img.start(position + 1)}
	entry, err := img.entry(m.index)
	if err == nil {
		s := ilmap.NewStream(img.memory, entry)
		m.decode(s)
		err = s.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("AOT method at %v: %w", m.Code.Start, err)
	}
	return m, nil
}

func (m *Method) decode(s *ilmap.Stream) {
	flags, unwind := s.Value(), s.Value()
	if flags&fromLLVM != 0 {
		s.Failf("%w", ErrLLVM)
	}
	count := func(flag int) int {
		if flags&flag == 0 {
			return 0
		}
		return s.Bounded(s.Value(), maxItems)
	}
	holes := count(hasHoles)
	if flags&hasFrameInfo != 0 {
		m.Code = mem.Span(m.Code.Start, mem.Offset(s.Bounded(s.Value(), int(m.Code.Size()))))
	}
	for range count(hasClauses) {
		m.Clauses = append(m.Clauses, m.decodeClause(s))
	}
	skipValues(s, 3*holes)
	if flags&hasFrameInfo != 0 {
		s.Value() // the size of the arguments on the stack
		m.Epilog = mem.Offset(s.Bounded(s.Value(), int(m.Code.Size())))
	}
	if m.Shared = flags&hasGenericInfo != 0; m.Shared {
		m.decodeGenericInfo(s)
	}
	if flags&hasStatements != 0 {
		m.forDebugger = s.ULEB() != 0
		size := s.ULEB()
		m.statements = mem.Span(s.At(), mem.Offset(size))
		s.Skip(size)
	}
	if s.Value() > 0 {
		m.debugRecord = s.At()
	}
	s.MoveTo(m.img.unwind.Add(mem.Offset(unwind)))
	m.Unwind = s.Bytes(s.Bounded(s.Value(), maxItems))
}

func (m *Method) decodeClause(s *ilmap.Stream) Clause {
	offset := func() mem.Addr { return m.Code.Start.Add(mem.Offset(s.Bounded(s.Value(), int(m.Code.Size())))) }
	clause := Clause{Kind: cil.ClauseKind(s.Value())}
	if clause.Kind != cil.ClauseCatch {
		s.Value() // where the exception is kept
	}
	if clause.Kind == cil.ClauseFilter {
		clause.Entry = offset()
	} else if clause.Kind == cil.ClauseFinally {
		s.Value()
	} else if size := s.Value(); size > 0 {
		clause.Class = s.At()
		s.Skip(size)
	}
	clause.Try = mem.Range{Start: offset(), End: offset()}
	if handler := offset(); clause.Kind == cil.ClauseFinally || clause.Kind == cil.ClauseFault {
		clause.Entry = handler
	}
	return clause
}

func (m *Method) decodeGenericInfo(s *ilmap.Stream) {
	// A list of locations follows the context through the prologue. The last holds for the body.
	moves := s.Bounded(s.Value(), maxItems)
	for i := range moves {
		inRegister := s.Value() != 0
		m.Context = &ilmap.Location{Register: s.Value()}
		if !inRegister {
			m.Context.Mode, m.Context.Offset = ilmap.OnStack, mem.Offset(s.Value())
		}
		skipValues(s, 1+min(i, 1))
	}
	if moves == 0 {
		skipValues(s, 3)
	}
	s.Skip(s.Value()) // the method
	s.Value()         // whether structs share it too
}

func skipValues(s *ilmap.Stream, count int) {
	for range count {
		s.Value()
	}
}

// ILMap decodes the method's sequence points. With signature, which tells the number of its arguments,
// it also decodes what the runtime uses under --debug.
func (m *Method) ILMap(signature func() (params int, hasThis bool)) (*ilmap.Map, error) {
	data, err := m.img.memory.Bytes(m.statements.Start, int(m.statements.Size()))
	if err != nil {
		return nil, err
	}
	ilMap := &ilmap.Map{}
	if ilMap.Statements, err = seqpoint.Decode(data, m.forDebugger); err != nil {
		return nil, err
	}
	if signature == nil || m.debugRecord == 0 {
		return ilMap, nil
	}
	s := ilmap.NewStream(m.img.memory, m.debugRecord)
	ilMap.ReadAOTDebugRecord(s, signature)
	if m.Shared {
		ilMap.Fine = nil // Mono files the record under another method than it looks for, and so goes by the sequence points
	}
	return ilMap, s.Err()
}
