package cil

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// A Token names a row: the table in the top byte, the row number below it.
// Rows count from 1, and row 0 is the null reference.
type Token uint32

const maxRow = 1<<24 - 1

// Table returns the table that the token points into.
func (t Token) Table() Table { return Table(t >> 24) }

// Row returns the row number.
func (t Token) Row() int { return int(t & maxRow) }

// IsNull reports whether the token refers to nothing.
func (t Token) IsNull() bool { return t.Row() == 0 }

func (t Token) String() string { return fmt.Sprintf("0x%08x", uint32(t)) }

// A GUID is held as it is stored: its first three fields are little-endian.
type GUID [16]byte

// String returns the usual form, in lower case with hyphens.
func (g GUID) String() string {
	le := binary.LittleEndian
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", le.Uint32(g[:]), le.Uint16(g[4:]), le.Uint16(g[6:]), g[8:10], g[10:])
}

// Compact returns the 32 digits that Mono prints in stack traces.
func (g GUID) Compact() string { return strings.ReplaceAll(g.String(), "-", "") }

// ParseGUID accepts the forms of String and Compact, in either case.
func ParseGUID(text string) (GUID, error) {
	b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(b) != len(GUID{}) {
		return GUID{}, fmt.Errorf("%q is not a GUID", text)
	}
	b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7] = b[3], b[2], b[1], b[0], b[5], b[4], b[7], b[6]
	return GUID(b), nil
}

// A Version is an assembly's major, minor, build and revision numbers.
type Version [4]uint16

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d.%d", v[0], v[1], v[2], v[3]) }
