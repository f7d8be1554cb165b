package lang

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// escaped spells sound text as it stands between quotes.
func (e *Expander) escaped(text string) string {
	quoted := e.language.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// quoted spells the first limit characters of a text, and returns its whole length.
func (o Object) quoted(limit int) (text string, length int) {
	units, length := o.units(limit)
	var out strings.Builder
	start := 0
	for i := 0; i < len(units); i++ {
		switch unit := rune(units[i]); {
		case !utf16.IsSurrogate(unit):
		case i+1 < len(units) && utf16.DecodeRune(unit, rune(units[i+1])) != unicode.ReplacementChar:
			i++
		default: // half a pair, which a Go string can't hold
			fmt.Fprintf(&out, `%s\u%04x`, o.r.escaped(string(utf16.Decode(units[start:i]))), unit)
			start = i + 1
		}
	}
	return `"` + out.String() + o.r.escaped(string(utf16.Decode(units[start:]))) + `"` + ellipsis(length > limit), length
}

// firstBytes reads so many bytes of an array, less a character that the cut would split.
func (o Object) firstBytes(limit int) string {
	var data []byte
	for _, unit := range o.Chars(false, min(o.Len(), limit)) {
		data = append(data, byte(unit))
	}
	for last := max(len(data)-utf8.UTFMax+1, 0); limit < o.Len() && last < len(data); last++ {
		if utf8.RuneStart(data[last]) && !utf8.FullRune(data[last:]) {
			data = data[:last]
		}
	}
	return string(data)
}

// holdsText reports whether an array of bytes starts with UTF-8 text, and perhaps zeros after it, as in a buffer.
// It goes by as many bytes as the shortest line shows, so that every view agrees.
func (n Node) holdsText() bool {
	const shortest, shortestInBuffer = 2, 4
	o := n.object(lineSteps)
	if n.Type.Element != "byte" || len(o.dimensions()) != 1 {
		return false
	}
	var text string
	// The first few bytes rule most other data out, so that no more of a key is read, and packed, than is shown.
	for _, count := range []int{lineParts, nestedChars} {
		data := o.firstBytes(count)
		text = strings.TrimRight(data, "\x00")
		if o.Failed() || len(text) < min(len(data), shortestInBuffer) || strings.ContainsFunc(text, func(r rune) bool {
			return r == utf8.RuneError || !unicode.IsGraphic(r) && !strings.ContainsRune("\t\r\n\uFEFF", r)
		}) {
			return false
		}
	}
	return len(strings.TrimSpace(text)) >= shortest
}

var textThenZeros = regexp.MustCompile(`(?s)(.+?)(\x00{4,}|$)`)

// quotedBytes spells the first limit bytes of an array that holds text. A run of zeros is counted.
func (o Object) quotedBytes(limit int) string {
	var parts []string
	for _, run := range textThenZeros.FindAllStringSubmatch(o.firstBytes(limit), -1) {
		var out strings.Builder
		for text := run[1]; text != ""; {
			r, size := utf8.DecodeRuneInString(text)
			if r == utf8.RuneError && size == 1 {
				fmt.Fprintf(&out, `\x%02x`, text[0])
			} else {
				out.WriteString(o.r.escaped(text[:size]))
			}
			text = text[size:]
		}
		if parts = append(parts, `"`+out.String()+`"`); run[2] != "" {
			parts = append(parts, fmt.Sprintf("%d zeros", len(run[2])))
		}
	}
	return strings.Join(parts, " + ") + ellipsis(o.Len() > limit)
}
