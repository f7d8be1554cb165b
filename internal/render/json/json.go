// Package json prints an answer as JSON.
package json

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Write prints the answer as one indented object. Each thread, and each of its frames, takes one line.
// Threads can be most of a gigabyte as text, so they are written as they are encoded.
func Write(out io.Writer, answer report.Answer) error {
	w := &writer{out: bufio.NewWriterSize(out, 256<<10), calls: map[*report.Call][]byte{}, seed: maphash.MakeSeed()}
	w.encoder = json.NewEncoder(&w.scratch)
	w.encoder.SetEscapeHTML(false)
	w.answer(reflect.ValueOf(answer).Elem())
	return cmp.Or(w.err, w.out.Flush())
}

// writer writes the structure around threads and frames, and leaves all other values to encoding/json.
// A library's streaming encoder would parse a shared stack's text again for each thread.
type writer struct {
	// out keeps its first error for Flush.
	out     *bufio.Writer
	encoder *json.Encoder
	scratch bytes.Buffer
	// Most threads of a large process share a few stacks. Those with locks of their own still share their calls.
	stacks [64]cachedStack
	calls  map[*report.Call][]byte
	seed   maphash.Seed
	err    error
}

// cachedStack is an entry of a direct-mapped cache of encoded text. Its buffer is reused.
type cachedStack struct {
	key  digest.StackID
	text bytes.Buffer
}

// member is a field of a struct, with what its tag says.
type member struct {
	key                 string
	index               []int
	omitEmpty, omitZero bool
}

// membersOf goes by keys, as encoding/json does: a field that the name of an embedded type hides in Go is still a member.
func membersOf(object reflect.Type, outer ...int) (members []member) {
	if object.Kind() == reflect.Pointer {
		object = object.Elem()
	}
	for field := range object.Fields() {
		index := slices.Concat(outer, field.Index)
		switch name, option, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			members = append(members, membersOf(field.Type, index...)...)
		case name != "" && name != "-":
			members = append(members, member{`"` + name + `":`, index, option == "omitempty", option == "omitzero"})
		}
	}
	return members
}

func (m *member) omits(value reflect.Value) bool {
	if kind := value.Kind(); m.omitEmpty && (kind == reflect.Slice || kind == reflect.Map) {
		return value.Len() == 0
	}
	return (m.omitEmpty || m.omitZero) && value.IsZero()
}

// answer writes each member of the outermost object on lines of its own.
func (w *writer) answer(answer reflect.Value) {
	separator := "{\n  "
	for _, member := range membersOf(answer.Type()) {
		value := answer.FieldByIndex(member.index)
		if member.omits(value) {
			continue
		}
		w.write(separator, member.key, " ")
		if threads, _ := reflect.TypeAssert[[]report.Thread](value); len(threads) > 0 {
			w.threads(threads)
		} else {
			_, _ = w.out.Write(w.encode(value.Interface(), "  "))
		}
		separator = ",\n  "
	}
	w.write("\n}\n")
}

func (w *writer) threads(threads []report.Thread) {
	members, separator := membersOf(reflect.TypeFor[report.Thread]()), "[\n    {"
	for i := range threads {
		thread := reflect.ValueOf(&threads[i]).Elem()
		for _, member := range members {
			if value := thread.FieldByIndex(member.index); !member.omits(value) {
				w.write(separator, member.key)
				if frames, ok := reflect.TypeAssert[[]report.Frame](value); ok {
					w.stack(frames)
				} else {
					_, _ = w.out.Write(w.encode(value.Addr().Interface(), ""))
				}
				separator = ","
			}
		}
		separator = "},\n    {"
	}
	w.write("}\n  ]")
}

func (w *writer) stack(frames []report.Frame) {
	const maxCachedFrames = 512 // an overflowed stack can have a million
	if len(frames) > maxCachedFrames {
		w.frames(w.out, frames)
		return
	}
	id := digest.StackIDOf(frames)
	entry := &w.stacks[maphash.Comparable(w.seed, id)%uint64(len(w.stacks))]
	if entry.text.Len() == 0 || entry.key != id {
		entry.key = id
		entry.text.Reset()
		w.frames(&entry.text, frames)
	}
	_, _ = w.out.Write(entry.text.Bytes())
}

func (w *writer) frames(out io.Writer, frames []report.Frame) {
	_, _ = io.WriteString(out, "[")
	separator := "\n      "
	for i := range frames {
		_, _ = io.WriteString(out, separator)
		_, _ = out.Write(w.frame(&frames[i]))
		separator = ",\n      "
	}
	_, _ = io.WriteString(out, "]")
}

func (w *writer) frame(frame *report.Frame) []byte {
	if frame.AtFault || frame.LocksUnknown || len(frame.Locks) > 0 || len(frame.Locals) > 0 {
		return w.encode(frame, "")
	}
	text, known := w.calls[frame.Call]
	if !known {
		text = bytes.Clone(w.encode(frame, ""))
		w.calls[frame.Call] = text
	}
	return text
}

func (w *writer) write(texts ...string) {
	for _, text := range texts {
		_, _ = w.out.WriteString(text)
	}
}

// encode returns a value's text, which is valid until the next call.
func (w *writer) encode(value any, indent string) []byte {
	w.scratch.Reset()
	w.encoder.SetIndent(indent, indent)
	w.err = cmp.Or(w.err, w.encoder.Encode(value))
	return escapeControls(bytes.TrimSuffix(w.scratch.Bytes(), []byte("\n")))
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
