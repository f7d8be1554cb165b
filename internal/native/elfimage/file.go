package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"corewalk/internal/mem"
)

// File is an ELF file in memory. It is safe for concurrent use.
type File struct {
	// Image is the file's layout as linked, with no bias.
	Image
	Data []byte
	// Damage says why sections are lost, if any are.
	Damage   error
	sections []*Section
}

var errCutOff = errors.New("it is cut off")

// Parse reads a file's headers. Damaged section headers cost only the sections.
func Parse(data []byte) (*File, error) {
	header, err := ParseHeader(data)
	if err != nil {
		return nil, err
	}
	if header.segmentCount > maxImageSegments {
		return nil, fmt.Errorf("%d program headers are too many for an executable or library", header.segmentCount)
	}
	segments, err := header.Segments(data)
	if err != nil {
		return nil, err
	}
	f := &File{Image: Image{Header: header, Segments: segments}, Data: data}
	headers, names, err := header.sectionHeaders(data)
	f.Damage = err
	for _, s := range headers {
		const longestSectionName = 64 // of those that are looked for
		stored, whole := s.contents(data)
		if !whole {
			f.Damage = errCutOff
		}
		f.sections = append(f.sections, f.newSection(string(mem.TextAt(names, s.name, longestSectionName)), s, stored))
	}
	return f, nil
}

// SectionType returns SHT_NOBITS for a section that a debug file only lists, and SHT_NULL if there is no such section.
func (f *File) SectionType(name string) elf.SectionType {
	if i := slices.IndexFunc(f.sections, func(s *Section) bool { return s.Name == name }); i >= 0 {
		return f.sections[i].kind
	}
	return elf.SHT_NULL
}

// Section returns a section that has contents in this file, or nil. A nil File has none.
func (f *File) Section(name string) *Section {
	for s := range f.Sections(name) {
		return s
	}
	return nil
}

// Sections yields all the sections of a name that have contents. Only an object file has several.
func (f *File) Sections(name string) iter.Seq[*Section] {
	return func(yield func(*Section) bool) {
		if f == nil {
			return
		}
		for _, s := range f.sections {
			if s.Name == name && s.Size > 0 && !yield(s) {
				return
			}
		}
	}
}

// DebugSize returns the unpacked size of the file's DWARF.
func (f *File) DebugSize() int {
	var size int64
	for _, s := range f.sections {
		if strings.HasPrefix(s.Name, ".debug_") {
			size += int64(s.Size)
		}
	}
	return int(min(size, LargestUnpacked(f.Data))) // sections can overlap
}

// BuildID returns the file's build id, or nil.
func (f *File) BuildID() []byte {
	for _, s := range f.Segments {
		if notes, ok := slice(f.Data, s.Offset, s.FileSize); ok && s.Type == elf.PT_NOTE {
			if id := f.buildID(notes, s.Align); id != nil {
				return id
			}
		}
	}
	// In a separate debug file the program headers can describe the original's layout.
	return f.buildID(f.Section(".note.gnu.build-id").Bytes(), 4)
}

// Fingerprint is the same for every copy of one build, stripped or not. It serves to find
// candidates among many files, and proves nothing.
func (im *Image) Fingerprint(buildID []byte) string {
	if buildID != nil {
		return hex.EncodeToString(buildID)
	}
	var text strings.Builder
	for _, s := range im.Segments {
		if s.Type == elf.PT_LOAD {
			fmt.Fprintf(&text, "%v ", s.Range)
		}
	}
	return text.String()
}

// Symbols returns the full symbol table, or nil if the file is stripped.
func (f *File) Symbols() *Table { return f.table(f.Section(".symtab")) }

// Imports yields the names that the file takes from other libraries.
func (f *File) Imports() iter.Seq[string] {
	table := f.table(f.Section(".dynsym"))
	return func(yield func(string) bool) {
		for i := range table.Len() {
			if e := table.entry(i); e.name != 0 && e.section == elf.SHN_UNDEF && !yield(table.symbol(e).Name) {
				return
			}
		}
	}
}

func (f *File) table(s *Section) *Table {
	if s == nil || uint64(s.link) >= uint64(len(f.sections)) {
		return nil
	}
	return newTable(f.Header, s.Bytes(), f.sections[s.link].Bytes())
}

// DebugLink returns the name and checksum of the separate debug file, if the file names one.
func (f *File) DebugLink() (name string, checksum uint32, ok bool) {
	section := f.Section(".gnu_debuglink")
	if section == nil {
		return "", 0, false
	}
	c := mem.NewCursor(section.Bytes(), f.Order)
	name = c.CString()
	c.Bytes(-c.Pos() & 3)
	checksum = c.U32()
	return name, checksum, c.Err() == nil && name != ""
}

// Checksum returns the number by which a debug link identifies this file.
func (f *File) Checksum() uint32 { return crc32.ChecksumIEEE(f.Data) }

// Supplement returns the path and id of the file into which dwz moved shared DWARF. The id is nil if none is recorded.
func (f *File) Supplement() (path string, id []byte, ok bool) {
	if section := f.Section(".gnu_debugaltlink"); section != nil {
		name, id, _ := bytes.Cut(section.Bytes(), []byte{0})
		return string(name), usableID(id), true
	}
	isSupplement, path, id := f.debugSup()
	return path, id, f.Section(".debug_sup") != nil && !isSupplement
}

// DebugID returns the id by which other files name this one: its build id, or a DWARF 5 supplement's checksum.
func (f *File) DebugID() []byte {
	if isSupplement, _, id := f.debugSup(); isSupplement && id != nil {
		return id
	}
	return f.BuildID()
}

// debugSup reads the section that both a supplement and its users have: DWARF 5, section 7.3.6.
func (f *File) debugSup() (isSupplement bool, path string, id []byte) {
	c := mem.NewCursor(f.Section(".debug_sup").Bytes(), f.Order)
	c.U16() // the version
	isSupplement, path = c.U8() != 0, c.CString()
	return isSupplement, path, usableID(c.Bytes(int(c.ULEB())))
}

func usableID(id []byte) []byte {
	if len(id) < 2 {
		return nil
	}
	return id
}

// MiniDebugInfo returns the small debug file that Fedora and its relatives embed, or nil.
func (f *File) MiniDebugInfo() *File {
	section := f.Section(".gnu_debugdata")
	if section == nil {
		return nil
	}
	reader, err := xz.NewReader(bytes.NewReader(section.Bytes()))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(reader, LargestUnpacked(f.Data)))
	if err != nil {
		return nil
	}
	mini, _ := Parse(data)
	return mini
}

// At returns the file's layout when its first byte is mapped at base.
func (f *File) At(base mem.Addr) *Image {
	image := f.Image
	image.Bias = base.Sub(f.Base())
	return &image
}

// Loaded returns the file's segments as they would lie in memory before any relocation.
func (f *File) Loaded(bias mem.Offset) *mem.Memory {
	image := mem.Image{}
	for _, s := range f.Segments {
		if data, ok := slice(f.Data, s.Offset, s.FileSize); ok && s.Type == elf.PT_LOAD {
			image[s.Start.Add(bias)] = data
		}
	}
	return &mem.Memory{Source: image, Order: f.Order, WordSize: f.WordSize()}
}
