package elfimage

import (
	"debug/elf"
	"errors"

	"corewalk/internal/mem"
)

const (
	// smallestPage is the granularity at which every system maps a segment.
	smallestPage = 4096
	// Real images have about a dozen program headers, and notes of some hundred bytes.
	maxImageSegments = 256
	maxNoteSize      = 1 << 16
)

// Image is the layout of a loaded executable or library.
type Image struct {
	Header
	Segments []Segment
	// Bias turns an address in the file into one in the process.
	Bias mem.Offset
}

// ReadImage reads the headers of the image whose first byte is mapped at base.
func ReadImage(memory *mem.Memory, base mem.Addr) (*Image, error) {
	return ReadMappedImage(memory, func(fileOffset int64) mem.Addr { return base.Add(mem.Offset(fileOffset)) })
}

// ReadMappedImage is ReadImage for a caller that knows where each part of the file is mapped. That
// matters once patchelf has moved the program headers to a segment of their own, at the file's end.
func ReadMappedImage(memory *mem.Memory, addrOf func(fileOffset int64) mem.Addr) (*Image, error) {
	const largestHeader = 64
	base := addrOf(0)
	data, err := memory.Bytes(base, largestHeader)
	if err != nil {
		return nil, err
	}
	header, err := ParseHeader(data)
	if err != nil {
		return nil, err
	}
	if header.Type != elf.ET_EXEC && header.Type != elf.ET_DYN || header.segmentCount > maxImageSegments {
		return nil, errors.New("not an executable or library")
	}
	table, err := memory.Bytes(addrOf(int64(header.segmentsAt)), header.segmentCount*header.segmentSize())
	if err != nil {
		return nil, err
	}
	image := &Image{Header: header, Segments: header.parseSegments(table)}
	if _, ok := image.Segment(elf.PT_LOAD); !ok {
		return nil, errors.New("the image has nothing to load")
	}
	image.Bias = base.Sub(image.Base())
	return image, nil
}

// Base returns the address of the file's first byte.
func (im *Image) Base() mem.Addr {
	first, _ := im.Segment(elf.PT_LOAD)
	return first.Start.Add(im.Bias) - mem.Addr(first.Offset)
}

// Segment returns the first segment of a kind.
func (im *Image) Segment(kind elf.ProgType) (Segment, bool) {
	for _, s := range im.Segments {
		if s.Type == kind {
			return s, true
		}
	}
	return Segment{}, false
}

// Placed returns where a segment lies in the process.
func (im *Image) Placed(s Segment) mem.Range {
	return mem.Range{Start: s.Start.Add(im.Bias), End: s.End.Add(im.Bias)}
}

// Extent returns the pages from the first loaded byte to the last.
func (im *Image) Extent() mem.Range {
	extent := mem.Span(im.Base(), 0)
	for _, s := range im.Segments {
		if s.Type == elf.PT_LOAD {
			extent.End = max(extent.End, im.Placed(s).End.AlignUp(smallestPage))
		}
	}
	return extent
}

// SegmentIn returns the loaded segment from which a mapping was made. The mapping can begin well
// before it, since a page may have 64 KiB, but not before the file does.
func (im *Image) SegmentIn(mapping mem.Range) (Segment, bool) {
	for _, s := range im.Segments {
		placed := im.Placed(s)
		if s.Type == elf.PT_LOAD && placed.Start < mapping.End && mapping.Start < placed.End && placed.Start <= mapping.Start+mem.Addr(s.Offset) {
			return s, true
		}
	}
	return Segment{}, false
}

// BuildID reads the image's build id. It is nil if there is none, or its note can't be read.
func (im *Image) BuildID(memory *mem.Memory) []byte {
	for _, s := range im.Segments {
		if s.Type != elf.PT_NOTE || s.FileSize > maxNoteSize {
			continue
		}
		notes, _ := memory.Bytes(im.Placed(s).Start, int(s.FileSize))
		if id := im.buildID(notes, s.Align); id != nil {
			return id
		}
	}
	return nil
}
