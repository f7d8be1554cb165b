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

// framePattern matches what follows a frame's parameters, with the note of an earlier run.
var framePattern = regexp.MustCompile(`(?i)\)\s*(?:\[0x([0-9a-f]{1,7})\]|<0x[0-9a-f]+ \+ 0x([0-9a-f]{1,7})>(?: (\d{1,9}))?)\s+in ` +
	`(<([0-9a-f-]{32,36})(?:#([0-9a-f-]{32,36}))?>:0(?: \[no line: [^\]]*\])?)`)

// The groups of framePattern.
const (
	ilOffsetGroup = 1 + iota
	nativeOffsetGroup
	indexGroup
	identityGroup
	mvidGroup
	aotIDGroup
)

func (t *tracer) rewrite(line []byte) []byte {
	if !bytes.Contains(line, []byte(">:0")) {
		t.noteCallee(line)
		return t.rewriteCrashField(line)
	}
	var result []byte
	done, searched := 0, 0
	for _, match := range framePattern.FindAllSubmatchIndex(line, -1) {
		text := line[searched : match[0]+1]
		f, ok := parseFrame(text, func(group int) string { return string(line[max(match[2*group], 0):max(match[2*group+1], 0)]) })
		f.caller, f.starting = t.callee != nil || searched > 0, asyncStart.Match(t.callee)
		if t.callee, searched = bytes.Clone(text), match[1]; !ok {
			continue
		}
		answer := t.report(f)
		if answer.Line == 0 {
			identity, _, _ := bytes.Cut(line[match[2*identityGroup]:], []byte(">:0"))
			result = fmt.Appendf(result, "%s%s>:0 %s", line[done:match[2*identityGroup]], identity, t.note(answer))
		} else {
			result = fmt.Appendf(result, "%s%s:%d", line[done:match[2*identityGroup]], t.out.Escape(answer.File), answer.Line)
		}
		if done = match[1]; len(bytes.TrimRight(line[done:], "\r\n")) == 1 && line[done] == ' ' {
			done++ // the space with which Mono ends a frame
		}
	}
	return append(result, line[done:]...)
}

var (
	asyncStart = regexp.MustCompile(`Builder\S*\.Start[\[<]`)
	anyFrame   = regexp.MustCompile(`\bat .*[)>] *(\[0x|<0x|in )|--- End of stack trace from previous`)
)

// noteCallee keeps track of frames that need no symbols, so that the next is known to be a caller.
func (t *tracer) noteCallee(line []byte) {
	if t.callee = nil; bytes.Contains(line, []byte("0x")) || bytes.Contains(line, []byte("---")) {
		if anyFrame.Match(line) {
			t.callee = bytes.Clone(line)
		}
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
	return "[no line: " + t.out.Escape(strings.NewReplacer("[", "(", "]", ")").Replace(answer.Unresolved)) + "]"
}

// parseFrame reads a frame from the text up to its closing parenthesis, and the groups of framePattern.
func parseFrame(text []byte, group func(int) string) (f frame, ok bool) {
	start := signatureStart(text)
	if start < 0 || wrapperPrefix.Match(text[max(start-64, 0):start]) { // a wrapper's IL is the runtime's own
		return f, false
	}
	f = frame{signature: string(text[start:]), native: group(nativeOffsetGroup) != "", index: noIndex}
	offset, _ := strconv.ParseUint(group(ilOffsetGroup)+group(nativeOffsetGroup), 16, 32) // the pattern allows only digits
	if index, err := strconv.Atoi(group(indexGroup)); err == nil {
		f.index = index
	}
	f.offset = int(offset)
	f.aotID, _ = cil.ParseGUID(group(aotIDGroup)) // most frames have none
	mvid, err := cil.ParseGUID(group(mvidGroup))
	f.mvid = mvid
	return f, err == nil
}

var wrapperPrefix = regexp.MustCompile(`\(wrapper [\w-]+\) *$`)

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
