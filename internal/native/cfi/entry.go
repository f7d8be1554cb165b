package cfi

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"corewalk/internal/mem"
)

// Pointer encodings, from the Linux Standard Base's chapter on exception frames.
const (
	encodingWord   = 0x00
	encodingULEB   = 0x01
	encodingData2  = 0x02
	encodingData4  = 0x03
	encodingData8  = 0x04
	encodingSigned = 0x08
	encodingFormat = 0x0f

	encodingPCRelative   = 0x10
	encodingDataRelative = 0x30
	encodingBase         = 0x70
)

const (
	// longLength in a record's length announces the 64-bit format.
	longLength = 0xffffffff
	maxRecord  = 16 << 20
)

// record is a common information entry (CIE) or a frame description entry (FDE), not yet parsed.
type record struct {
	// body follows the length and the id, and begins at addr.
	body []byte
	addr mem.Addr
	// isCIE says which kind it is. An FDE has its CIE at cie.
	isCIE bool
	cie   mem.Addr
	next  mem.Addr
}

// cie is what the entries of many functions share.
type cie struct {
	program   Program
	encoding  byte
	augmented bool
}

// Entry is the call frame information of one function.
type Entry struct {
	mem.Range
	program Program
}

// RowAt returns the row for an instruction of the function.
func (e *Entry) RowAt(pc mem.Addr) (*Row, error) { return e.program.RowAt(pc.Sub(e.Start)) }

// record returns io.EOF for the terminator of a section.
func (t *Table) record(addr mem.Addr) (record, error) {
	r := t.memory.Reader()
	length, idSize := uint64(r.U32(addr)), mem.Offset(4)
	addr += 4
	if length == longLength {
		length, addr = r.U64(addr), addr+8
		if t.debugFrame {
			idSize = 8
		}
	}
	switch {
	case r.Err() != nil:
		return record{}, r.Err()
	case length == 0:
		return record{next: addr}, io.EOF
	case length < uint64(idSize) || length > maxRecord:
		return record{}, fmt.Errorf("implausible record length %d", length)
	}
	id := r.Int(addr, idSize)
	rec := record{addr: addr.Add(idSize), next: addr + mem.Addr(length), isCIE: id == 0, cie: addr - mem.Addr(id)}
	if t.debugFrame {
		rec.isCIE, rec.cie = id == -1, mem.Addr(id)
	}
	rec.body = r.Bytes(rec.addr, int(rec.next-rec.addr))
	return rec, r.Err()
}

func (t *Table) cie(addr mem.Addr) (*cie, error) {
	if known, ok := t.cies[addr]; ok {
		return known, nil
	}
	rec, err := t.record(addr)
	if err != nil {
		return nil, err
	}
	if !rec.isCIE {
		return nil, errors.New("an entry does not refer to a CIE")
	}
	parsed, err := t.parseCIE(mem.NewCursor(rec.body, t.cpu.Order))
	if err == nil {
		t.cies[addr] = parsed
	}
	return parsed, err
}

func (t *Table) parseCIE(c *mem.Cursor) (*cie, error) {
	version, augmentation := c.U8(), c.CString()
	switch version {
	case 1, 3:
	case 4:
		c.Bytes(2) // the sizes of an address and of a segment selector
	default:
		return nil, fmt.Errorf("unknown CIE version %d", version)
	}
	parsed := &cie{program: Program{CPU: t.cpu, CodeAlign: mem.Offset(c.ULEB()), DataAlign: mem.Offset(c.SLEB())}}
	// Version 1 has a byte here, which for any real column reads the same.
	parsed.program.ReturnColumn = readColumn(c)
	letters, augmented := strings.CutPrefix(augmentation, "z")
	parsed.augmented = augmented
	if augmented {
		data := mem.NewCursor(c.Bytes(int(c.ULEB())), t.cpu.Order)
		parsed.encoding = t.addressEncoding(letters, data)
		c.Fail(data.Err())
	} else if augmentation != "" && augmentation != "S" {
		return nil, fmt.Errorf("unknown CIE augmentation %q", augmentation)
	}
	parsed.program.Initial = c.Bytes(c.Left())
	return parsed, c.Err()
}

// addressEncoding finds the operand of 'R' among a CIE's augmentation data.
func (t *Table) addressEncoding(letters string, data *mem.Cursor) byte {
	for _, letter := range letters {
		switch letter {
		case 'R':
			return data.U8()
		case 'L':
			data.U8()
		case 'P':
			t.number(data, data.U8())
		}
	}
	return encodingWord
}

func (t *Table) parseFDE(rec record) (Entry, error) {
	common, err := t.cie(rec.cie)
	if err != nil {
		return Entry{}, err
	}
	c := mem.NewCursor(rec.body, t.cpu.Order)
	start := t.pointer(c, common.encoding, rec.addr)
	entry := Entry{Range: mem.Span(start, mem.Offset(t.number(c, common.encoding))), program: common.program}
	if common.augmented {
		c.Bytes(int(c.ULEB()))
	}
	instructions := rec.addr.Add(mem.Offset(c.Pos()))
	entry.program.Instructions = c.Bytes(c.Left())
	entry.program.location = func(c *mem.Cursor) mem.Offset {
		return t.pointer(c, common.encoding, instructions).Sub(start)
	}
	return entry, c.Err()
}

// pointer reads an encoded address from a cursor whose data lies at origin.
func (t *Table) pointer(c *mem.Cursor, encoding byte, origin mem.Addr) mem.Addr {
	var base mem.Addr
	switch encoding & encodingBase {
	case 0:
		base = mem.Addr(t.bias)
	case encodingPCRelative:
		base = origin.Add(mem.Offset(c.Pos()))
	case encodingDataRelative:
		base = t.header
	default:
		c.Fail(fmt.Errorf("unknown pointer encoding %#x", encoding))
	}
	return t.cpu.Wrap(base + t.number(c, encoding))
}

func (t *Table) number(c *mem.Cursor, encoding byte) mem.Addr {
	switch format := encoding & encodingFormat; format &^ encodingSigned {
	case encodingWord:
		return mem.Addr(c.Word(t.cpu.WordSize))
	case encodingULEB:
		if format&encodingSigned != 0 {
			return mem.Addr(c.SLEB())
		}
		return mem.Addr(c.ULEB())
	case encodingData2, encodingData4, encodingData8:
		return readFixed(c, 1<<(format&^encodingSigned-1), format&encodingSigned != 0)
	}
	c.Fail(fmt.Errorf("unknown pointer encoding %#x", encoding))
	return 0
}
