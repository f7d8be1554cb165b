package hserr

import (
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/pasted"
)

// lines is a log or a part of one. No line is empty, or has white space at its ends.
type lines []string

// find returns the rest of the first line that begins with a heading, and all the lines after it.
func (ls lines) find(heading string) (rest string, following lines, found bool) {
	for i, line := range ls {
		if line[0] == heading[0] {
			if rest, found = cutWords(line, heading); found {
				return rest, ls[i+1:], true
			}
		}
	}
	return "", nil, false
}

// value returns the rest of the first line that begins with a label, or nothing.
func (ls lines) value(label string) string {
	rest, _, _ := ls.find(label)
	return rest
}

// after returns all the lines after a heading, or none. Only their form tells where a section ends.
func (ls lines) after(heading string) lines {
	_, following, _ := ls.find(heading)
	return following
}

// cutWords is strings.CutPrefix in which a space stands for any white space, or none. The rest begins with none.
func cutWords(text, words string) (rest string, found bool) {
	at := 0
	for i := range len(words) {
		switch {
		case words[i] == ' ':
			for at < len(text) && pasted.IsSpace(text[at]) {
				at++
			}
		case at < len(text) && text[at] == words[i]:
			at++
		default:
			return text, false
		}
	}
	return strings.TrimSpace(text[at:]), true
}

func hasWords(text, words string) bool {
	_, found := cutWords(text, words)
	return found
}

// indexWords is strings.Index with white space as for cutWords.
func indexWords(text, words string) int {
	first, _, _ := strings.Cut(words, " ")
	for from := 0; ; from++ {
		at := strings.Index(text[from:], first)
		if at < 0 {
			return -1
		}
		if from += at; hasWords(text[from:], words) {
			return from
		}
	}
}

// afterWords returns what follows the first occurrence of some words.
func afterWords(text, words string) (rest string, found bool) {
	if at := indexWords(text, words); at >= 0 {
		return cutWords(text[at:], words)
	}
	return "", false
}

// cutField splits off a text's first word.
func cutField(text string) (field, rest string) {
	for i := range len(text) {
		if pasted.IsSpace(text[i]) {
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}

func afterFields(text string, count int) string {
	for range count {
		_, text = cutField(text)
	}
	return text
}

// squeezed makes one space of each run of white space.
func squeezed(text string) string {
	if !strings.Contains(text, "  ") && !strings.Contains(text, "\t") {
		return text
	}
	return strings.Join(strings.Fields(text), " ")
}

// cutHex reads the hexadecimal number with which a text begins. Its "0x" is optional.
func cutHex(text string) (value mem.Addr, rest string, ok bool) {
	text = strings.TrimPrefix(text, "0x")
	const mostDigits = 16
	end := 0
	for ; end < len(text); end++ {
		c := text[end]
		if lower := c | 0x20; 'a' <= lower && lower <= 'f' {
			c = lower - 'a' + '0' + 10
		} else if c < '0' || c > '9' {
			break
		}
		value = value<<4 | mem.Addr(c-'0')
	}
	return value, text[end:], end > 0 && end <= mostDigits
}

// cutInt reads the decimal number with which a text begins.
func cutInt(text string) (value int64, rest string, ok bool) {
	rest = strings.TrimLeft(strings.TrimPrefix(text, "-"), "0123456789")
	if len(rest) == len(text) {
		return 0, text, false
	}
	value, err := strconv.ParseInt(text[:len(text)-len(rest)], 10, 64)
	return value, rest, err == nil
}

// hexAfter returns the address that follows some words.
func hexAfter(text, words string) (mem.Addr, bool) {
	rest, _ := afterWords(text, words)
	value, _, ok := cutHex(rest)
	return value, ok
}

// intAfter returns the decimal number that follows some words.
func intAfter(text, words string) (int64, bool) {
	rest, _ := afterWords(text, words)
	value, _, ok := cutInt(rest)
	return value, ok
}

// cutRange reads two addresses with a comma or a dash between them.
func cutRange(text string) (r mem.Range, rest string, ok bool) {
	if r.Start, rest, ok = cutHex(text); ok {
		r.End, rest, ok = cutHex(strings.TrimLeft(rest, ",- \t"))
	}
	return r, rest, ok && r.Start <= r.End
}

// baseName takes a path of any system.
func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

func folderOf(path string) string { return path[:max(0, strings.LastIndexAny(path, `/\`))] }
