package loader

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// maxSearch bounds the memory that is searched for the symbols of one assembly.
const maxSearch = 2 << 30

// symbolsInMemory finds symbols that the target holds. Under --debug the runtime keeps them. Otherwise
// it ignores those that come with an assembly's bytes, but the program's array may still be in the heap.
func (f *Files) symbolsInMemory(image *Image, metadata *cil.Image) sym.File {
	if file := f.openResident(metadata, f.keptSymbols(image)); file != nil || f.IsMapped(image) || f.bundleOf(image) != "" {
		return file
	}
	// Both formats have their identity within their first bytes.
	const mdbIdentity, pdbHeaders = 16, 512
	identity, isPDB := image.MVID, false
	if info, _ := metadata.DebugInfo(); len(info.PDBs) > 0 {
		identity, isPDB = info.PDBs[0].ID.GUID, true
	}
	memory := f.process.Memory.Search()
	for found := range f.occurrences(identity[:]) {
		start := found.Add(-mdbIdentity)
		for at, before := range memory.Pieces(mem.Range{Start: found.Add(-pdbHeaders), End: found}) {
			if magic := bytes.LastIndex(before, []byte(cil.MetadataMagic)); isPDB && magic >= 0 {
				start = at.Add(mem.Offset(magic))
			}
		}
		// An array has its length in the word before its data.
		r := memory.Reader()
		candidate := mem.Span(start, mem.Offset(r.Word(start.Add(-word))))
		if data := r.Bytes(start, int(min(candidate.Size(), mem.MaxCopy))); r.Err() == nil {
			if _, err := sym.Open(metadata, "", data); err == nil {
				f.process.Memory.KeepWhole(mem.Range{Start: start.Add(-word), End: found.Add(mem.Offset(len(identity)))})
				return f.openResident(metadata, candidate)
			}
		}
	}
	return nil
}

func (f *Files) openResident(metadata *cil.Image, where mem.Range) sym.File {
	data, err := f.process.Memory.Metadata().Bytes(where.Start, int(where.Size()))
	if err != nil {
		return nil
	}
	file, _ := sym.Open(metadata, "", data)
	return file
}

// keptSymbols returns the bytes that the runtime's MonoDebugHandle for an image leads to, if it has one.
func (f *Files) keptSymbols(image *Image) mem.Range {
	const handleImage, handleMDB, handlePDB = 2 * word, 4 * word, 5 * word
	if f.IsMapped(image) {
		return mem.Range{} // the runtime has mapped the file that was looked for
	}
	var handle mem.Addr
	if _, ok := f.globals.Find(func(memory *mem.Memory, addr mem.Addr) bool {
		table, _ := eglib.OpenTable(memory, addr)
		handle, _ = table.Lookup(image.Addr)
		return handle != 0 && layout.PointsTo(memory, handle.Add(handleImage), image.Addr)
	}); !ok {
		return mem.Range{}
	}
	// A MonoSymbolFile starts with its bytes and their number. A portable PDB is loaded as an image, which has them third.
	r := f.process.Memory.Reader()
	at := r.Ptr(handle.Add(handleMDB))
	if pdb := r.Ptr(handle.Add(handlePDB)); pdb != 0 {
		at = r.Ptr(pdb).Add(2 * word)
	}
	return mem.Span(r.Ptr(at), mem.Offset(r.U32(at.Add(word))))
}

// occurrences yields where a pattern stands in the target's writable memory, the smaller mappings first.
func (f *Files) occurrences(pattern []byte) iter.Seq[mem.Addr] {
	mappings := slices.DeleteFunc(slices.Clone(f.process.Mappings), func(m process.Mapping) bool {
		return !m.Write || m.Execute || m.Path != "" && m.Path[0] != '['
	})
	slices.SortStableFunc(mappings, func(a, b process.Mapping) int { return cmp.Compare(a.Size(), b.Size()) })
	return func(yield func(mem.Addr) bool) {
		left := maxSearch
		for _, mapping := range mappings {
			for start, piece := range f.process.Memory.Search().Pieces(mapping.Range) {
				for from := 0; ; from++ {
					next := bytes.Index(piece[from:], pattern)
					if next < 0 {
						break
					}
					if from += next; !yield(start.Add(mem.Offset(from))) {
						return
					}
				}
				if left -= len(piece); left < 0 {
					return
				}
			}
		}
	}
}
