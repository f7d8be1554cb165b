package find

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Encoding is a way to store text in bytes.
type Encoding uint8

// The encodings, in the order in which they are tried on an array of bytes.
const (
	UTF8 Encoding = iota
	Latin1
	UTF16LE
	UTF16BE
	encodingCount
)

// encodings is a set of them.
type encodings uint8

const (
	anyEncoding encodings = 1<<encodingCount - 1
	narrow      encodings = 1 << Latin1
	eitherOrder encodings = 1<<UTF16LE | 1<<UTF16BE
)

// wide returns UTF-16 in a byte order, or in both if that is nil.
func wide(order binary.ByteOrder) encodings {
	switch order {
	case binary.LittleEndian:
		return 1 << UTF16LE
	case binary.BigEndian:
		return 1 << UTF16BE
	default:
		return eitherOrder
	}
}

// unit returns the bytes of a code unit.
func (e Encoding) unit() int {
	if e >= UTF16LE {
		return 2
	}
	return 1
}

func (e Encoding) order() interface {
	binary.ByteOrder
	binary.AppendByteOrder
} {
	if e == UTF16BE {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// encode returns nil for a character that the encoding lacks.
func (e Encoding) encode(r rune) (data []byte) {
	switch {
	case e == UTF8:
		return utf8.AppendRune(nil, r)
	case e == Latin1 && r <= unicode.MaxLatin1:
		return []byte{byte(r)}
	case e == Latin1:
		return nil
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		data = e.order().AppendUint16(data, unit)
	}
	return data
}

// decode gives the replacement character for what is no text.
func (e Encoding) decode(data []byte) []rune {
	if e == UTF8 {
		return bytes.Runes(data)
	}
	units := make([]uint16, len(data)/e.unit())
	for i := range units {
		if units[i] = uint16(data[i]); e != Latin1 {
			units[i] = e.order().Uint16(data[2*i:])
		}
	}
	return utf16.Decode(units)
}

// pattern is a text in one encoding. It is for one goroutine.
type pattern struct {
	// choices has the values that each byte can have.
	choices [][]byte
	// letters has the characters that have several forms of several bytes, which choices alone would let mix.
	letters []letter
	unit    int
	// anchor is the byte that is searched for. It moves to where a comparison fails, and so rests on those that are rare.
	anchor int
}

type letter struct {
	offset int
	forms  [][]byte
}

// newPattern returns nil for a text that the encoding can't hold.
func newPattern(q Query, e Encoding) *pattern {
	p := &pattern{unit: e.unit()}
	for _, r := range q.Text {
		var forms [][]byte
		for _, variant := range variants(r, q.IgnoreCase) {
			if form := e.encode(variant); form != nil {
				forms = append(forms, form)
			}
		}
		if forms == nil {
			return nil
		}
		if len(forms) > 1 && len(forms[0]) > 1 {
			p.letters = append(p.letters, letter{len(p.choices), forms})
		}
		for i := range forms[0] {
			var values []byte
			for _, form := range forms {
				if !slices.Contains(values, form[i]) {
					values = append(values, form[i])
				}
			}
			p.choices = append(p.choices, values)
		}
	}
	return p
}

// variants leaves out the few whose length in UTF-8 differs, such as the Kelvin sign for "k", so that all matches are equally long.
func variants(r rune, ignoreCase bool) []rune {
	all := []rune{r}
	for other := unicode.SimpleFold(r); ignoreCase && other != r; other = unicode.SimpleFold(other) {
		if utf8.RuneLen(other) == utf8.RuneLen(r) {
			all = append(all, other)
		}
	}
	return all
}

func (p *pattern) size() int { return len(p.choices) }

// index returns the first offset in data at which a code unit begins the text, or -1.
func (p *pattern) index(data []byte) int {
	for start, last := 0, len(data)-p.size(); start <= last; start++ {
		skipped := indexAny(data[start+p.anchor:last+p.anchor+1], p.choices[p.anchor])
		if skipped < 0 {
			break
		}
		if start += skipped; p.begins(data[start:]) && start%p.unit == 0 {
			return start
		}
	}
	return -1
}

// begins takes data in which the anchor fits.
func (p *pattern) begins(data []byte) bool {
	for i, left := p.anchor, p.size()-1; left > 0; left-- {
		if i++; i == p.size() {
			i = 0
		}
		if !slices.Contains(p.choices[i], data[i]) {
			p.anchor = i
			return false
		}
	}
	for _, l := range p.letters {
		if !slices.ContainsFunc(l.forms, func(form []byte) bool { return bytes.HasPrefix(data[l.offset:], form) }) {
			return false
		}
	}
	return true
}

// indexAny is bytes.IndexByte for a few values.
func indexAny(data, values []byte) int {
	if len(values) == 1 {
		return bytes.IndexByte(data, values[0])
	}
	// Going by blocks keeps a rare value from being searched for to the end at each place of a common one.
	const blockSize = 512
	for start := 0; start < len(data); start += blockSize {
		block, found := data[start:min(start+blockSize, len(data))], false
		for _, value := range values {
			if i := bytes.IndexByte(block, value); i >= 0 {
				block, found = block[:i], true
			}
		}
		if found {
			return start + len(block)
		}
	}
	return -1
}
