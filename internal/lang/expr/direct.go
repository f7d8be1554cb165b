package expr

import (
	"bytes"
	"encoding/binary"
	"go/token"
	"slices"

	"corewalk/internal/model"
)

// Direct is a short cut to the fields and strings of a scan's millions of objects. Each method gives up where anything
// is unusual, and the value is then read in the ordinary way, which also tells what is wrong.
type Direct interface {
	// TypeOf returns nil to give up.
	TypeOf(object model.Ref) *model.Type
	// Field gives the bits of a primitive value, zero-extended, or a reference as a model.Ref.
	Field(object model.Ref, at model.Storage) (bits uint64, ok bool)
	// String gives the bytes of a plain string. They are valid until the next call.
	String(object model.Ref) ([]byte, Encoding)
}

// Encoding is that of a string's bytes.
type Encoding uint8

// The encodings.
const (
	NoEncoding Encoding = iota
	Latin1
	UTF16LE
	UTF16BE
	encodings
)

// encoded holds a text in each Encoding. That of Latin1 is nil if it has a character beyond.
type encoded [encodings][]byte

func encodeAll(units []uint16) *encoded {
	var all encoded
	if !slices.ContainsFunc(units, func(unit uint16) bool { return unit > 0xff }) {
		all[Latin1] = make([]byte, len(units))
		for i, unit := range units {
			all[Latin1][i] = byte(unit)
		}
	}
	all[UTF16LE], all[UTF16BE] = []byte{}, []byte{}
	for _, unit := range units {
		all[UTF16LE], all[UTF16BE] = binary.LittleEndian.AppendUint16(all[UTF16LE], unit), binary.BigEndian.AppendUint16(all[UTF16BE], unit)
	}
	return &all
}

// directField reads a field into an operand, and reports whether it could.
func (ev *Evaluator) directField(of *operand, field *model.Field, into *operand) bool {
	at := field.Storage
	if ev.direct == nil || at.Kind == model.KindNull || of.Kind != model.KindObject {
		return false
	}
	bits, ok := ev.direct.Field(of.Ref, at)
	into.Kind, into.Bits, into.Ref, into.Type, into.Inline, into.Err = at.Kind, bits, 0, nil, nil, nil
	switch unused := 64 - 8*at.Size; {
	case at.Kind == model.KindInt:
		into.Bits = uint64(int64(bits<<unused) >> unused)
	case at.Kind == model.KindObject && bits == 0:
		into.Kind = model.KindNull
	case at.Kind == model.KindObject:
		into.Bits, into.Ref = 0, model.Ref(bits)
	}
	return ok
}

func (ev *Evaluator) directString(o *operand) ([]byte, Encoding) {
	if ev.direct == nil || o.Kind != model.KindObject || o.in == nil {
		return nil, NoEncoding
	}
	return ev.direct.String(o.Ref)
}

// directLength returns that of a plain string.
func (ev *Evaluator) directLength(o *operand) (length int, ok bool) {
	data, encoding := ev.directString(o)
	if encoding == Latin1 {
		return len(data), true
	}
	return len(data) / 2, encoding != NoEncoding
}

// byteTest compares the bytes of a text with those of a part. It is not sure of a match that may begin inside a character.
type byteTest func(text, part []byte) (holds, sure bool)

func surely(test func(text, part []byte) bool) byteTest {
	return func(text, part []byte) (bool, bool) { return test(text, part), true }
}

var sameBytes = surely(bytes.Equal)

func hasBytes(text, part []byte) (holds, sure bool) {
	at := bytes.Index(text, part)
	return at >= 0, at < 0 || at%2 == 0
}

// directTest compares a plain string with a node that is a literal one.
func (ev *Evaluator) directTest(text *operand, literal *node, test byteTest) (holds, sure bool) {
	parts := ev.sites[literal.number].encoded
	if literal.op != token.CONST || parts == nil {
		return false, false
	}
	data, encoding := ev.directString(text)
	if encoding == NoEncoding || parts[encoding] == nil {
		return false, encoding != NoEncoding
	}
	holds, sure = test(data, parts[encoding])
	return holds, sure || encoding == Latin1
}
