package symbolicate

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/report"
	"corewalk/internal/vm/mono/crashreport"
)

const (
	maxCrashReport = 64 << 20
	// maxSurroundings is room for a heading or a Markdown fence, which are dropped.
	maxSurroundings = 100
)

// Read tells a crash report from a trace. It returns the report, or else all of
// the text. A report that is cut off or lies within a log counts as text.
func Read(in io.Reader) (*crashreport.Report, io.Reader, error) {
	text := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	_, _ = text.Peek(1) // waits for the first bytes; an error comes up again when they are read
	if start, _ := text.Peek(text.Buffered()); !reportStart.Match(start) {
		return nil, text, nil
	}
	data, err := io.ReadAll(io.LimitReader(text, maxCrashReport))
	if err != nil {
		return nil, nil, err
	}
	object := data[bytes.IndexByte(data, '{'):max(bytes.LastIndexByte(data, '}')+1, bytes.IndexByte(data, '{'))]
	crash := crashreport.Parse(object)
	if !json.Valid(object) || len(crash.Threads) == 0 || len(data)-len(object) > maxSurroundings {
		return nil, io.MultiReader(bytes.NewReader(data), text), nil
	}
	return crash, nil, nil
}

var reportStart = regexp.MustCompile(`^[^{]{0,100}\{\s*"(protocol_version|configuration|threads)"`)

// Crash returns the threads of a report, the crashed one first.
func (s *Symbolicator) Crash(crash *crashreport.Report) (threads []report.TraceThread) {
	for _, t := range crash.Threads {
		// The native walk ends at the first managed frame, or else repeats the managed walk.
		frames := t.Unmanaged
		if len(t.Managed) > 0 {
			if i := slices.IndexFunc(frames, crashreport.Frame.IsManaged); i >= 0 {
				frames = frames[:i]
			}
			frames = slices.Concat(frames, t.Managed)
		}
		thread := report.TraceThread{Name: t.Name, Crashed: t.Crashed, Frames: s.crashStack(frames)}
		for _, e := range t.Exceptions {
			thread.Exceptions = append(thread.Exceptions, report.TraceException{Type: e.Type, Frames: s.crashStack(e.Frames)})
		}
		if t.Crashed {
			threads = slices.Insert(threads, 0, thread)
		} else {
			threads = append(threads, thread)
		}
	}
	return threads
}

func (s *Symbolicator) crashStack(frames []crashreport.Frame) []report.TraceFrame {
	stack := make([]report.TraceFrame, len(frames))
	for i, query := range crashreport.Queries(frames) {
		switch frame := frames[i]; {
		case !frame.IsManaged():
			stack[i] = report.TraceFrame{Native: true, Function: frame.Symbol, Module: frame.Module}
		case query == nil:
			stack[i] = report.TraceFrame{Module: frame.Module, Unresolved: "a wrapper or dynamic method, which has no token"}
		default:
			stack[i] = s.traceFrame(*query)
			stack[i].Module = cmp.Or(stack[i].Module, frame.Module)
		}
	}
	return stack
}

var crashField = regexp.MustCompile(`"(guid|token|il_offset)" ?: ?"([^"]*)"`)

// rewriteCrashField serves a report that is not valid JSON. It adds each frame's
// method and line to the line that has the frame's last field.
func (t *rewriter) rewriteCrashField(line []byte) (rewritten []byte, isField bool) {
	if !bytes.Contains(line, []byte(`" : `)) && !bytes.Contains(line, []byte(`": `)) || len(line) > 1<<10 {
		return nil, false
	}
	if bytes.Contains(line, []byte(`_frames"`)) {
		t.inStack = false
	}
	match := crashField.FindSubmatch(line)
	switch {
	case match == nil || bytes.Contains(line, []byte(" in ")): // a log's JSON can have a "token" beside a trace
		return nil, false
	case string(match[1]) == "guid":
		t.fields = crashreport.Method{GUID: string(match[2])}
		return line, true
	case string(match[1]) == "token":
		t.fields.Token = string(match[2])
		return line, true
	}
	t.fields.ILOffset = string(match[2])
	f, ok := t.fields.Query(t.inStack)
	t.fields, t.inStack = (crashreport.Method{}), true
	if !ok {
		return line, true
	}
	answer := t.report(f, t.number)
	place := t.note(answer)
	if answer.Line > 0 {
		place = fmt.Sprintf(" in %s:%d", t.out.Escape(answer.File), answer.Line)
	}
	body := bytes.TrimRight(line, "\r\n")
	return fmt.Appendf(nil, "%s // %s%s%s", body, t.out.Escape(cmp.Or(answer.Method, answer.Token)), place, line[len(body):]), true
}
