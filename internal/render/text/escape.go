package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"corewalk/internal/report"

	"github.com/rivo/uniseg"
)

// Escape makes text from a target safe on one line of a terminal. Controls, characters that reorder
// text, and bytes that are not UTF-8 become escapes such as \x1b; every script stays as it is.
func Escape(text string) string {
	if isPrintableASCII(text) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			quoted := strconv.QuoteToASCII(text[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		} else {
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// EscapeLines makes a block of text from a target safe on a terminal, and keeps its line ends and tabs.
func EscapeLines(text string) string {
	var safe strings.Builder
	for line := range strings.Lines(text) {
		body := strings.TrimRight(line, "\r\n")
		cells := report.Each(strings.Split(body, "\t"), Escape)
		safe.WriteString(strings.Join(cells, "\t") + line[len(body):])
	}
	return safe.String()
}

// width returns the number of terminal cells that text takes once it is escaped.
func width(text string) int {
	if isPrintableASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(Escape(text))
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
