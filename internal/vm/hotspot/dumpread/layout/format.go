package layout

import (
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// Format is how a VM stores objects. All are bytes.
type Format struct {
	Header, Reference, Alignment mem.Offset
	// Word is the size of a native pointer.
	Word mem.Offset
	// arrayBase is where an array's elements begin, unless they are so wide that they need padding.
	arrayBase mem.Offset
}

const lengthSize = 4

// possibleFormats lists HotSpot's, the commonest first.
func possibleFormats(word mem.Offset) []Format {
	if word == 4 {
		return []Format{{Header: 8, Reference: 4, Word: 4, arrayBase: 12}}
	}
	var all []Format
	for _, reference := range []mem.Offset{4, 8} {
		// Up to JDK 22, elements begin at a whole word.
		for _, sizes := range [][2]mem.Offset{{12, 16}, {8, 12}, {16, 24}, {16, 20}} {
			all = append(all, Format{Header: sizes[0], Reference: reference, Word: word, arrayBase: sizes[1]})
		}
	}
	return all
}

// statedFormat reads the constants that the VM gave Unsafe. They are zero if it was never initialized.
func (lib *library) statedFormat() (Format, bool) {
	const longestHeader = 16
	for _, unsafe := range []string{"jdk.internal.misc.Unsafe", "sun.misc.Unsafe"} {
		f := Format{
			Reference: lib.constant(unsafe, "ARRAY_OBJECT_INDEX_SCALE"), Word: lib.constant(unsafe, "ADDRESS_SIZE"),
			arrayBase: lib.constant(unsafe, "ARRAY_BYTE_BASE_OFFSET"),
		}
		f.Header = min(f.arrayBase-lengthSize, longestHeader)
		if (f.Word == 4 || f.Word == 8) && (f.Reference == 4 || f.Reference == f.Word) && slices.Contains([]mem.Offset{8, 12, 16, 20, 24}, f.arrayBase) {
			return f, true
		}
	}
	return Format{}, false
}

func (f Format) width(t hprof.Type) mem.Offset { return mem.Offset(t.Width(int(f.Reference))) }

func (f Format) array(element hprof.Type) Class {
	return Class{Fixed: alignUp(f.arrayBase, max(f.width(element), 1)), Element: f.width(element)}
}
