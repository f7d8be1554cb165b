package rust

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"corewalk/internal/mem"
)

// format is the fixed pieces of a format string. An argument lies between each two, so the first or last may be empty.
type format []string

// makes reports whether the constant at addr is the text itself, or what the text was formatted from.
func (r reader) makes(memory *mem.Memory, addr mem.Addr, text message) bool {
	const longestTemplate = 1024
	if text.literal != 0 {
		pointer, _ := memory.Ptr(addr)
		return addr == text.literal || pointer == text.literal
	}
	// The message of expect is an argument, whose length only the code has.
	if said, _, found := strings.Cut(text.value, ": "); found && len(said) >= shortestProof && string(memory.Peek(mem.Span(addr, mem.Offset(len(said))))) == said {
		return true
	}
	if pieces := r.piecesAt(memory, addr); len(pieces) > 0 { // whether an argument follows the last is not said
		return pieces.matches(text.value) || append(pieces, "").matches(text.value)
	}
	rest, _ := r.MappingAt(addr)
	return !rest.Write && parseTemplate(memory.Peek(mem.Span(addr, longestTemplate))).matches(text.value)
}

// piecesAt reads the array of strings that older releases make of a format. Only the code has its length,
// but a location or another kind of constant follows it.
func (r reader) piecesAt(memory *mem.Memory, addr mem.Addr) (pieces format) {
	const mostPieces, longest = 32, 1024
	for m := memory.Reader(); len(pieces) < mostPieces && r.locationAt(memory, addr).file == ""; addr += 2 * word {
		start, length := m.Ptr(addr), m.Word(addr+word)
		if m.Err() != nil || length > longest || length == 0 && len(pieces) > 0 || length > 0 && (!r.module.Contains(start) || isCode(r.module, start)) {
			break
		}
		pieces = append(pieces, string(m.Bytes(start, int(length))))
	}
	return pieces
}

// parseTemplate reads the bytes that newer releases make of a format. It returns nil for anything else.
func parseTemplate(template []byte) format {
	const longPiece, placeholder, hasFlags, shortOptions = 0x80, 0xc0, 1, 2 | 4 | 8
	pieces := format{""}
	for c := mem.NewCursor(template, binary.LittleEndian); c.Left() > 0; {
		switch code := c.U8(); {
		case code == 0:
			return pieces
		case code < longPiece:
			pieces[len(pieces)-1] += string(c.Bytes(int(code)))
		case code == longPiece:
			pieces[len(pieces)-1] += string(c.Bytes(int(c.U16())))
		case code >= placeholder:
			c.Bytes(4*int(code&hasFlags) + 2*bits.OnesCount8(code&shortOptions))
			pieces = append(pieces, "")
		default:
			return nil
		}
	}
	return nil
}

// shortestProof is the least fixed text that tells one format from others, such as "{}: {}".
const shortestProof = 4

func (f format) matches(text string) bool {
	if len(f) < 2 || len(strings.Join(f, "")) < shortestProof {
		return false
	}
	text, ok := strings.CutPrefix(text, f[0])
	for _, piece := range f[1 : len(f)-1] {
		if ok {
			_, text, ok = strings.Cut(text, piece)
		}
	}
	return ok && strings.HasSuffix(text, f[len(f)-1])
}
