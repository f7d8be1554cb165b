package symbolicate

import (
	"bytes"
	"regexp"
	"slices"

	"corewalk/internal/pasted"
)

// progress says how much of a frame a text is.
type progress int

const (
	noFrame progress = iota
	// begun is a frame that a wrapped line could continue, and inIdentity one that breaks off in what will be replaced.
	begun
	inIdentity
	finished
)

// longestFrame bounds a frame's name and parameters.
const longestFrame = 8 << 10

// The patterns match what follows a frame's parameters, with no white space.
var (
	begunTail    = regexp.MustCompile(`^(?:[\[<][[:xdigit:]x+]*(?:[\]>]\d*(?:in?)?)?)?$`)
	identityTail = regexp.MustCompile(`^[\[<][[:xdigit:]x+]*[\]>]\d*in(?:<[[:xdigit:]#-]*(?:>:?)?)?$`)
	finishedTail = regexp.MustCompile(`^[\[<][[:xdigit:]x+]*[\]>]\d*in<[[:xdigit:]#-]*>:0`)
	// brokenEscape is the start of an escape, at the end of a line.
	brokenEscape = regexp.MustCompile(`[&\\][&\\#\w]{0,12}$`)
)

// progressOf judges a text that should start with the word "at".
func progressOf(text []byte) progress {
	rest, ok := bytes.CutPrefix(text, []byte("at"))
	if !ok || len(rest) > 0 && !pasted.IsSpace(rest[0]) {
		if string(text) == "a" {
			return begun
		}
		return noFrame
	}
	end := signatureEnd(rest[:min(len(rest), longestFrame)])
	switch {
	case end == len(rest):
		return begun
	case end < 0 || end == longestFrame:
		return noFrame
	}
	tail := bytes.Join(bytes.Fields(rest[end:min(len(rest), end+longestTail)]), nil)
	if finishedTail.Match(tail) {
		return finished
	}
	unbroken := brokenEscape.ReplaceAll(tail, nil)
	switch {
	case len(rest) > end+longestTail:
		return noFrame
	case len(unbroken) == len(tail) && begunTail.Match(tail):
		return begun
	case identityTail.Match(unbroken):
		return inIdentity
	case begunTail.Match(unbroken):
		return begun
	}
	return noFrame
}

// signatureEnd returns where a name and its parameters end: the text's length if they go on, or -1 if it is none.
func signatureEnd(text []byte) int {
	depth, inName, named, hasParams := 0, false, false, false
	for i, c := range text {
		switch {
		case c == '(' || c == '[' || c == '<':
			hasParams = hasParams || depth == 0 && c == '(' && (inName || named) // not "(wrapper …)"
			depth++
		case c == ')' || c == ']' || c == '>':
			if depth--; depth < 0 {
				return -1
			} else if depth == 0 && hasParams {
				return i + 1
			}
		case depth > 0:
		case pasted.IsSpace(c):
			named = inName
		case named:
			return -1
		default:
			inName = true
		}
	}
	return len(text)
}

// unfinishedFrame returns where the frame starts with which a text breaks off, or the text's length.
func unfinishedFrame(text []byte) (int, progress) {
	start, state := len(text), noFrame
	const mostTries = 4 // a parameter can be called "a" or "at" too
	for i, tries := len(text)-1, 0; i >= max(len(text)-longestFrame, 0) && tries < mostTries; i-- {
		if text[i] != 'a' || i > 0 && !pasted.IsSpace(text[i-1]) && text[i-1] != '>' && text[i-1] != '"' {
			continue
		}
		if word := text[i:]; len(word) == 1 || word[1] == 't' && (len(word) == 2 || pasted.IsSpace(word[2])) {
			tries++
			if p := progressOf(word); p == begun || p == inIdentity {
				start, state = i, p
			}
		}
	}
	return start, state
}

// lineBody returns the part of a line that continues a frame: no white space at its ends, and no soft break of
// quoted-printable e-mail.
func lineBody(line []byte, start int) (from, to int) {
	from, to = start, len(line)
	for from < to && pasted.IsSpace(line[from]) {
		from++
	}
	for from < to && pasted.IsSpace(line[to-1]) {
		to--
	}
	if from < to && to < len(line) && line[to-1] == '=' {
		to--
	}
	return from, to
}

// wrapped is a frame that the last line left unfinished.
type wrapped struct {
	// input is the frame so far, and joined the same without line breaks and prefixes.
	input  []byte
	joined view
	// written is how much of input has been passed on, and line the number of the line that it starts in.
	written, line int
	// prefix is what stood before the frame on that line.
	prefix []byte
}

// prefixLengths returns how much of the next line may be no part of the frame, the likeliest first.
func (w *wrapped) prefixLengths(line []byte) []int {
	quotes := w.prefix[:len(w.prefix)-len(bytes.TrimLeft(w.prefix, "> \t"))]
	lengths := []int{pasted.PrefixLength(line, quotes), 0}
	const shortest = 4 // less is more likely the end of a word that was cut
	if len(bytes.TrimSpace(w.prefix)) >= shortest {
		lengths = append(lengths, pasted.PrefixLength(line, w.prefix))
	}
	slices.SortFunc(lengths, func(a, b int) int { return b - a })
	return slices.Compact(lengths)
}

// with returns the frame with one more line, without the first bytes of that.
func (w *wrapped) with(line []byte, skip int) (input []byte, joined view) {
	input = slices.Concat(w.input, line)
	from, to := lineBody(line, skip)
	joined.keep(w.joined, 0, len(w.joined.text))
	if string(joined.text) == "at" { // the one space that a frame can't do without
		joined.add(" ", len(w.input)-1, len(w.input))
	}
	joined.keep(view{text: input}, len(w.input)+from, len(w.input)+to)
	return input, joined
}

// from returns the part of a view that stands for the input from an offset on, as a view of that.
func (v view) from(offset int) (rest view) {
	start := offset
	if v.spans != nil {
		for start = len(v.spans); start > 0 && int(v.spans[start-1].start) >= offset; {
			start--
		}
	}
	rest.keep(v, start, len(v.text))
	for i := range rest.spans {
		rest.spans[i].start -= int32(offset)
		rest.spans[i].end -= int32(offset)
	}
	return rest
}
