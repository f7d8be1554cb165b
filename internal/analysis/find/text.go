package find

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
)

// text is the bytes of an array or a string, or of the arrays of a builder one after the other.
type text struct {
	pieces []piece
	size   int
	// possible has the encodings that it can be in.
	possible encodings
	// isBytes marks an array of bytes that is no part of a string.
	isBytes bool
}

type piece struct {
	array       heap.Object
	start, size int
}

// matcher searches objects for one goroutine.
type matcher struct {
	contents heap.Contents
	layouts  heap.ByClass[heap.Layout]
	patterns [encodingCount]*pattern
	// isASCII says that the patterns for UTF-8 and Latin-1 are the same, and hasASCII that those for UTF-16 have a zero.
	isASCII, hasASCII bool
	// overlap is what a window repeats of the one before it. It is even, and no shorter than any pattern.
	overlap int
	joined  []byte
}

func newMatcher(h heap.Heap, q Query) *matcher {
	m := &matcher{contents: h.NewContents(), isASCII: utf8.RuneCountInString(q.Text) == len(q.Text), overlap: 2 * len(q.Text)}
	m.hasASCII = strings.ContainsFunc(q.Text, func(r rune) bool { return r < utf8.RuneSelf })
	for e := range encodingCount {
		m.patterns[e] = newPattern(q, e)
	}
	return m
}

func (m *matcher) layout(class heap.ClassID) *heap.Layout {
	return m.layouts.Get(class, m.contents.Layout)
}

// possible returns the encodings in which an object with such a layout is searched.
func possible(l *heap.Layout) encodings {
	if l.Form == heap.Bytes {
		return anyEncoding
	}
	return wide(l.Order)
}

// encodingsIn returns those of the wanted encodings in which an object's elements have the text.
func (m *matcher) encodingsIn(o *heap.Object, wanted encodings) (found encodings, _ error) {
	for offset := 0; ; offset += heap.LargestRead - m.overlap {
		data, err := m.contents.Read(o, offset, heap.LargestRead)
		open := wanted &^ found
		if m.hasASCII && wanted == anyEncoding && bytes.IndexByte(data, 0) < 0 {
			open &^= eitherOrder
		}
		for e, p := range &m.patterns {
			switch bit := encodings(1) << e; {
			case open&bit == 0 || p == nil:
			case bit == narrow && m.isASCII:
				found |= found & (1 << UTF8) << (Latin1 - UTF8)
			case p.index(data) >= 0:
				found |= bit
			}
		}
		if len(data) < heap.LargestRead {
			return found, err
		}
	}
}

// textOf takes an object that has its own elements.
func (m *matcher) textOf(o heap.Object) (text, error) {
	l := m.layout(o.Class)
	length, err := m.contents.Len(&o)
	return text{[]piece{{o, 0, length * l.Width}}, length * l.Width, possible(l), l.Form == heap.Bytes}, err
}

var errNoText = errors.New("it does not keep its text where its class does")

// textIn takes a string or a builder that keeps its text in arrays.
func (m *matcher) textIn(holder lang.Node) (t text, _ error) {
	if holder.Err != nil {
		return t, holder.Err
	} else if holder.Storage().Runs == nil {
		return t, errNoText
	}
	runs, err := holder.Runs()
	if err != nil {
		return t, err
	}
	for _, run := range runs {
		array, err := m.contents.ObjectAt(mem.Addr(run.Array))
		if err != nil {
			return t, err
		}
		l, unit := m.layout(array.Class), 1
		if l.Form != heap.Bytes && l.Form != heap.Chars {
			return t, errNoText
		}
		if t.possible = narrow; run.Wide {
			t.possible, unit = wide(l.Order), 2
		}
		t.pieces, t.size = append(t.pieces, piece{array, run.Start * unit, run.Len * unit}), t.size+run.Len*unit
	}
	return t, nil
}

// read returns the part of a text between two offsets, which may lie outside it. It is valid until the next call.
func (m *matcher) read(t *text, start, end int) ([]byte, error) {
	m.joined = m.joined[:0]
	for i := 0; i < len(t.pieces) && end > 0; i++ {
		p := &t.pieces[i]
		if from, to := max(start, 0), min(end, p.size); from < to {
			data, err := m.contents.Read(&p.array, p.start+from, to-from)
			if err != nil {
				return nil, err
			}
			m.joined = append(m.joined, data...)
		}
		start, end = start-p.size, end-p.size
	}
	return m.joined, nil
}

// locate returns the first of a text's encodings in which it has a match, and the offset of that. It is negative if there is none.
func (m *matcher) locate(t *text) (_ Encoding, offset int, _ error) {
	for e := range encodingCount {
		for start := 0; start < t.size && t.possible&(1<<e) != 0 && m.patterns[e] != nil; start += heap.LargestRead - m.overlap {
			data, err := m.read(t, start, start+heap.LargestRead)
			if err != nil {
				return 0, -1, err
			}
			if i := m.patterns[e].index(data); i >= 0 {
				return e, start + i, nil
			}
		}
	}
	return 0, -1, nil
}

// The most characters that are shown before a match, and after it.
const shownBefore, shownAfter = 60, 120

// excerpt describes the first match in a text that has one.
func (m *matcher) excerpt(t *text) (Excerpt, error) {
	e, offset, err := m.locate(t)
	if offset < 0 {
		return Excerpt{}, cmp.Or(err, errNoText)
	}
	// One character more than is shown tells whether the text is cut, and may itself be cut.
	start, size := max(offset-(shownBefore+2)*utf8.UTFMax, 0), m.patterns[e].size()
	data, err := m.read(t, start, offset+size+(shownAfter+2)*utf8.UTFMax)
	if err != nil {
		return Excerpt{}, err
	}
	before, match, after := e.decode(data[:offset-start]), e.decode(data[offset-start:][:size]), e.decode(data[offset-start+size:])
	slices.Reverse(before)
	before, cutBefore := shorten(before, shownBefore)
	slices.Reverse(before)
	after, cutAfter := shorten(after, shownAfter)
	x := Excerpt{Encoding: e, InBytes: t.isBytes, Offset: offset, Length: t.size, Match: string(match)}
	x.Text = cutBefore + string(before) + x.Match + string(after) + cutAfter
	if !t.isBytes {
		x.Offset, x.Length = offset/e.unit(), t.size/e.unit()
	}
	return x, nil
}

// shorten cuts what is beside a match at a limit, or where a run of zeros begins, as in the unused part of a buffer.
func shorten(side []rune, limit int) (_ []rune, mark string) {
	const zeros = "\x00\x00\x00\x00"
	if kept, _, found := strings.Cut(string(side), zeros); found {
		limit = min(limit, utf8.RuneCountInString(kept))
	}
	if len(side) > limit {
		return side[:limit], "…"
	}
	return side, ""
}
