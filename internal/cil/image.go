package cil

import (
	"bytes"
	"errors"
	"fmt"

	"corewalk/internal/mem"
)

// ErrNotAssembly marks a file of some other kind, as opposed to a damaged assembly.
var ErrNotAssembly = errors.New("not a .NET assembly")

// An RVA is an address relative to where the image would be loaded.
type RVA uint32

// A Directory locates a structure in the image.
type Directory struct {
	RVA  RVA
	Size uint32
}

// An Image is an assembly or module, laid out as in its file. That is also how
// Mono holds it in memory.
type Image struct {
	*Metadata
	PE
	CLIHeader
	types typeIndex
}

// A PE holds the headers of a PE file (II.25.2), which may also be a native one.
type PE struct {
	Machine, Characteristics uint16
	// SymbolsAt is the file offset of the COFF symbol table, or zero.
	SymbolsAt, SymbolCount uint32

	PE32Plus      bool
	ImageBase     uint64
	FileAlignment uint32
	Subsystem     uint16
	StackReserve  uint64
	Directories   [cliDirectory + 1]Directory
	Sections      []Section

	data  []byte
	guard Guard
}

// A Section is a part of a PE file that is loaded. Size is how much of it the file stores, from Offset on.
type Section struct {
	Name        []byte
	VirtualSize uint32
	Directory
	Offset, Characteristics uint32
}

// A CLIHeader holds the fields of the header that makes a PE file an assembly (II.25.3.3).
type CLIHeader struct {
	Flags        uint32
	EntryPoint   Token // null in a library; an RVA under FlagNativeEntryPoint
	Resources    Directory
	VTableFixups Directory
	NativeHeader Directory // precompiled code, as in a ReadyToRun image
}

// Bits of CLIHeader.Flags.
const (
	FlagILOnly           = 0x01
	Flag32BitRequired    = 0x02
	FlagNativeEntryPoint = 0x10
	Flag32BitPreferred   = 0x20000
)

const (
	magicPE32      = 0x10b
	magicPE32Plus  = 0x20b
	debugDirectory = 6
	cliDirectory   = 14
	maxSections    = 96 // the PE format's limit
)

// Open reads the headers of the assembly in data, which it keeps and never changes.
func Open(data []byte) (*Image, error) { return OpenGuarded(data, nil) }

// OpenGuarded is Open with a guard, which also watches over the image's symbol files.
func OpenGuarded(data []byte, guard Guard) (*Image, error) {
	file, err := ParsePE(data, guard)
	if err != nil {
		return nil, err
	}
	img, cli := &Image{PE: file}, file.Directories[cliDirectory]
	if cli.RVA == 0 {
		return nil, fmt.Errorf("%w: it is a native PE file", ErrNotAssembly)
	}
	header, err := img.Bytes(cli.RVA, 72)
	if err != nil {
		return nil, fmt.Errorf("CLI header: %w", err)
	}
	c := NewCursor(header, 8)
	metadata := readDirectory(&c)
	img.Flags, img.EntryPoint, img.Resources = c.U32(), Token(c.U32()), readDirectory(&c)
	c.Bytes(16) // strong name, code manager
	img.VTableFixups = readDirectory(&c)
	c.Bytes(8) // export jumps
	img.NativeHeader = readDirectory(&c)

	root, err := img.From(metadata.RVA)
	if err != nil {
		return nil, fmt.Errorf("metadata: %w", err)
	}
	if img.Metadata, err = ParseMetadata(root, guard); err != nil {
		return nil, err
	}
	if err := img.Truncation(); err != nil {
		img.Damage = append(img.Damage, err)
	}
	return img, nil
}

func readDirectory(c *Cursor) Directory { return Directory{RVA(c.U32()), c.U32()} }

// ParsePE reads the headers of the PE file in data. The guard may be nil.
func ParsePE(data []byte, guard Guard) (PE, error) {
	if !bytes.HasPrefix(data, []byte("MZ")) {
		return PE{}, fmt.Errorf("%w: it is not a PE file", ErrNotAssembly)
	}
	c := NewCursor(data, 0x3c)
	c = NewCursor(data, c.U32())
	if signature := c.Bytes(4); c.Err() == nil && string(signature) != "PE\x00\x00" {
		return PE{}, fmt.Errorf("%w: it has no PE signature", ErrNotAssembly)
	}
	f := PE{Machine: c.U16(), data: data, guard: guard}
	sections, _ := c.U16(), c.U32() // and the time of linking
	f.SymbolsAt, f.SymbolCount = c.U32(), c.U32()
	optionalSize := c.U16()
	f.Characteristics = c.U16()
	optional := NewCursor(c.Bytes(uint32(optionalSize)), 0)
	if sections > maxSections {
		c.Failf("%d sections are too many", sections)
	}
	for ; sections > 0 && c.Err() == nil; sections-- {
		s := Section{Name: c.Bytes(8), VirtualSize: c.U32(), Directory: readDirectory(&c), Offset: c.U32()}
		_, s.Characteristics = c.Bytes(12), c.U32() // after relocations and line numbers
		f.Sections = append(f.Sections, s)
	}
	guard.Check(&c, 0)
	if c.Err() != nil {
		return PE{}, fmt.Errorf("PE headers: %w", c.Err())
	}
	f.readOptionalHeader(&optional)
	if optional.Err() != nil {
		return PE{}, fmt.Errorf("PE optional header: %w", optional.Err())
	}
	return f, nil
}

// WordSize returns the size of an address.
func (f *PE) WordSize() uint32 {
	if f.PE32Plus {
		return 8
	}
	return 4
}

func (f *PE) readOptionalHeader(c *Cursor) {
	magic := c.U16()
	if magic != magicPE32 && magic != magicPE32Plus {
		c.Failf("unknown magic %#x", magic)
	}
	f.PE32Plus = magic == magicPE32Plus
	word := func() uint64 {
		if f.PE32Plus {
			return c.U64()
		}
		return uint64(c.U32())
	}
	c.Bytes(30 - f.WordSize()) // in either form, the image base ends at offset 32
	f.ImageBase, _, f.FileAlignment = word(), c.U32(), c.U32()
	c.Bytes(28) // versions, sizes and the checksum
	f.Subsystem, _, f.StackReserve = c.U16(), c.U16(), word()
	c.Bytes(3*f.WordSize() + 4) // other sizes of the stack and heap, and flags
	for i := range min(c.U32(), uint32(len(f.Directories))) {
		f.Directories[i] = readDirectory(c)
	}
}

// Truncation returns an error if the file ends before one of its sections does.
func (f *PE) Truncation() error {
	var size uint64
	for _, s := range f.Sections {
		if s.Size > 0 {
			size = max(size, uint64(s.Offset)+uint64(s.Size))
		}
	}
	if size > uint64(len(f.data)) {
		return fmt.Errorf("the file has %d bytes, but its sections need %d", len(f.data), size)
	}
	return nil
}

// SectionAt returns the section that stores the byte at an address, or nil.
func (f *PE) SectionAt(address RVA) *Section {
	for i := range f.Sections {
		if s := &f.Sections[i]; address >= s.RVA && uint32(address-s.RVA) < s.Size {
			return s
		}
	}
	return nil
}

// From returns the bytes from an address to the end of its section.
func (f *PE) From(address RVA) ([]byte, error) {
	s := f.SectionAt(address)
	if s == nil {
		return nil, fmt.Errorf("RVA %#x is in no section", uint32(address))
	}
	into := uint64(address - s.RVA)
	if data := mem.Clip(f.data, uint64(s.Offset)+into, uint64(s.Size)-into); len(data) > 0 {
		return data, nil
	}
	return nil, fmt.Errorf("RVA %#x is past the end of the file, which is cut off", uint32(address))
}

// Size returns the length of the file.
func (img *Image) Size() int { return len(img.data) }

// Bytes returns size bytes at an address.
func (f *PE) Bytes(address RVA, size uint32) ([]byte, error) {
	data, err := f.From(address)
	if err != nil {
		return nil, err
	}
	if uint64(size) > uint64(len(data)) {
		return nil, fmt.Errorf("%d bytes at RVA %#x: %w", size, uint32(address), ErrCutOff)
	}
	if !f.guard.Allows(data[:size]) {
		return nil, ErrLeftOut
	}
	return data[:size], nil
}
