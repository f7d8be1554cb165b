package symbolicate

import (
	"bytes"
	"encoding/json"
	"html"

	"corewalk/internal/pasted"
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

// unescaped undoes escapes, also those within escapes: a log's JSON may hold HTML, or more JSON.
func (v view) unescaped() view {
	const deepest = 4
	for range deepest {
		var plain view
		done := 0
		for i := 0; i < len(v.text); i++ {
			if length, meaning := pasted.EscapeAt(v.text[i:]); length > 0 {
				plain.keep(v, done, i)
				from, to := v.input(i, i+length)
				plain.add(meaning, from, to)
				done = i + length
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
