// Package json prints an answer as JSON.
package json

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"corewalk/internal/report"
)

// Write prints the answer as one indented object. Each frame of a stack takes one line.
func Write(out io.Writer, answer report.Answer) error {
	w := &writer{out: bufio.NewWriterSize(out, 256<<10), known: map[frameBytes][]byte{}}
	rest, threads := withoutThreads(answer)
	text := w.encode(rest, "  ")
	if len(threads) > 0 {
		// No string holds a raw line end, so only the top level's key can match.
		const key = "\n  \"threads\": ["
		before, after, _ := bytes.Cut(bytes.Clone(text), []byte(key))
		w.write(before, []byte(key))
		w.threads(threads)
		text = after
	}
	w.write(text, []byte("\n"))
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

// withoutThreads takes an answer's threads, which can be most of a gigabyte as text, out to be streamed.
func withoutThreads(answer report.Answer) (rest any, threads []report.Thread) {
	value := reflect.Indirect(reflect.ValueOf(answer))
	field, ok := value.Type().FieldByName("Threads")
	if !ok || field.Type != reflect.TypeOf(threads) || field.Tag.Get("json") != "threads" {
		return answer, nil
	}
	shell := reflect.New(value.Type())
	shell.Elem().Set(value)
	list := shell.Elem().FieldByIndex(field.Index)
	threads, _ = reflect.TypeAssert[[]report.Thread](list)
	list.Set(reflect.ValueOf([]report.Thread{}))
	return shell.Interface(), threads
}

// frameBytes is a frame as it lies in memory. A Frame holds slices, so it can't be a map's key itself;
// but frames with equal bytes are equal, for as long as the answer is alive and unchanged.
type frameBytes [unsafe.Sizeof(report.Frame{})]byte

const mostKnown = 1 << 14

type writer struct {
	out     *bufio.Writer
	scratch bytes.Buffer
	// known holds the text of recent frames. Nearly all frames of a large process are copies of a few.
	known map[frameBytes][]byte
	err   error
}

func (w *writer) write(pieces ...[]byte) {
	for _, piece := range pieces {
		_, _ = w.out.Write(piece) // bufio keeps the error for Flush
	}
}

// encode returns a value's text, which is valid until the next call.
func (w *writer) encode(value any, indent string) []byte {
	w.scratch.Reset()
	encoder := json.NewEncoder(&w.scratch)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		w.err = err
	}
	return escapeControls(bytes.TrimSuffix(w.scratch.Bytes(), []byte("\n")))
}

func (w *writer) threads(threads []report.Thread) {
	type heading struct {
		*report.Thread
		Frames struct{} `json:"frames,omitzero"` // hides the thread's own
	}
	separator := []byte("\n    ")
	for i := range threads {
		w.write(separator, bytes.TrimSuffix(w.encode(heading{Thread: &threads[i]}, ""), []byte("}")), []byte(`,"frames":[`))
		w.frames(threads[i].Frames)
		w.write([]byte("]}"))
		separator = []byte(",\n    ")
	}
	w.write([]byte("\n  "))
}

func (w *writer) frames(frames []report.Frame) {
	separator := []byte("\n      ")
	for i := range frames {
		key := (*frameBytes)(unsafe.Pointer(&frames[i]))
		text, ok := w.known[*key]
		if !ok {
			if text = w.encode(&frames[i], ""); len(w.known) == mostKnown {
				clear(w.known)
			}
			w.known[*key] = bytes.Clone(text)
		}
		w.write(separator, text)
		separator = []byte(",\n      ")
	}
}

// escapeControls escapes what JSON allows in a string, but a terminal would obey.
func escapeControls(text []byte) []byte {
	isControl := func(r rune) bool { return r >= 0x7f && (r <= 0x9f || unicode.Is(unicode.Bidi_Control, r)) }
	if !slices.ContainsFunc(text, func(b byte) bool { return b >= 0x7f }) {
		return text
	}
	var safe []byte
	for _, r := range string(text) {
		if isControl(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
