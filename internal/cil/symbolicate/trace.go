package symbolicate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/report"
)

// Output says where a trace goes.
type Output struct {
	io.Writer
	// Escape makes text from symbol files safe to show.
	Escape func(string) string
	// Frame, if set, is told of each frame.
	Frame func(report.TraceFrame)
}

// maxLine is the longest line that is searched whole. A longer one is searched piece by piece.
const maxLine = 1 << 20

// Trace copies text to out, with each frame's identity replaced by its file and
// line. It writes as it reads, so it can follow a growing log.
func (s *Symbolicator) Trace(in io.Reader, out Output) error {
	lines, buffered := bufio.NewReaderSize(in, maxLine), bufio.NewWriterSize(out, 64<<10)
	t := tracer{Symbolicator: s, out: out, number: 1}
	for {
		line, err := lines.ReadSlice('\n')
		rewritten := t.rewrite(line)
		if len(rewritten) > buffered.Available() {
			_ = buffered.Flush() // so that out gets whole lines; bufio keeps the error
		}
		_, _ = buffered.Write(rewritten)
		if err == nil {
			t.number++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			if flushErr := buffered.Flush(); errors.Is(err, io.EOF) {
				return flushErr
			}
			return err
		}
		if lines.Buffered() == 0 {
			if err := buffered.Flush(); err != nil {
				return err
			}
		}
	}
}

type tracer struct {
	*Symbolicator
	out    Output
	number int
	// callee is the text of the frame before, if nothing has come between.
	callee []byte

	// For a crash report that is read line by line: the frame so far, and whether one came before it.
	fields  crashFrame
	inStack bool
}

// framePattern matches from the end of a frame's parameters to the end of its identity.
var framePattern = regexp.MustCompile(`^\)\s*(?:\[0x([[:xdigit:]]{1,7})\]|<0x[[:xdigit:]]+\s+\+\s+0x([[:xdigit:]]{1,7})>(?:\s+(\d{1,9}))?)` +
	`\s+in\s+<([[:xdigit:]-]{32,36})(?:#([[:xdigit:]-]{32,36}))?>:0$`)

// The groups of framePattern.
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

func (t *tracer) rewrite(line []byte) []byte {
	if !bytes.Contains(line, []byte(frameEnd)) {
		t.noteCallee(line)
		return t.rewriteCrashField(line)
	}
	// Web pages turn spaces into no-break spaces. Two plain ones take as many bytes.
	plain := bytes.ReplaceAll(line, []byte("\u00a0"), []byte("  "))
	var result []byte
	done := 0
	for end := 0; ; {
		start := end
		i := bytes.Index(plain[start:], []byte(frameEnd))
		if i < 0 {
			return append(result, line[done:]...)
		}
		end = start + i + len(frameEnd)
		f, ok := parseFrame(plain[start:end])
		f.caller, f.starting = t.callee != nil, bytes.Contains(t.callee, []byte(".Start")) && asyncStart.Match(t.callee)
		if t.callee = plain[start:end]; !ok {
			continue
		}
		if answer := t.report(f); answer.Line == 0 {
			result = fmt.Appendf(result, "%s%s", line[done:end], t.note(answer))
		} else {
			result = fmt.Appendf(result, "%s%s:%d", line[done:bytes.LastIndexByte(line[:end], '<')], t.out.Escape(answer.File), answer.Line)
		}
		end += trailer(plain[end:])
		done = end
	}
}

// trailer returns the length of what is dropped after a frame: the note of an
// earlier run, or the space with which Mono ends the line.
func trailer(rest []byte) int {
	if bytes.HasPrefix(rest, []byte(noteStart)) {
		return bytes.IndexByte(rest, ']') + 1
	}
	if len(rest) <= len(" \r\n") && string(bytes.TrimRight(rest, "\r\n")) == " " {
		return 1
	}
	return 0
}

var asyncStart = regexp.MustCompile(`Builder\S*\.Start[\[<]`)

// noteCallee keeps track of frames that need no symbols, so that the next is known to be a caller.
func (t *tracer) noteCallee(line []byte) {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	if t.callee = nil; has("at ") && (has("[0x") || has("<0x")) || has("--- End of stack trace from previous") {
		t.callee = bytes.Clone(line)
	}
}

func (t *tracer) report(f frame) report.TraceFrame {
	answer := t.resolve(f)
	if answer.InputLine = t.number; t.out.Frame != nil {
		t.out.Frame(answer)
	}
	return answer
}

func (t *tracer) note(answer report.TraceFrame) string {
	return noteStart + t.out.Escape(strings.NewReplacer("[", "(", "]", ")").Replace(answer.Unresolved)) + "]"
}

// parseFrame reads the frame with which text ends.
func parseFrame(text []byte) (f frame, ok bool) {
	closing := bytes.LastIndexByte(text, ')')
	if closing < 0 || len(text)-closing > longestTail {
		return f, false
	}
	match, start := framePattern.FindSubmatch(text[closing:]), signatureStart(text[:closing+1])
	if match == nil || start < 0 || isWrapper(text[:start]) {
		return f, false
	}
	group := func(i int) string { return string(match[i]) }
	signature := strings.Join(strings.Fields(string(text[start:closing+1])), " ")
	f = frame{signature: signature, native: group(nativeOffsetGroup) != "", index: noIndex}
	offset, _ := strconv.ParseUint(group(ilOffsetGroup)+group(nativeOffsetGroup), 16, 32) // the pattern allows only digits
	if index, err := strconv.Atoi(group(indexGroup)); err == nil {
		f.index = index
	}
	f.offset = int(offset)
	if id := group(aotIDGroup); id != "" {
		f.aotID, _ = cil.ParseGUID(id) // a mangled one is as good as none
	}
	mvid, err := cil.ParseGUID(group(mvidGroup))
	f.mvid = mvid
	return f, err == nil
}

// isWrapper recognizes what stands before the name of a wrapper, whose IL is the runtime's own: "(wrapper delegate-invoke)".
func isWrapper(before []byte) bool {
	before = bytes.TrimRight(before, " ")
	return bytes.HasSuffix(before, []byte(")")) && bytes.HasPrefix(before[bytes.LastIndexByte(before, '(')+1:], []byte("wrapper"))
}

// signatureStart walks back over the parameters and the name, in which a space stands only within brackets.
func signatureStart(text []byte) int {
	const longest = 8 << 10
	depth, inName := 0, false
	for i := len(text) - 1; i >= max(len(text)-longest, 0); i-- {
		switch c := text[i]; {
		case c == ')' || c == ']' || c == '>':
			depth++
		case c == '(' || c == '[' || c == '<':
			depth--
		case depth > 0:
		case c != ' ' && c != '\t':
			inName = true
		case inName:
			return i + 1
		}
	}
	if inName && len(text) <= longest {
		return 0
	}
	return -1
}
