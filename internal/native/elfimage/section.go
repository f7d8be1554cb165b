package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"corewalk/internal/mem"
)

// maxSection limits the unpacked size of a compressed section, and maxRatio its growth.
const (
	maxSection = 1<<31 - 1
	maxRatio   = 1100
)

// Section is a section of a File. A nil Section is empty.
type Section struct {
	Name string
	// Addr is where the section is linked to lie, or zero if it is not loaded.
	Addr mem.Addr
	// Size is the unpacked size.
	Size int

	link        uint32
	stored      []byte
	compression elf.CompressionType

	mutex    sync.Mutex
	unpacker io.Reader
	unpacked []byte
}

func (f *File) newSection(header elf.SectionHeader) *Section {
	s := &Section{Name: header.Name, Addr: mem.Addr(header.Addr), link: header.Link}
	stored, ok := slice(f.Data, header.Offset, header.FileSize)
	if !ok || header.Type == elf.SHT_NOBITS {
		return s
	}
	size := uint64(len(stored))
	if prefix := 3 * int(f.WordSize()); header.Flags&elf.SHF_COMPRESSED != 0 && len(stored) >= prefix {
		s.compression, size, stored = elf.CompressionType(f.Order.Uint32(stored)), header.Size, stored[prefix:]
	} else if name, old := strings.CutPrefix(s.Name, ".zdebug_"); old && len(stored) >= 12 {
		s.Name, s.compression = ".debug_"+name, elf.COMPRESS_ZLIB
		size, stored = binary.BigEndian.Uint64(stored[len("ZLIB"):]), stored[12:]
	}
	if size <= maxSection && size <= maxRatio*uint64(len(stored)) {
		s.stored, s.Size = stored, int(size)
	}
	return s
}

// Bytes returns the section's contents, unpacked. They end early where the packed form is damaged.
func (s *Section) Bytes() []byte { return s.Prefix(maxSection) }

// Prefix returns at least the first size bytes, if there are that many. It unpacks little more than that.
func (s *Section) Prefix(size int) []byte {
	if s == nil {
		return nil
	}
	if s.compression == 0 {
		return s.stored
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.unpacked == nil {
		s.unpacked, s.unpacker = make([]byte, 0, s.Size), s.newUnpacker()
	}
	if have, want := len(s.unpacked), min(size, s.Size); have < want && s.unpacker != nil {
		got, err := io.ReadFull(s.unpacker, s.unpacked[have:want])
		if s.unpacked = s.unpacked[:have+got]; err != nil {
			s.unpacker = nil
		}
	}
	return s.unpacked[:len(s.unpacked):len(s.unpacked)]
}

func (s *Section) newUnpacker() io.Reader {
	switch s.compression {
	case elf.COMPRESS_ZLIB:
		// The checksum is at the end, which is seldom reached, and keeping it up would take a third of the time.
		const zlibHeader = 2
		return flate.NewReader(bytes.NewReader(s.stored[min(zlibHeader, len(s.stored)):]))
	case elf.COMPRESS_ZSTD:
		if reader, err := zstd.NewReader(bytes.NewReader(s.stored), zstd.WithDecoderConcurrency(1)); err == nil {
			return reader
		}
	}
	return nil
}
