package cil

import (
	"bytes"
	"errors"
	"fmt"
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
	Header
	data     []byte
	sections []section
	debug    Directory
	types    typeIndex
}

// A Header holds the fields of the PE and CLI headers (II.25.2, II.25.3.3).
type Header struct {
	Machine       uint16
	PE32Plus      bool
	ImageBase     uint64
	FileAlignment uint32
	Subsystem     uint16
	StackReserve  uint64

	Flags        uint32
	EntryPoint   Token // null in a library; an RVA under FlagNativeEntryPoint
	Resources    Directory
	VTableFixups Directory
	NativeHeader Directory // precompiled code, as in a ReadyToRun image
}

// Bits of Header.Flags.
const (
	FlagILOnly           = 0x01
	Flag32BitRequired    = 0x02
	FlagNativeEntryPoint = 0x10
	Flag32BitPreferred   = 0x20000
)

type section struct {
	Directory
	offset uint32
}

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
	if !bytes.HasPrefix(data, []byte("MZ")) {
		return nil, fmt.Errorf("%w: it is not a PE file", ErrNotAssembly)
	}
	img := &Image{Metadata: &Metadata{Guard: guard}, data: data}
	cli, err := img.readPEHeaders()
	if err != nil {
		return nil, err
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
	img.noteTruncation()
	return img, nil
}

func readDirectory(c *Cursor) Directory { return Directory{RVA(c.U32()), c.U32()} }

func (img *Image) readPEHeaders() (cli Directory, err error) {
	c := NewCursor(img.data, 0x3c)
	c = NewCursor(img.data, c.U32())
	if signature := c.Bytes(4); c.Err() == nil && string(signature) != "PE\x00\x00" {
		return cli, fmt.Errorf("%w: it has no PE signature", ErrNotAssembly)
	}
	img.Machine = c.U16()
	sections := c.U16()
	c.Bytes(12)
	optionalSize := c.U16()
	c.U16()
	optional := NewCursor(c.Bytes(uint32(optionalSize)), 0)
	if sections > maxSections {
		c.Failf("%d sections are too many", sections)
	}
	for ; sections > 0 && c.Err() == nil; sections-- {
		c.Bytes(12) // name, virtual size
		img.sections = append(img.sections, section{readDirectory(&c), c.U32()})
		c.Bytes(16)
	}
	if img.Guard.Check(&c, img.data, 0); c.Err() != nil {
		return cli, fmt.Errorf("PE headers: %w", c.Err())
	}
	if cli = img.readOptionalHeader(&optional); optional.Err() != nil {
		return cli, fmt.Errorf("PE optional header: %w", optional.Err())
	}
	if cli.RVA == 0 {
		return cli, fmt.Errorf("%w: it is a native PE file", ErrNotAssembly)
	}
	return cli, nil
}

func (img *Image) readOptionalHeader(c *Cursor) (cli Directory) {
	magic := c.U16()
	if magic != magicPE32 && magic != magicPE32Plus {
		c.Failf("unknown magic %#x", magic)
	}
	img.PE32Plus = magic == magicPE32Plus
	word := func() uint64 {
		if img.PE32Plus {
			return c.U64()
		}
		return uint64(c.U32())
	}
	c.Bytes(22)
	if !img.PE32Plus {
		c.U32() // base of data
	}
	img.ImageBase = word()
	c.U32()
	img.FileAlignment = c.U32()
	c.Bytes(28)
	img.Subsystem = c.U16()
	c.U16()
	img.StackReserve, _, _, _ = word(), word(), word(), word()
	c.U32()
	var directories [cliDirectory + 1]Directory
	for i := range min(c.U32(), uint32(len(directories))) {
		directories[i] = readDirectory(c)
	}
	img.debug = directories[debugDirectory]
	return directories[cliDirectory]
}

func (img *Image) noteTruncation() {
	var size uint64
	for _, s := range img.sections {
		if s.Size > 0 {
			size = max(size, uint64(s.offset)+uint64(s.Size))
		}
	}
	if size > uint64(len(img.data)) {
		img.Damage = append(img.Damage, fmt.Errorf("the file has %d bytes, but its sections need %d", len(img.data), size))
	}
}

// Size returns the length of the file.
func (img *Image) Size() int { return len(img.data) }

// From returns the bytes from an address to the end of its section.
func (img *Image) From(address RVA) ([]byte, error) {
	for _, s := range img.sections {
		if into := uint32(address - s.RVA); address >= s.RVA && into < s.Size {
			if data := clip(img.data, s.offset, s.Size); uint64(into) < uint64(len(data)) {
				return data[into:], nil
			}
			return nil, fmt.Errorf("RVA %#x is past the end of the file, which is cut off", uint32(address))
		}
	}
	return nil, fmt.Errorf("RVA %#x is in no section", uint32(address))
}

// Bytes returns size bytes at an address.
func (img *Image) Bytes(address RVA, size uint32) ([]byte, error) {
	data, err := img.From(address)
	if err != nil {
		return nil, err
	}
	if uint64(size) > uint64(len(data)) {
		return nil, fmt.Errorf("%d bytes at RVA %#x: %w", size, uint32(address), ErrCutOff)
	}
	if !img.Guard.Allows(data[:size]) {
		return nil, ErrLeftOut
	}
	return data[:size], nil
}
