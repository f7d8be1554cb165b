package libc

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// CountUnloaded returns how many libraries glibc's dynamic linker has unloaded, and false if that can't be told.
//
// Its variables begin with the first namespace's list and length. The count of all loads follows two or three
// recursive mutexes in a row, before which is the number of namespaces.
func CountUnloaded(p *process.Process) (count int, known bool) {
	const reach, kindOffset, recursive = 4096, 16, 1
	linker, word := p.ModuleAt(p.Auxv[process.AuxInterpreter]), p.CPU.WordSize
	mutexSize, supported := map[string]mem.Offset{"amd64": 40, "arm64": 48}[p.CPU.Name]
	if linker == nil || !supported {
		return 0, false
	}
	variables, found := linker.Export("_rtld_global")
	if !found {
		return 0, false
	}
	locksAt := func(memory *mem.Memory, first mem.Addr) (n mem.Offset) {
		for n < 3 && memory.Reader().U32(first.Add(n*mutexSize+kindOffset)) == recursive {
			n++
		}
		return n
	}
	for slot, namespaces := range p.Memory.Search().Words(mem.Span(variables, reach)) {
		if first := slot.Add(word); namespaces == 1 && locksAt(p.Memory.Search(), first) >= 2 {
			r := p.Memory.Reader()
			r.Ptr(slot) // so that a pack has it
			loads, loaded := r.U64(first.Add(locksAt(p.Memory, first)*mutexSize)), uint64(r.U32(variables.Add(word)))
			return int(loads - loaded), r.Err() == nil && loaded > 0 && loads >= loaded && loads < 1<<31
		}
	}
	return 0, false
}

// LargestLibrary bounds the memory of one library.
const LargestLibrary = 1 << 30

const arenaSize, mostSearched = 64 << 20, 128 << 20

// FindUnloaded searches malloc's memory for the freed link_map of a library that held addr. It returns nil if none is left.
func FindUnloaded(p *process.Process, addr mem.Addr) *model.UnloadedLibrary {
	const page = 4096
	left := mem.Offset(mostSearched)
	for _, heap := range mallocHeaps(p) {
		var start mem.Addr
		for slot, end := range p.Memory.Search().Words(mem.Span(heap.Start, min(heap.Size(), left))) {
			if start%page == 0 && start != 0 && start <= addr && addr < end && end-start <= LargestLibrary && p.ModuleAt(start) == nil && p.ModuleAt(addr) == nil && (p.NextMapped(start) != start || p.NextMapped(addr) == addr) && precedesScopes(p.Memory.Search(), slot) {
				if name := nameAfter(p, slot); name != "" {
					precedesScopes(p.Memory.Metadata(), slot)
					p.Memory.KeepWhole(mem.Span(slot.Add(-p.CPU.WordSize), 2*p.CPU.WordSize))
					return &model.UnloadedLibrary{Path: name, Start: start}
				}
			}
			start = end
		}
		if left -= heap.Size(); left <= 0 {
			break
		}
	}
	return nil
}

// precedesScopes reports whether a slot is the l_map_end of a link_map. In some releases one more word follows it.
// Then come an array of four scopes, its length, and a pointer to it.
func precedesScopes(memory *mem.Memory, slot mem.Addr) bool {
	const scopes = 4
	word := memory.WordSize
	return slices.ContainsFunc([]mem.Addr{slot.Add(word), slot.Add(2 * word)}, func(array mem.Addr) bool {
		r := memory.Reader()
		return r.Ptr(array.Add((scopes+1)*word)) == array && r.Ptr(array.Add(scopes*word)) == scopes
	})
}

// mallocHeaps returns the heap that follows the program, and those of further arenas, which are aligned to their largest size.
func mallocHeaps(p *process.Process) (heaps []mem.Range) {
	const breakReach = 2 << 30
	for _, m := range p.Mappings {
		followsProgram := p.Executable != nil && m.Start >= p.Executable.Start && m.Start-p.Executable.Start < breakReach
		if m.Write && m.Path == "" && (followsProgram || m.Start%arenaSize == 0 && m.Size() <= arenaSize) {
			heaps = append(heaps, m.Range)
		}
	}
	return heaps
}

// nameAfter returns the name with which a link_map ends, given the slot of its l_map_end. That name follows a
// record of three words, of which the first points to it. It is the one that dlopen was given.
func nameAfter(p *process.Process, bounds mem.Addr) string {
	const reach, longestName = 1024, 1024
	memory, word := p.Memory, p.CPU.WordSize
	for slot, name := range memory.Search().Words(mem.Span(bounds, reach)) {
		if name != slot.Add(3*word) {
			continue
		}
		text, cut := memory.Search().Reader().CString(name, longestName), false
		kept := mem.Span(name, mem.Offset(len(text)+1))
		// The last word of a free block is its size.
		if last := name.Add(mem.Offset(len(text))).AlignDown(word); last%mem.Addr(2*word) == 0 {
			size, _ := memory.Search().Ptr(last)
			if cut = size >= reach && size < arenaSize && size%mem.Addr(2*word) == 0; cut {
				text, kept.End = text[:last-name], last.Add(word)
			}
		}
		if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return ""
		}
		memory.KeepWhole(mem.Span(slot, word))
		memory.KeepWhole(kept)
		if cut {
			text += endOfName(p, text)
		}
		return text
	}
	return ""
}

// endOfName returns the few bytes that a name has lost, from another copy: that of whoever loaded it, or a freed one that has
// lost its first two words instead. It returns an ellipsis unless all copies agree.
func endOfName(p *process.Process, start string) string {
	const lost, unknown = 16, "…"
	if len(start) >= 2*lost {
		start = start[lost:]
	}
	within := mallocHeaps(p)
	for _, module := range p.Modules {
		within = append(within, module.Segments()...)
	}
	var end string
	var proof mem.Range
	left := mem.Offset(mostSearched)
	for _, part := range within {
		for at, piece := range p.Memory.Search().Pieces(mem.Span(part.Start, max(min(part.Size(), left), 0))) {
			for from := 0; ; from++ {
				i := bytes.Index(piece[from:], []byte(start))
				if i < 0 {
					break
				}
				from += i
				rest := piece[from+len(start):]
				found, _, ends := strings.Cut(string(rest[:min(len(rest), int(p.CPU.WordSize))]), "\x00")
				if !ends || !libraryEnding.MatchString(start+found) {
					continue
				}
				if proof.Start != 0 && found != end {
					return unknown
				}
				end, proof = found, mem.Span(at+mem.Addr(from), mem.Offset(len(start)+len(found)+1))
			}
		}
		left -= part.Size()
	}
	if proof.Start == 0 {
		return unknown
	}
	p.Memory.KeepWhole(proof)
	return end
}

var libraryEnding = regexp.MustCompile(`\.so[.0-9]*$`)
