package symbolicate

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/resolve"
	"corewalk/internal/pasted"
)

// framePattern matches from the end of a frame's parameters to the end of its identity. A wrapped line may have lost any space.
var framePattern = regexp.MustCompile(`^\)\s*(?:\[0x([[:xdigit:]]{1,7})\]|<0x[[:xdigit:]]+\s*\+\s*0x([[:xdigit:]]{1,7})>\s*(\d{1,9})?)` +
	`\s*in\s*<([[:xdigit:]-]{32,36})(?:#([[:xdigit:]-]{32,36}))?>:0$`)

// The groups of resolve.FramePattern.
const (
	ilOffsetGroup = 1 + iota
	nativeOffsetGroup
	indexGroup
	mvidGroup
	aotIDGroup
)

const (
	frameEnd  = ">:0"
	noteStart = " [no line: "
	// longestTail bounds what framePattern matches.
	longestTail = 256
)

// parseFrame reads the frame with which text ends, and says where its name starts. A wrapper's frame has no signature.
func parseFrame(text []byte) (f resolve.Frame, start int, ok bool) {
	closing := bytes.LastIndexByte(text, ')')
	if closing < 0 || len(text)-closing > longestTail {
		return f, 0, false
	}
	match, start := framePattern.FindSubmatch(text[closing:]), signatureStart(text[:closing+1])
	if match == nil || start < 0 {
		return f, 0, false
	}
	if isWrapper(text[:start]) || bytes.HasPrefix(text[start:], []byte("(wrapper")) {
		return f, start, true
	}
	group := func(i int) string { return string(match[i]) }
	signature := strings.Join(strings.Fields(string(text[start:closing+1])), " ")
	f = resolve.Frame{Signature: signature, Native: group(nativeOffsetGroup) != "", Index: resolve.NoIndex}
	offset, _ := strconv.ParseUint(group(ilOffsetGroup)+group(nativeOffsetGroup), 16, 32) // the pattern allows only digits
	if index, err := strconv.Atoi(group(indexGroup)); err == nil {
		f.Index = index
	}
	f.Offset = int(offset)
	if id := group(aotIDGroup); id != "" {
		f.AOTID, _ = cil.ParseGUID(id) // a mangled one is as good as none
	}
	mvid, err := cil.ParseGUID(group(mvidGroup))
	f.MVID = mvid
	return f, start, err == nil
}

// isWrapper recognizes what stands before the name of a wrapper, whose IL is the runtime's own: "(wrapper delegate-invoke)".
func isWrapper(before []byte) bool {
	before = bytes.TrimRight(before, " \n")
	return bytes.HasSuffix(before, []byte(")")) && bytes.HasPrefix(before[bytes.LastIndexByte(before, '(')+1:], []byte("wrapper"))
}

// signatureStart walks back over the parameters and the name, in which a space stands only within brackets.
func signatureStart(text []byte) int {
	depth, inName := 0, false
	for i := len(text) - 1; i >= max(len(text)-longestFrame, 0); i-- {
		switch c := text[i]; {
		case c == ')' || c == ']' || c == '>':
			depth++
		case c == '(' || c == '[' || c == '<':
			depth--
		case depth > 0:
		case !pasted.IsSpace(c):
			inName = true
		case inName:
			return i + 1
		}
	}
	if inName && len(text) <= longestFrame {
		return 0
	}
	return -1
}
