package symbolicate

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil/resolve"
	"corewalk/internal/model"
	"corewalk/internal/pasted"
	"corewalk/internal/report"
	"corewalk/internal/vm/mono/crashreport"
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
	t := rewriter{Symbolicator: s, out: out, number: 1}
	for {
		line, err := lines.ReadSlice('\n')
		rewritten := t.rewrite(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			rewritten = slices.Concat(rewritten, t.abandon())
			t.reportUnread()
		}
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

// A rewriter holds the state of Trace from one line of the input to the next.
type rewriter struct {
	*Symbolicator
	out Output
	// number is that of the current line.
	number int
	// callee is the text of the frame before, if nothing has come between.
	callee []byte
	// calleeLines is the number of further lines over which a wrapped callee may extend.
	calleeLines int
	wrapped     *wrapped
	// prefix is what stood before the last frame that was wrapped.
	prefix []byte
	// unread counts the frames that could not be parsed, and firstUnread is the line of the first.
	unread, firstUnread int

	// For a crash report that is read line by line: the frame so far, and whether one came before it.
	fields  crashreport.Method
	inStack bool
}

// rewrite returns what to write for a line. It holds back only an identity that the next line may complete.
func (t *rewriter) rewrite(line []byte) []byte {
	if w := t.wrapped; w != nil {
		for _, skip := range w.prefixLengths(line) {
			input, joined := w.with(line, skip)
			if plain := joined.unescaped(); len(w.input) < 2*longestFrame && progressOf(plain.text) != noFrame {
				t.wrapped, t.prefix = nil, w.prefix
				return t.rewriteFrames(&wrapped{input, joined, w.written, w.line, w.prefix}, plain)
			}
		}
		return slices.Concat(t.abandon(), t.rewrite(line))
	}
	if commented, ok := t.rewriteCrashField(line); ok {
		return commented
	}
	_, end := lineBody(line, 0)
	joined := view{text: line[:end]}
	return t.rewriteFrames(&wrapped{input: line, joined: joined, line: t.number}, joined.unescaped())
}

// abandon gives up on a frame that no line has continued, and returns what was held back of it.
func (t *rewriter) abandon() []byte {
	w := t.wrapped
	if w == nil {
		return nil
	}
	t.wrapped = nil
	t.passLine(w.joined.unescaped().text, w.line)
	return w.input[w.written:]
}

// rewriteFrames replaces the identities in one line, or in the lines of a wrapped frame, of which plain is the text.
func (t *rewriter) rewriteFrames(in *wrapped, plain view) (result []byte) {
	text, done := plain.text, in.written
	// passed is the end of the last frame, and searched that of the last thing that ended like one.
	passed, number := 0, in.line
	for searched := 0; ; {
		i := bytes.Index(text[searched:], []byte(frameEnd))
		if i < 0 {
			break
		}
		from, end := searched, searched+i+len(frameEnd)
		searched = end
		f, start, ok := parseFrame(text[from:end])
		if !ok {
			continue
		}
		t.passText(text[passed:from+start], passed > 0, true)
		f.Caller, f.Starting = t.callee != nil, bytes.Contains(t.callee, []byte(".Start")) && asyncStart.Match(t.callee)
		t.callee, t.calleeLines, passed = append(t.callee[:0], text[from+start:end]...), 0, end
		if f.Signature == "" {
			continue
		}
		answer := t.report(f, number)
		identity, identityEnd := plain.input(bytes.LastIndexByte(text[:end], '<'), end)
		identity = max(identity, done)
		passed += oldNote(text[end:])
		_, rest := plain.input(0, passed)
		kept, added := identity, t.out.Escape(answer.File)+":"+strconv.Itoa(answer.Line)
		if answer.Line == 0 {
			kept, added = identityEnd, t.note(answer)
		}
		result = append(append(result, in.input[done:kept]...), escapeLike(in.input[identity:identityEnd], in.input[rest:], added)...)
		done, searched, number = rest+lastSpace(in.input[rest:]), passed, t.number
	}
	start, state := unfinishedFrame(text[passed:])
	t.passText(text[passed:passed+start], passed > 0, state != noFrame)
	held := len(in.input)
	if state != noFrame {
		from, _ := plain.input(passed+start, len(text))
		if state == inIdentity {
			held = max(from, done)
		}
		t.wrapped = &wrapped{bytes.Clone(in.input[from:]), in.joined.from(from), held - from, number, in.prefix}
		if from > 0 {
			t.wrapped.line = t.number
		}
		if passed == 0 && from > 0 && bytes.IndexByte(text[:start], '\n') < 0 { // nothing but a prefix can be before it
			const longestPrefix = 256
			t.wrapped.prefix = bytes.Clone(in.input[:min(from, longestPrefix)])
		}
	}
	if result == nil {
		return in.input[done:held]
	}
	return append(result, in.input[done:held]...)
}

// oldNote returns the length of an earlier run's note at the start of a text.
func oldNote(text []byte) int {
	if !bytes.HasPrefix(text, []byte(noteStart)) {
		return 0
	}
	return bytes.IndexByte(text[:min(len(text), longestFrame)], ']') + 1
}

// lastSpace returns 1 for the space with which Mono ends a frame's line.
func lastSpace(rest []byte) int {
	if len(rest) <= len(" \r\n") && string(bytes.TrimRight(rest, "\r\n")) == " " {
		return 1
	}
	return 0
}

// passText goes over text that has no frame to resolve. It holds several lines if their breaks were
// escaped. Its first line may be the rest of a frame's, and its last the start of one's.
func (t *rewriter) passText(text []byte, afterFrame, beforeFrame bool) {
	for more := true; more; afterFrame = false {
		var line []byte
		line, text, more = bytes.Cut(text, []byte("\n"))
		if afterFrame || beforeFrame && !more {
			t.noteUnread(line, t.number)
		} else {
			t.passLine(line, t.number)
		}
	}
}

var (
	asyncStart = regexp.MustCompile(`Builder\S*\.Start[\[<]`)
	calleeEnd  = regexp.MustCompile(`(?::\d+|>|---)\s*$`)
)

// passLine keeps track of resolve.Frames that need no symbols, so that the next is known to be a caller.
func (t *rewriter) passLine(line []byte, number int) {
	t.noteUnread(line, number)
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	switch {
	case has("at ") && (has("[0x") || has("<0x")) || has("--- End of stack"):
		const mostLines = 4
		t.callee, t.calleeLines = append(t.callee[:0], line...), mostLines
	case len(bytes.Trim(line[pasted.PrefixLength(line, t.prefix):], "> \t\r\n")) == 0:
		return // mail doubles line breaks, and wrapping can leave a frame's last space on a line of its own
	case t.calleeLines == 0:
		t.callee = nil
		return
	}
	t.calleeLines--
	if calleeEnd.Match(line[max(len(line)-16, 0):]) {
		t.calleeLines = 0
	}
}

var (
	// brokenFrame matches an offset and what is left of an identity, whatever has become of the brackets.
	brokenFrame = regexp.MustCompile(`0x[[:xdigit:]]{5}\S{1,6}[\s+]*(?:\d+\s*)?(?:%20)?in[\s+]*(?:%20)?` +
		`(?::0|<[[:xdigit:]]*$|(?:<|[%=]3[cC]|&\w+;)[[:xdigit:]]{8}|[[:xdigit:]]{32}\W{0,2}:0|\S{0,8}<filename unknown>)`)
	// lostIdentity matches the end of a frame whose start is on another line.
	lostIdentity = regexp.MustCompile(`<[[:xdigit:]]{32}(?:#[[:xdigit:]]{32})?>:0`)
)

// noteUnread counts what looks like a frame of Mono's in text that was not parsed as one.
func (t *rewriter) noteUnread(line []byte, number int) {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }
	wide := has("[\x000\x00x\x00") // UTF-16 with no byte order mark
	if !wide && (!has("0x") || !brokenFrame.Match(line)) && (!has(frameEnd) || !lostIdentity.Match(line)) || has("(wrapper ") {
		return
	}
	if t.unread++; t.unread == 1 {
		t.firstUnread = number
	}
	if t.out.Frame != nil {
		t.out.Frame(report.TraceFrame{InputLine: number, Unresolved: unreadReason})
	}
}

const unreadReason = "it is cut off, has no MVID, or was changed in a way that can't be undone, such as UTF-16 with no byte order mark"

func (t *rewriter) reportUnread() {
	if t.unread == 0 {
		return
	}
	gap := model.Gap{
		What: fmt.Sprintf("the frame in line %d of the input", t.firstUnread),
		Why:  model.Because(unreadReason, "give the trace as Mono printed it, in UTF-8"),
	}
	if t.unread > 1 {
		gap.What += fmt.Sprintf(", and %d more like it", t.unread-1)
	}
	t.gaps = append(t.gaps, gap)
}

func (t *rewriter) report(f resolve.Frame, number int) report.TraceFrame {
	answer := t.traceFrame(f)
	answer.InputLine = number
	if t.out.Frame != nil {
		t.out.Frame(answer)
	}
	return answer
}

func (t *rewriter) note(answer report.TraceFrame) string {
	return noteStart + t.out.Escape(strings.NewReplacer("[", "(", "]", ")").Replace(answer.Unresolved)) + "]"
}
