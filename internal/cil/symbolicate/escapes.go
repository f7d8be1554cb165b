package symbolicate

import (
	"bytes"
	"encoding/json"
	"html"
	"regexp"
	"strconv"
	"strings"
)

// view is input with its escapes and line wraps undone, so that frames can be found in the one and
// replaced in the other.
type view struct {
	text []byte
	// spans gives, for each byte of text, the input that it stands for. It is nil if text is the input.
	spans []span
}

type span struct{ start, end int32 }

// input returns where a part of the text, which must not be empty, lies in the input.
func (v view) input(start, end int) (from, to int) {
	if v.spans == nil {
		return start, end
	}
	return int(v.spans[start].start), int(v.spans[end-1].end)
}

// keep appends a part of another view of the same input.
func (v *view) keep(other view, start, end int) {
	v.text = append(v.text, other.text[start:end]...)
	if other.spans != nil {
		v.spans = append(v.spans, other.spans[start:end]...)
		return
	}
	for i := int32(start); i < int32(end); i++ {
		v.spans = append(v.spans, span{i, i + 1})
	}
}

// add appends text that stands for a part of the input.
func (v *view) add(text string, from, to int) {
	v.text = append(v.text, text...)
	for range len(text) {
		v.spans = append(v.spans, span{int32(from), int32(to)})
	}
}

// escapePattern matches what JSON, Markdown, HTML, quoted-printable e-mail, rsyslog and terminals make of text.
var escapePattern = regexp.MustCompile(`^(?:\\u[[:xdigit:]]{4}|\\x[[:xdigit:]]{2}|\\[nrt\\/"<>()\[\]_*#` + "`" + `]|&#?\w{1,8};|` +
	`<w?br ?/?>|=(?:09|20|C2=A0)|#01[125]|\x{a0}|\x{200b}|\x1b\[[\d;]{0,24}[mK])`)

// unescaped undoes escapes, also those within escapes: a log's JSON may hold HTML, or more JSON.
func (v view) unescaped() view {
	const deepest = 4
	for range deepest {
		var plain view
		done := 0
		for i := 0; i < len(v.text); i++ {
			if !mayBeEscape(v.text[i:]) {
				continue
			}
			escape := string(escapePattern.Find(v.text[i:min(i+32, len(v.text))]))
			if meaning := unescape(escape); meaning != escape {
				plain.keep(v, done, i)
				from, to := v.input(i, i+len(escape))
				plain.add(meaning, from, to)
				done = i + len(escape)
				i = done - 1
			}
		}
		if done == 0 {
			break
		}
		plain.keep(v, done, len(v.text))
		v = plain
	}
	return v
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

// escapeLike makes text fit into the input, going by how that spells a frame's identity and what follows it.
func escapeLike(identity, after []byte, text string) string {
	if bytes.Contains(identity, []byte("lt;")) || bytes.HasPrefix(identity, []byte("&")) {
		text = html.EscapeString(text)
	}
	after = bytes.TrimLeft(after, " ")
	if bytes.HasPrefix(identity, []byte(`\u`)) || bytes.HasPrefix(identity, []byte(`\\`)) || bytes.HasPrefix(after, []byte(`"`)) || bytes.HasPrefix(after, []byte(`\`)) {
		// Each level of JSON doubles the backslashes.
		escapes := max(leadingBackslashes(identity), leadingBackslashes(after), 1)
		for ; escapes > 0; escapes /= 2 {
			quoted, _ := json.Marshal(text) // a string can't fail
			text = string(quoted[1 : len(quoted)-1])
		}
	}
	return text
}

func leadingBackslashes(text []byte) int {
	const most = 8
	text = text[:min(len(text), most)]
	return len(text) - len(bytes.TrimLeft(text, `\`))
}
