package find

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// letters has characters whose bytes are easily taken for those of others.
var letters = []rune("aAb\x00éÉÿŸ愀慡рР😀")

func encodeAll(e Encoding, text []rune) (data []byte) {
	for _, r := range text {
		data = append(data, e.encode(r)...)
	}
	return data
}

// naiveIndex decodes the data at each offset.
func naiveIndex(data []byte, q Query, e Encoding, size int) int {
	for start := 0; start+size <= len(data); start += e.unit() {
		if text := string(e.decode(data[start : start+size])); text == q.Text || q.IgnoreCase && strings.EqualFold(text, q.Text) {
			return start
		}
	}
	return -1
}

func TestPatternAgreesWithDecoding(t *testing.T) {
	random, found := rand.New(rand.NewPCG(1, 2)), 0
	text := func(length int) (text []rune) {
		for range length {
			text = append(text, letters[random.IntN(len(letters))])
		}
		return text
	}
	for range 1000 {
		q, e := Query{Text: string(text(1 + random.IntN(3))), IgnoreCase: random.IntN(2) == 0}, Encoding(random.IntN(int(encodingCount)))
		p := newPattern(q, e)
		for round := 0; round < 4 && p != nil; round++ { // the anchor stays where the last round left it
			data := encodeAll(Encoding(random.IntN(int(encodingCount))), text(random.IntN(500)))
			got, want := p.index(data), naiveIndex(data, q, e, p.size())
			if got != want {
				t.Fatalf("%+v in encoding %d: got %d, want %d, in %q", q, e, got, want, data)
			}
			found += min(want+1, 1)
		}
	}
	if found < 500 {
		t.Errorf("only %d of the texts were there", found)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add([]byte("\x01a\x00b\x00\x00a\x00b"), "ab", uint8(UTF16BE))
	f.Fuzz(func(t *testing.T, data []byte, text string, encoding uint8) {
		q, e := Query{Text: text}, Encoding(encoding)%encodingCount
		if q.Check() != nil || strings.ContainsRune(text, utf8.RuneError) {
			return
		}
		if p := newPattern(q, e); p != nil && p.index(data) != naiveIndex(data, q, e, p.size()) {
			t.Errorf("got %d", p.index(data))
		}
	})
}
