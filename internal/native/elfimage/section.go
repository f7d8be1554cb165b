package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const maxSection = 1<<31 - 1

// LargestUnpacked limits what one compressed section of a file may unpack to. Debug information
// shrinks to a fifth or a tenth, and a crafted section to a thousandth.
func LargestUnpacked(file []byte) int64 { return min(1<<20+64*int64(len(file)), maxSection) }

// Section is a section of a File. A nil Section is empty.
type Section struct {
	Name string
	// Addr is where the section is linked to lie, or zero if it is not loaded.
	Addr mem.Addr
	// Size is the unpacked size.
	Size int

	kind        elf.SectionType
	link        uint32
	stored      []byte
	compression elf.CompressionType

	mutex    sync.Mutex
	unpacker io.Reader
	unpacked []byte
}

func (f *File) newSection(name string, header sectionHeader, stored []byte) *Section {
	s := &Section{Name: name, Addr: header.addr, kind: header.kind, link: header.link}
	size := uint64(len(stored))
	if word := f.WordSize(); header.flags&elf.SHF_COMPRESSED != 0 && len(stored) >= 3*int(word) {
		// Three words: the kind of compression, the size and the alignment.
		s.compression, size = elf.CompressionType(f.Order.Uint32(stored)), mem.NewCursor(stored[word:], f.Order).Word(word)
		stored = stored[3*word:]
	} else if name, old := strings.CutPrefix(s.Name, ".zdebug_"); old && len(stored) >= 12 {
		s.Name, s.compression = ".debug_"+name, elf.COMPRESS_ZLIB
		size, stored = binary.BigEndian.Uint64(stored[len("ZLIB"):]), stored[12:]
	}
	if size <= uint64(LargestUnpacked(f.Data)) {
		s.stored, s.Size = stored, int(size)
	} else {
		f.Damage = model.WithFix(fmt.Errorf("a section of %d bytes unpacked is past the limit", size), model.FixOverLimit)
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
		s.unpacked = s.unpacked[:have+got]
		if err != nil {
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
