package sym

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"corewalk/internal/cil"
)

const (
	mdbMagic   = "\x14\xa6\x7f\xfd\x23\x26\xe8\x45"
	mdbVersion = 50

	sourceEntrySize = 8  // index, offset of the data
	methodEntrySize = 12 // token, offset of the data, offset of the line program

	// Bits of a method's flags.
	mdbHasColumns = 0x2
	mdbHasEnds    = 0x4

	mdbHiddenLine = 0xfeefee // how files converted from a PDB hide a point
	mdbNoEnd      = 0xffffff
)

// mdb reads Mono's symbol format, as written by mcs and pdb2mdb.
type mdb struct {
	data             []byte
	guard            cil.Guard
	mvid             cil.GUID
	sources, methods []byte
	sourceNames      sync.Map // index to path

	// The parameters of the line programs, which are a dialect of DWARF's.
	lineBase, lineRange, opcodeBase int
}

func parseMDB(data []byte, guard cil.Guard) (File, error) {
	c := cil.NewCursor(data, uint32(len(mdbMagic)))
	if major, minor := c.U32(), c.U32(); major != mdbVersion {
		c.Failf("its version is %d.%d, and only %d can be read", major, minor, mdbVersion)
	}
	m := &mdb{data: data, guard: guard, mvid: c.GUID()}
	table := func(entrySize uint32) []byte {
		count, offset, _ := c.U32(), c.U32(), c.U32()
		entries := cil.NewCursor(data, offset)
		if uint64(count)*uint64(entrySize) > uint64(entries.Left()) {
			c.Failf("a table of %d entries at %#x: %w", count, offset, cil.ErrCutOff)
			return nil
		}
		return entries.Bytes(count * entrySize)
	}
	c.Bytes(24) // file size, data section, compile units
	m.sources, m.methods = table(sourceEntrySize), table(methodEntrySize)
	c.Bytes(16) // types, anonymous scopes
	m.lineBase, m.lineRange, m.opcodeBase = int(int32(c.U32())), int(int32(c.U32())), int(uint8(c.U32()))
	if m.lineRange <= 0 {
		c.Failf("its line range is %d", m.lineRange)
	}
	guard.Check(&c, 0)
	if !guard.Allows(m.sources) || !guard.Allows(m.methods) {
		c.Fail(cil.ErrLeftOut)
	}
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("mdb header: %w", err)
	}
	return m, nil
}

func (m *mdb) Format() Format { return MDB }

func (m *mdb) ID() cil.PDBID { return cil.PDBID{GUID: m.mvid} }

// leb reads .NET's 7-bit encoding of a 32-bit integer. A negative one takes five bytes.
func leb(c *cil.Cursor) int {
	value, n := binary.Uvarint(c.Rest())
	if n <= 0 || value > 1<<32-1 {
		c.Failf("a number is malformed or cut off")
		return 0
	}
	c.Bytes(uint32(n))
	return int(int32(value))
}

func lebString(c *cil.Cursor) string {
	length := uint32(leb(c))
	if length > maxPath {
		c.Failf("a name claims %d bytes", length)
	}
	return string(c.Bytes(length))
}

// An mdbMethod holds the file offsets of a method's tables.
type mdbMethod struct {
	lines, locals, blocks uint32
	flags                 int
}

// method finds a method's entry. The table is sorted by token.
func (m *mdb) method(token cil.Token) (method mdbMethod, err error) {
	word := func(i, field int) uint32 { return binary.LittleEndian.Uint32(m.methods[i*methodEntrySize+field*4:]) }
	i, found := sort.Find(len(m.methods)/methodEntrySize, func(i int) int { return cmp.Compare(uint32(token), word(i, 0)) })
	if !found {
		return method, nil
	}
	method.lines = word(i, 2)
	c := cil.NewCursor(m.data, word(i, 1))
	_, locals, _, blocks := leb(&c), leb(&c), leb(&c), leb(&c) // compile unit and namespace
	_, _, method.flags = leb(&c), leb(&c), leb(&c)             // scope variables and real name
	method.locals, method.blocks = uint32(locals), uint32(blocks)
	m.guard.Check(&c, word(i, 1))
	return method, c.Err()
}

func (m *mdb) source(c *cil.Cursor, index int) string {
	if name, ok := m.sourceNames.Load(index); ok {
		return name.(string)
	}
	if index < 1 || index > len(m.sources)/sourceEntrySize {
		c.Failf("source file %d does not exist", index)
		return ""
	}
	offset := binary.LittleEndian.Uint32(m.sources[(index-1)*sourceEntrySize+4:])
	entry := cil.NewCursor(m.data, offset)
	name := lebString(&entry)
	m.guard.Check(&entry, offset)
	if err := entry.Err(); err != nil {
		c.Failf("source file %d: %w", index, err)
		return ""
	}
	m.sourceNames.Store(index, name)
	return name
}

func (m *mdb) Points(token cil.Token) (Points, error) {
	method, err := m.method(token)
	var points Points
	if err == nil && method.lines != 0 {
		c := cil.NewCursor(m.data, method.lines)
		points = m.runLineProgram(&c)
		readColumns(&c, points, method.flags)
		m.guard.Check(&c, method.lines)
		err = c.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("sequence points of method %v: %w", token, err)
	}
	for i, p := range points {
		if p.Hidden || p.Line == mdbHiddenLine {
			points[i] = Point{Offset: p.Offset, File: p.File, Hidden: true}
		}
	}
	return points, nil
}

// The opcodes of a line program.
const (
	opExtended    = 0
	opCopy        = 1
	opAdvancePC   = 2
	opAdvanceLine = 3
	opSetFile     = 4
	opConstAddPC  = 8

	extendedEnd          = 1
	extendedToggleHidden = 0x40
)

func (m *mdb) runLineProgram(c *cil.Cursor) (points Points) {
	state, file, pending := Point{Line: 1}, 1, false
	emit := func() {
		if state.Offset < 0 || len(points) > 0 && state.Offset < points[len(points)-1].Offset {
			c.Failf("IL offsets run backwards")
		}
		state.File, pending = m.source(c, file), false
		points = append(points, state)
	}
	for c.Err() == nil {
		switch op := int(c.U8()); {
		case op == opExtended:
			operands := c.Bytes(uint32(c.U8()))
			switch {
			case len(operands) == 0:
				c.Failf("an extended opcode is empty")
			case operands[0] == extendedEnd:
				if pending {
					emit()
				}
				return points
			case operands[0] == extendedToggleHidden:
				state.Hidden, pending = !state.Hidden, true
			}
		case op >= m.opcodeBase:
			state.Offset += (op - m.opcodeBase) / m.lineRange
			state.Line += m.lineBase + (op-m.opcodeBase)%m.lineRange
			emit()
		case op == opCopy:
			emit()
		case op == opAdvancePC:
			state.Offset, pending = state.Offset+leb(c), true
		case op == opAdvanceLine:
			state.Line, pending = state.Line+leb(c), true
		case op == opSetFile:
			file, pending = leb(c), true
		case op == opConstAddPC:
			state.Offset, pending = state.Offset+(255-m.opcodeBase)/m.lineRange, true
		default:
			c.Failf("%#x is not an opcode of a line program", op)
		}
	}
	return nil
}

// readColumns reads what newer writers append to a line program.
func readColumns(c *cil.Cursor, points Points, flags int) {
	if flags&mdbHasColumns != 0 {
		for i := range points {
			points[i].Column = max(leb(c), 0)
		}
	}
	if flags&mdbHasEnds != 0 {
		for i := range points {
			if lines := leb(c); lines != mdbNoEnd {
				points[i].EndLine, points[i].EndColumn = points[i].Line+lines, max(leb(c), 0)
			}
		}
	}
}

func (m *mdb) Scopes(token cil.Token) (Scopes, error) {
	method, err := m.method(token)
	var scopes Scopes
	if err == nil && method.locals != 0 {
		blocks, locals := cil.NewCursor(m.data, method.blocks), cil.NewCursor(m.data, method.locals)
		scopes = Scopes{{Range: cil.Range{End: ToEnd}}}
		if method.blocks != 0 {
			scopes = appendBlocks(scopes, &blocks)
			m.guard.Check(&blocks, method.blocks)
		}
		addLocals(scopes, &locals)
		m.guard.Check(&locals, method.locals)
		err = errors.Join(blocks.Err(), locals.Err())
	}
	if err != nil {
		return nil, fmt.Errorf("scopes of method %v: %w", token, err)
	}
	slices.SortStableFunc(scopes, func(a, b Scope) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	return scopes, nil
}

const blockHasExtension = 0x40

func appendBlocks(scopes Scopes, c *cil.Cursor) Scopes {
	for n := leb(c); n > 0 && c.Err() == nil; n-- {
		kind, _, start, end := leb(c), leb(c), leb(c), leb(c) // the second is the parent
		if kind&blockHasExtension != 0 {
			c.Bytes(uint32(c.U16()))
		}
		scopes = append(scopes, Scope{Range: cil.Range{Start: start, End: end}})
	}
	return scopes
}

// addLocals files each local under its block. Block 0 is the whole method.
func addLocals(scopes Scopes, c *cil.Cursor) {
	for n := leb(c); n > 0 && c.Err() == nil; n-- {
		local, block := Local{Slot: leb(c), Name: lebString(c)}, leb(c)
		if block < 0 || block >= len(scopes) || local.Slot < 0 {
			c.Failf("local %q is slot %d of block %d, of %d blocks", local.Name, local.Slot, block, len(scopes)-1)
			return
		}
		scopes[block].Locals = append(scopes[block].Locals, local)
	}
}
