package pasted

import (
	"bytes"
	"html"
	"regexp"
	"strconv"
	"strings"
)

// escapePattern matches what JSON, Markdown, HTML, quoted-printable e-mail, rsyslog and terminals make of text.
var escapePattern = regexp.MustCompile(`^(?:\\u[[:xdigit:]]{4}|\\x[[:xdigit:]]{2}|\\[nrt\\/"<>()\[\]_*#` + "`" + `]|&#?\w{1,8};|` +
	`<w?br ?/?>|=(?:09|20|C2=A0)|#01[125]|\x{a0}|\x{200b}|\x1b\[[\d;]{0,24}[mK])`)

// EscapeAt returns the length and the meaning of the escape with which a text begins. The length is zero if there is none.
func EscapeAt(text []byte) (length int, meaning string) {
	if !mayBeEscape(text) {
		return 0, ""
	}
	escape := string(escapePattern.Find(text[:min(32, len(text))]))
	if meaning = unescape(escape); meaning == escape {
		return 0, ""
	}
	return len(escape), meaning
}

// Unescape undoes the escapes that begin with one of some bytes.
func Unescape(text []byte, leads string) []byte {
	var isLead [256]bool
	for i := range len(leads) {
		isLead[leads[i]] = true
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if isLead[text[i]] {
			if length, meaning := EscapeAt(text[i:]); length > 0 {
				plain, i = append(plain, meaning...), i+length-1
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return plain
}

// mayBeEscape spares most bytes the pattern.
func mayBeEscape(text []byte) bool {
	switch text[0] {
	case '\\', '&', 0x1b, 0xc2, 0xe2:
		return true
	case '=', '#':
		return len(text) > 2 && (text[1] == '0' || text[1] == '2' || text[1] == 'C')
	case '<':
		return bytes.HasPrefix(text, []byte("<br")) || bytes.HasPrefix(text, []byte("<wbr"))
	}
	return false
}

func unescape(escape string) string {
	switch escape {
	case "", "\u200b":
		return ""
	case `\n`, "#012":
		return "\n"
	case `\r`, `\t`, "#011", "#015", "=09", "=20", "=C2=A0", "\u00a0":
		return " "
	}
	switch {
	case escape[0] == '&':
		return html.UnescapeString(escape)
	case strings.HasPrefix(escape, "<br"):
		return "\n"
	case escape[0] != '\\': // <wbr>, or a colour
		return ""
	case len(escape) == 2:
		return escape[1:]
	}
	meaning, _ := strconv.Unquote(`"` + escape + `"`) // half of a surrogate pair is dropped
	return meaning
}
