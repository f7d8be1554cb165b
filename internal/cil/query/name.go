package query

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
)

// A name is a dotted name, taken apart so that its spellings compare equal.
type name []segment

type segment struct {
	text  string
	arity int // 0 if none was given
}

// split takes any of . + / : as a separator, and either `2 or <K, V> as an arity.
func split(text string) (segments name) {
	text = strings.ReplaceAll(strings.TrimSpace(text), "'", "")
	for text != "" {
		end, arguments, arity := scanSegment(text)
		word, suffix, stated := strings.Cut(text[:arguments], "`")
		if n, err := strconv.Atoi(suffix); stated && err == nil {
			arity = n
		} else if arguments < end && text[arguments] == '[' {
			arity = 0 // reflection lists the arguments of the enclosing types too
		}
		if word != "" {
			segments = append(segments, segment{word, arity})
		}
		text = text[min(end+1, len(text)):]
	}
	return segments
}

// scanSegment finds the end of the first segment, and where its type arguments
// start. Brackets at the start, as in <Main>b__0, are part of the name.
func scanSegment(text string) (end, arguments, count int) {
	depth := 0
	for arguments = -1; end < len(text) && (depth > 0 || !strings.ContainsRune(".+/:", rune(text[end]))); end++ {
		switch c := text[end]; {
		case c == '<' || c == '[':
			if depth++; depth == 1 && end > 0 && arguments < 0 {
				arguments, count = end, 1
			}
		case c == '>' || c == ']':
			depth--
		case c == ',' && depth == 1 && arguments >= 0:
			count++
		}
	}
	if arguments < 0 {
		arguments = end
	}
	return end, arguments, count
}

// A rank says how well a name fits. Only the best matches are an answer.
type rank int

const (
	noMatch rank = iota
	otherCase
	sameEnd
	wholeName
)

func (wanted name) rank(candidate name) rank {
	if len(wanted) == 0 || len(wanted) > len(candidate) {
		return noMatch
	}
	result := sameEnd
	if len(wanted) == len(candidate) {
		result = wholeName
	}
	for i, have := range candidate[len(candidate)-len(wanted):] {
		switch want := wanted[i]; {
		case !strings.EqualFold(want.text, have.text), want.arity != 0 && want.arity != have.arity:
			return noMatch
		case want.text != have.text:
			result = otherCase
		}
	}
	return result
}

func (wanted name) rankMethod(r *cil.Reader, owner name, method cil.Token) rank {
	own := split(r.Name(method))
	if len(own) == 0 || len(wanted) == 0 || !strings.EqualFold(own[len(own)-1].text, wanted[len(wanted)-1].text) {
		return noMatch
	}
	own[len(own)-1].arity = r.Find(cil.TableGenericParam, method).Len()
	// An explicit implementation's name starts with its interface, which people leave out.
	return max(wanted.rank(slices.Concat(owner, own)), min(wanted.rank(slices.Concat(owner, own[len(own)-1:])), sameEnd))
}
