package cil

import (
	"fmt"
	"math"
	"slices"

	"corewalk/internal/model"
)

// A Reader reads rows, heaps and signatures. A read that fails returns a zero
// value and leaves its error in Err, so a run of reads needs one check. Later
// reads still work, which lets a caller show what is left of a damaged member.
type Reader struct {
	*Metadata
	err    error
	budget int64
	calls  map[Token]call // for StackDepths
}

// Reader returns a new reader.
func (m *Metadata) Reader() *Reader { return &Reader{Metadata: m, budget: math.MaxInt64} }

// ErrTooCostly ends a walk over an assembly that would take far longer than its size explains.
var ErrTooCostly = model.Because("the metadata refers to the same data more often than any compiler's would", fixTooCostly)

const fixTooCostly = "get another copy of the file, or one that no obfuscator has rewritten"

// BoundedReader returns a reader for a walk over the whole image. Any number of
// rows can share one large signature or body, so the walk gets a budget in
// proportion to the file. Once that is spent, reads fail with ErrTooCostly.
func (img *Image) BoundedReader() *Reader {
	const base, perByte = 16 << 20, 500
	return &Reader{Metadata: img.Metadata, budget: base + perByte*int64(len(img.data))}
}

// Spend charges the reader for n bytes of work, and reports whether it may go on.
func (r *Reader) Spend(n int) bool {
	if r.budget -= int64(n); r.budget < 0 && r.err == nil {
		r.err = ErrTooCostly
	}
	return r.budget >= 0
}

// Exhausted reports whether a bounded reader's budget is spent.
func (r *Reader) Exhausted() bool { return r.budget < 0 }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// TakeErr returns the first error and forgets it.
func (r *Reader) TakeErr() error {
	err := r.err
	r.err = nil
	return err
}

// Failf records an error, unless there is one already.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// Expect reports whether token is a row of one of the tables, and fails if not.
func (r *Reader) Expect(token Token, tables ...Table) bool {
	switch {
	case !slices.Contains(tables, token.Table()):
		r.Failf("token %v is not a row of %v", token, slices.Clone(tables))
	case !r.Has(token):
		r.Failf("token %v is out of range: %v has %d rows", token, token.Table(), r.Len(token.Table()))
	default:
		return true
	}
	return false
}

// StringAt returns an entry of the #Strings heap.
func (r *Reader) StringAt(offset uint32) string {
	if offset == 0 || !r.Spend(0) {
		return ""
	}
	c := NewCursor(r.strings, offset)
	s := c.CString()
	r.Guard.Check(&c, offset)
	r.Spend(len(s))
	if c.Err() != nil {
		r.Spend(min(len(r.strings), maxName) / 16)
		r.Failf("string %#x in a heap of %#x bytes: %w", offset, len(r.strings), c.Err())
	}
	return s
}

// BlobAt returns an entry of the #Blob heap.
func (r *Reader) BlobAt(offset uint32) []byte { return r.sized("blob", r.blobs, offset) }

// UserString returns the UTF-16 bytes of an ldstr operand.
func (r *Reader) UserString(token Token) []byte {
	if token.Table() != TableUserString {
		r.Failf("token %v is not a string literal", token)
		return nil
	}
	b := r.sized("string literal", r.userStrings, uint32(token.Row()))
	return b[:len(b)&^1] // the odd byte is a flag
}

// ExpectUserString fails unless token is a string literal. It reads only the
// length, so the text, which may be private, does not count as used.
func (r *Reader) ExpectUserString(token Token) {
	c := NewCursor(r.userStrings, uint32(token.Row()))
	size := c.Uint()
	r.Guard.Check(&c, uint32(token.Row()))
	c.Bytes(size)
	if token.Table() != TableUserString {
		r.Failf("token %v is not a string literal", token)
	} else if c.Err() != nil && !token.IsNull() {
		r.Failf("string literal %v: %w", token, c.Err())
	}
}

func (r *Reader) sized(what string, heap []byte, offset uint32) []byte {
	if offset == 0 {
		return nil
	}
	c := NewCursor(heap, offset)
	b := c.Sized()
	r.Guard.Check(&c, offset)
	if c.Err() != nil {
		r.Failf("%s %#x in a heap of %#x bytes: %w", what, offset, len(heap), c.Err())
	}
	return b
}

func (r *Reader) guidAt(index uint32) GUID {
	if index == 0 {
		return GUID{}
	}
	if uint64(index) > uint64(len(r.guids)/16) {
		r.Failf("GUID %d is out of range: the heap has %d", index, len(r.guids)/16)
		return GUID{}
	}
	guid := r.guids[(index-1)*16:][:16]
	if !r.Guard.Allows(guid) {
		r.Failf("GUID %d: %w", index, ErrLeftOut)
	}
	return GUID(guid)
}

// decode splits a coded index.
func decode(value uint32, targets []Table) (Token, bool) {
	bits := tagBits(targets)
	tag, row := int(value&(1<<bits-1)), value>>bits
	if tag >= len(targets) || targets[tag] == noTable || row > maxRow {
		return 0, false
	}
	return targets[tag].Token(int(row)), true
}

// A Row yields the columns of one row, in order.
type Row struct {
	r     *Reader
	token Token // null if the row does not exist
	next  int
}

// Row starts reading a row, which must be one of the given table.
func (r *Reader) Row(table Table, token Token) *Row {
	return &Row{r: r, token: r.existing(table, token)}
}

// existing returns the token if it is a row of the table that may be read, and else fails and returns a null one.
func (r *Reader) existing(table Table, token Token) Token {
	if !r.Expect(token, table) || r.Guard != nil && !r.hasRow(token) {
		return table.Token(0)
	}
	return token
}

// RowOf starts reading the first row of a table that belongs to owner. It returns nil if there is none.
func (r *Reader) RowOf(table Table, owner Token) *Row {
	if token, ok := r.FindOne(table, owner); ok {
		return r.Row(table, token)
	}
	return nil
}

// Skip passes over n columns, and returns the row.
func (row *Row) Skip(n int) *Row {
	row.next += n
	return row
}

// U32 returns the next column as a number.
func (row *Row) U32() uint32 {
	row.next++
	if row.token.IsNull() {
		return 0
	}
	return row.r.tables[row.token.Table()].cell(row.token.Row(), row.next-1)
}

// U16 returns the next column, which is two bytes wide.
func (row *Row) U16() uint16 { return uint16(row.U32()) }

// Text returns the string that the next column points to.
func (row *Row) Text() string { return row.r.StringAt(row.U32()) }

// Blob returns the blob that the next column points to.
func (row *Row) Blob() []byte { return row.r.BlobAt(row.U32()) }

// GUID returns the GUID that the next column points to.
func (row *Row) GUID() GUID { return row.r.guidAt(row.U32()) }

// Token returns the next column as a reference, which may be null or dangling.
func (row *Row) Token() Token {
	col := &schemas[row.token.Table()].columns[row.next]
	value := row.U32()
	token, ok := decode(value, col.targets)
	if !ok && !row.token.IsNull() {
		row.r.Failf("%s of %v is %#x, which is no valid index", col.name, row.token, value)
	}
	return token
}

// Name returns the Name column of a row of any table that has one.
func (r *Reader) Name(token Token) string {
	if !r.Expect(token, token.Table()) {
		return ""
	}
	for i, col := range schemas[token.Table()].columns {
		if col.kind == stringIndex && col.name == "Name" {
			return r.Row(token.Table(), token).Skip(i).Text()
		}
	}
	r.Failf("a row of %v has no name", token.Table())
	return ""
}

// mayBeNull reports whether a reference is optional. Any row may lack its owner: that is how editors delete one.
func mayBeNull(table Table, col int) bool {
	optional := []Table{TableTypeRef, TableTypeDef, TableEvent, TableManifestResource}
	return col == schemas[table].key || table >= TableDocument || slices.Contains(optional, table)
}

// Validate returns an error for each index in an existing row that points
// outside its heap or table. It leaves no error in the reader.
func (r *Reader) Validate(token Token) (problems []error) {
	row := r.Row(token.Table(), token)
	if r.Err() != nil {
		return []error{r.TakeErr()}
	}
	for i, col := range schemas[token.Table()].columns {
		switch col.kind {
		case short, long:
			row.Skip(1)
		case stringIndex:
			row.Text()
		case guidIndex:
			row.GUID()
		case blobIndex:
			row.Blob()
		case rowIndex:
			if target := row.Token(); !target.IsNull() || !mayBeNull(token.Table(), i) {
				r.Expect(target, target.Table())
			}
		case listIndex:
			row.Skip(1)
			r.listStart(token, i)
		}
		if err := r.TakeErr(); err != nil {
			problems = append(problems, fmt.Errorf("%v.%s: %w", token.Table(), col.name, err))
		}
	}
	return problems
}
