package rust

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/fatal/scene"
)

// location is a core::panic::Location. Its file is empty if it is not known.
type location struct {
	file         string
	line, column int
}

// locationAt knows one by its file's name. It is a constant of the module.
func (r reader) locationAt(memory *mem.Memory, addr mem.Addr) location {
	const longestPath, lastLine = 1024, 1 << 24
	if !r.module.Contains(addr) {
		return location{}
	}
	m := memory.Reader()
	path, length, line, column := m.Ptr(addr), m.Word(addr+word), m.U32(addr+2*word), m.U32(addr+2*word+4)
	if !r.module.Contains(path) || length > longestPath || line == 0 || line > lastLine || column > lastLine {
		return location{}
	}
	if file := string(m.Bytes(path, int(length))); strings.HasSuffix(file, ".rs") {
		return location{file, int(line), int(column)}
	}
	return location{}
}

// message is a panic's text.
type message struct {
	value string
	// literal is its address, if it is a constant.
	literal mem.Addr
	// later is the text of a panic that began while this one unwound.
	later string
}

// textOfAny reads the reference to a dyn Any that lies at slot, if its value is a &str or a String.
func (r reader) textOfAny(slot mem.Addr) (message, bool) {
	search := r.Memory.Search().Reader()
	value, vtable := search.Ptr(slot), search.Ptr(slot+word)
	if !r.module.Contains(vtable) || search.Word(vtable+2*word) != word || !isCode(r.module, search.Ptr(vtable+3*word)) {
		return message{}, false
	}
	text, ok := message{}, false
	switch search.Word(vtable + word) {
	case 2 * word:
		if start := search.Ptr(value); r.module.Contains(start) {
			text, ok = r.textOf(mem.Span(value, 2*word), start, search.Ptr(value+word))
			text.literal = start
		}
	case stringSize:
		text, ok = r.stringAt(value)
	}
	if ok {
		r.Memory.KeepWhole(mem.Span(slot, 2*word))
		r.Memory.KeepWhole(mem.Span(vtable, 4*word))
	}
	return text, ok
}

const stringSize = 3 * word

// stringAt reads a String: a length, a capacity that is no less, and a pointer, in an order that changes with releases.
func (r reader) stringAt(addr mem.Addr) (message, bool) {
	search := r.Memory.Search().Reader()
	fields := []mem.Addr{search.Ptr(addr), search.Ptr(addr + word), search.Ptr(addr + 2*word)}
	slices.Sort(fields)
	if block, _ := r.MappingAt(fields[2]); !block.Write || fields[1] > block.End-fields[2] {
		return message{}, false
	}
	return r.textOf(mem.Span(addr, stringSize), fields[2], fields[0])
}

// textOf returns the characters that a value points to, if they are text.
func (r reader) textOf(value mem.Range, start, length mem.Addr) (message, bool) {
	text, err := r.Memory.Search().Bytes(start, int(min(length, scene.MaxText)))
	if err != nil || length == 0 || length <= scene.MaxText && !utf8.Valid(text) {
		return message{}, false
	}
	r.Memory.KeepWhole(value)
	return message{value: r.Text(start, length)}, true
}

// exception is a panic on its way through the unwinder.
type exception struct {
	text message
	// stopsAt is the stack pointer of the frame at which the unwinder found that it would be caught or stopped.
	stopsAt mem.Addr
}

// exceptionClasses are the first bytes of an exception. Older releases wrote them as a number.
var exceptionClasses = [][]byte{[]byte("MOZ\x00RUST"), []byte("TSUR\x00ZOM")}

// findException returns the first that is wanted, or the zero one. No variable points to an exception: if the
// unwinder has left no pointer on the stack, the memory is searched.
func (r reader) findException(wanted func(stopsAt mem.Addr) bool) exception {
	for slot, value := range r.Leftovers(r.hook + 1) {
		if found, ok := r.exceptionAt(value, wanted); ok && r.KeepPointer(slot) {
			return found
		}
	}
	for _, heap := range r.likelyHeaps() {
		for start, piece := range r.Memory.Search().Pieces(heap) {
			for _, class := range exceptionClasses {
				for rest := piece; ; rest = rest[1:] {
					at := bytes.Index(rest, class)
					if at < 0 {
						break
					}
					rest = rest[at:]
					if found, ok := r.exceptionAt(start+mem.Addr(len(piece)-len(rest)), wanted); ok {
						return found
					}
				}
			}
		}
	}
	return exception{}
}

func (r reader) exceptionAt(addr mem.Addr, wanted func(stopsAt mem.Addr) bool) (exception, bool) {
	const unwinderWords, mostWords = 4, 10
	search := r.Memory.Search().Reader()
	class := search.Bytes(addr, word)
	if !slices.ContainsFunc(exceptionClasses, func(known []byte) bool { return bytes.Equal(class, known) }) {
		return exception{}, false
	}
	found := exception{stopsAt: search.Ptr(addr + 3*word)}
	if !isCode(r.module, search.Ptr(addr+word)) || search.Err() != nil || !wanted(found.stopsAt) {
		return exception{}, false
	}
	r.Memory.KeepWhole(mem.Span(addr, unwinderWords*word))
	for i := mem.Addr(unwinderWords); i < mostWords; i++ {
		// The payload is the last field, and what follows its vtable is another block's.
		if vtable, _ := r.Memory.Search().Ptr(addr + (i+1)*word); r.module.Contains(vtable) {
			found.text, _ = r.textOfAny(addr + i*word)
			break
		}
	}
	return found, true
}

// likelyHeaps lists the memory to search, beginning with that in which the thread's allocator keeps its own state.
func (r reader) likelyHeaps() []mem.Range {
	const mostSearched = 512 << 20
	isHeap := func(m process.Mapping) bool { return m.Write && !m.Execute && !strings.HasPrefix(m.Path, "/") }
	var candidates []process.Mapping
	for _, module := range r.Modules {
		if module != r.module && !module.IsCLibrary() {
			continue
		}
		variables, _ := r.ThreadLocals(r.Crash.Stack.Thread, module)
		for _, value := range r.Memory.Search().Words(variables) {
			if mapping, mapped := r.MappingAt(value); mapped {
				candidates = append(candidates, mapping)
			}
		}
	}
	var heaps []mem.Range
	left, seen := mem.Offset(mostSearched), map[mem.Addr]bool{}
	for _, mapping := range slices.Concat(candidates, r.Mappings) {
		// A pack has little of any mapping, and does not tell which came first.
		if isHeap(mapping) && !seen[mapping.Start] && (mapping.Size() <= left || r.Kind == model.TargetPack) {
			heaps, left, seen[mapping.Start] = append(heaps, mapping.Range), left-mapping.Size(), true
		}
	}
	return heaps
}
