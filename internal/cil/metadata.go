// Package cil reads ECMA-335 assemblies: PE and CLI headers, metadata tables and
// heaps, signatures, method bodies and names.
//
// Everything works in place over a byte slice, which may be a mapped file or
// bytes from a target's memory, and opening reads only the headers. Strings are
// copied out; byte slices alias the input. Input is untrusted: damage gives an
// error for the part that is damaged.
//
// An Image and its Metadata are safe for concurrent use. A Reader is not.
package cil

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math/bits"

	"corewalk/internal/mem"
)

// Metadata is a metadata root with its streams. An assembly holds one, and a
// portable PDB is one.
type Metadata struct {
	// RuntimeVersion is the root's version string, such as "v4.0.30319".
	RuntimeVersion string
	// PDBID identifies a portable PDB. It is nil in an assembly.
	PDBID *PDBID
	// Damage lists what was found cut off while opening; the rest is readable.
	Damage []error
	// Guard is nil for a file that is read whole.
	Guard Guard

	strings, userStrings, guids, blobs []byte
	tables                             [TableCount]table
}

// A PDBID ties a portable PDB to the assembly that was compiled with it.
type PDBID struct {
	GUID  GUID
	Stamp uint32
}

func (id PDBID) String() string { return fmt.Sprintf("%v/%08x", id.GUID, id.Stamp) }

type table struct {
	data []byte
	rows int
	// offsets holds where each column starts in a row, and then where the last ends.
	offsets [maxColumns + 1]uint8
	rowSize int
	byKey   lazyOrder
	keys    []uint64     // filled along with byKey
	byList  [2]lazyOrder // no table has more than two list columns
}

// MetadataMagic starts every metadata root, and so every portable PDB.
const MetadataMagic = "BSJB"

// ParseMetadata opens the metadata root at the start of data.
func ParseMetadata(data []byte, guard Guard) (*Metadata, error) {
	if !bytes.HasPrefix(data, []byte(MetadataMagic)) {
		return nil, errors.New("the metadata does not start with " + MetadataMagic)
	}
	c := NewCursor(data, 12)
	version, _, _ := bytes.Cut(c.Bytes(c.U32()), []byte{0})
	m := &Metadata{RuntimeVersion: string(version), Guard: guard}
	c.U16() // flags
	var tables, pdb []byte
	var wide bool
	for n := c.U16(); n > 0 && c.Err() == nil; n-- {
		offset, size, name := c.U32(), c.U32(), c.CString()
		c.Bytes(uint32(3 - len(name)%4))
		stream := mem.Clip(data, uint64(offset), uint64(size))
		if uint32(len(stream)) < size {
			m.Damage = append(m.Damage, fmt.Errorf("stream %q has %d of its %d bytes", name, len(stream), size))
		}
		switch name {
		case "#~", "#-":
			tables = stream
		case "#Strings":
			m.strings = stream
		case "#US":
			m.userStrings = stream
		case "#GUID":
			m.guids = stream
		case "#Blob":
			m.blobs = stream
		case "#Pdb":
			pdb = stream
		case "#JTD": // a minimal delta, in which every index takes four bytes
			wide = true
		}
	}
	guard.Check(&c, 0)
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("metadata stream headers: %w", err)
	}
	if err := m.layOutTables(tables, pdb, wide); err != nil {
		return nil, fmt.Errorf("metadata tables: %w", err)
	}
	return m, nil
}

// indexSizes holds what decides between two- and four-byte indices.
type indexSizes struct {
	heaps uint8
	rows  [64]uint32
	wide  bool
}

// Bits of the table stream's HeapSizes field.
const (
	wideStrings = 0x01
	wideGUIDs   = 0x02
	wideBlobs   = 0x04
	extraData   = 0x40
)

func (m *Metadata) layOutTables(stream, pdb []byte, wide bool) error {
	sizes := indexSizes{wide: wide}
	if pdb != nil {
		// A PDB's indices into its assembly are sized by the assembly's row counts.
		c := NewCursor(pdb, 0)
		m.PDBID = &PDBID{c.GUID(), c.U32()}
		c.U32() // entry point
		sizes.readRowCounts(&c, c.U64())
		m.Guard.Check(&c, 0)
		if err := c.Err(); err != nil {
			return fmt.Errorf("#Pdb stream: %w", err)
		}
	}
	c := NewCursor(stream, 6)
	sizes.heaps = c.U8()
	c.U8()
	present := c.U64()
	c.U64() // which tables claim to be sorted; Find sees for itself
	sizes.readRowCounts(&c, present)
	if sizes.heaps&extraData != 0 {
		c.U32()
	}
	m.Guard.Check(&c, 0)
	for ; present != 0 && c.Err() == nil; present &= present - 1 {
		id := Table(bits.TrailingZeros64(present))
		rows := sizes.rows[id]
		if rows == 0 {
			continue
		}
		if id >= TableCount || schemas[id].name == "" || rows > maxRow {
			return fmt.Errorf("%v cannot have %d rows", id, rows)
		}
		t := &m.tables[id]
		for i, col := range schemas[id].columns {
			t.rowSize += sizes.of(col)
			t.offsets[i+1] = uint8(t.rowSize)
		}
		t.rows, t.data = int(rows), c.Bytes(rows*uint32(t.rowSize))
		if err := c.Err(); err != nil {
			return fmt.Errorf("%v, of %d rows: %w", id, rows, err)
		}
	}
	return c.Err()
}

func (s *indexSizes) readRowCounts(c *Cursor, present uint64) {
	for ; present != 0; present &= present - 1 {
		s.rows[bits.TrailingZeros64(present)] = c.U32()
	}
}

func (s *indexSizes) of(col column) int {
	wide := s.wide
	switch col.kind {
	case short, long:
		wide = col.kind == long
	case stringIndex:
		wide = wide || s.heaps&wideStrings != 0
	case guidIndex:
		wide = wide || s.heaps&wideGUIDs != 0
	case blobIndex:
		wide = wide || s.heaps&wideBlobs != 0
	case rowIndex, listIndex:
		for _, target := range col.targets {
			wide = wide || target != noTable && s.rows[target] >= 1<<(16-tagBits(col.targets))
		}
	}
	if wide {
		return 4
	}
	return 2
}

func tagBits(targets []Table) int { return bits.Len(uint(len(targets) - 1)) }

// cell returns a raw value. The row must exist.
func (t *table) cell(row, col int) uint32 {
	b := t.data[(row-1)*t.rowSize+int(t.offsets[col]):]
	if t.offsets[col+1]-t.offsets[col] == 2 {
		return uint32(binary.LittleEndian.Uint16(b))
	}
	return binary.LittleEndian.Uint32(b)
}

// Cell returns the bytes of a column, counted from 0, in an existing row.
func (m *Metadata) Cell(token Token, col int) []byte {
	t := &m.tables[token.Table()]
	return t.data[(token.Row()-1)*t.rowSize:][t.offsets[col]:t.offsets[col+1]]
}

// Len returns the number of rows in a table.
func (m *Metadata) Len(t Table) int {
	if t >= TableCount {
		return 0
	}
	return m.tables[t].rows
}

// Has reports whether the token's row exists.
func (m *Metadata) Has(t Token) bool { return !t.IsNull() && t.Row() <= m.Len(t.Table()) }

// Tokens yields every row of a table.
func (m *Metadata) Tokens(t Table) iter.Seq[Token] {
	return List{table: t, first: 1, end: m.Len(t) + 1}.All()
}

// MVID returns the module version id, which differs between builds.
func (m *Metadata) MVID() (GUID, error) {
	r := m.Reader()
	return r.Row(TableModule, TableModule.Token(1)).Skip(2).GUID(), r.Err()
}

// Name returns the assembly's simple name, or the module's name if it has no manifest.
func (m *Metadata) Name() (string, error) {
	r := m.Reader()
	if m.Len(TableAssembly) > 0 {
		return r.Assembly(TableAssembly.Token(1)).Name, r.Err()
	}
	return r.Name(TableModule.Token(1)), r.Err()
}
