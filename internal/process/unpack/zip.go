package unpack

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/klauspost/compress/flate"

	"corewalk/internal/mem"
	"corewalk/internal/process/pack"
)

const (
	zipHeaderMagic     = "PK\x03\x04"
	zipDescriptorMagic = "PK\x07\x08"
	zipDirectoryMagic  = "PK\x01\x02"

	zipEncrypted = 1 << 0
	// zipDescribedAfter says that the checksum and sizes follow the data.
	zipDescribedAfter = 1 << 3
	zip64Field        = 1
)

// ErrUnsupported ends the error of reading a file that only another tool can unpack, which continues the file's name.
var ErrUnsupported = errors.New("unpack it with unzip or 7z")

func isZip(head []byte) bool { return bytes.HasPrefix(head, []byte(zipHeaderMagic)) && !pack.Is(head) }

// zipReader reads a zip by the header before each file. archive/zip needs the directory at the end, which a pipe
// gives last and a cut file not at all.
type zipReader struct {
	source   *bufio.Reader
	inflater io.ReadCloser
	file     *zipFile
}

// zipFile is the content of one file.
type zipFile struct {
	source  *bufio.Reader
	content io.Reader
	// packed is what is left of the file in the archive, or nil if the header has no size.
	packed      *io.LimitedReader
	sum, stated uint32
	wide        bool
	err         error
}

func listZip(source *bufio.Reader) nextFile {
	z := &zipReader{source: source, inflater: flate.NewReader(nil)}
	return func() (string, io.Reader, error) {
		name, content, err := z.next()
		if err != nil && !errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: %w", ErrRestDamaged, err) // each file has its own checksum
		}
		return name, content, err
	}
}

func (z *zipReader) next() (string, io.Reader, error) {
	if z.file != nil {
		if err := z.file.skip(); err != nil {
			return "", nil, err
		}
	}
	var header struct {
		Magic                    [4]byte
		Version, Flags, Method   uint16
		Time, Sum, Packed, Size  uint32
		NameLength, FieldsLength uint16
	}
	switch err := binary.Read(z.source, binary.LittleEndian, &header); {
	case err != nil:
		return "", nil, notEOF(err)
	case string(header.Magic[:]) == zipDirectoryMagic:
		return "", nil, io.EOF
	case string(header.Magic[:]) != zipHeaderMagic:
		return "", nil, zip.ErrFormat
	}
	rest := make([]byte, int(header.NameLength)+int(header.FieldsLength))
	if _, err := io.ReadFull(z.source, rest); err != nil {
		return "", nil, notEOF(err)
	}
	f, size := &zipFile{source: z.source, stated: header.Sum}, int64(header.Packed)
	if wideSize, found := zip64Size(rest[header.NameLength:]); found {
		if f.wide = true; size == math.MaxUint32 {
			size = wideSize
		}
	}
	var data io.Reader = z.source
	if header.Flags&zipDescribedAfter == 0 {
		f.packed = &io.LimitedReader{R: z.source, N: size}
		data = f.packed
	} else if header.Method != zip.Deflate || header.Flags&zipEncrypted != 0 {
		data = &untilDescriptor{source: z.source}
	}
	switch f.content = data; {
	case header.Flags&zipEncrypted != 0:
		f.err = fmt.Errorf("is encrypted: %w", ErrUnsupported)
	case header.Method == zip.Deflate:
		f.content, f.err = z.inflater, z.inflater.(flate.Resetter).Reset(data, nil) //nolint:forcetypeassert // flate promises it
	case header.Method != zip.Store:
		f.err = fmt.Errorf("is compressed by zip's method %d: %w", header.Method, ErrUnsupported)
	}
	z.file = f
	return string(rest[:header.NameLength]), f, nil
}

// zip64Size finds a file's packed size among the extra fields of its header.
func zip64Size(fields []byte) (size int64, found bool) {
	for c := mem.NewCursor(fields, binary.LittleEndian); c.Left() > 0 && c.Err() == nil; {
		if id, field := c.U16(), c.Bytes(int(c.U16())); id == zip64Field && len(field) >= 16 {
			return int64(binary.LittleEndian.Uint64(field[8:])), true
		}
	}
	return 0, false
}

func (f *zipFile) Read(buffer []byte) (n int, err error) {
	if f.err != nil {
		return 0, f.err
	}
	n, f.err = f.content.Read(buffer)
	if f.sum = crc32.Update(f.sum, crc32.IEEETable, buffer[:n]); !errors.Is(f.err, io.EOF) {
		return n, f.err
	}
	if f.packed == nil {
		err = f.readDescriptor()
	}
	switch {
	case err != nil:
		f.err = err
	case f.sum == f.stated:
	case f.packed != nil && f.packed.N > 0 && !hasMore(f.source):
		f.err = io.ErrUnexpectedEOF
	default:
		f.err = zip.ErrChecksum
	}
	return n, f.err
}

func hasMore(source *bufio.Reader) bool {
	_, err := source.Peek(1)
	return err == nil
}

// skip goes to the next header. Damage inside the file does not matter to the others.
func (f *zipFile) skip() error {
	if f.packed != nil {
		_, err := io.Copy(io.Discard, f.packed)
		return err
	}
	if f.content == nil { // the descriptor has been read
		return nil
	}
	if _, err := io.Copy(io.Discard, f.content); err != nil {
		return err
	}
	return f.readDescriptor()
}

// readDescriptor reads the checksum after the data, and passes the sizes.
func (f *zipFile) readDescriptor() error {
	const sumSize, narrow, wide = 4, 12, 20
	f.content = nil
	if magic, _ := f.source.Peek(len(zipDescriptorMagic)); string(magic) == zipDescriptorMagic {
		_, _ = f.source.Discard(len(magic))
	}
	descriptor, err := f.source.Peek(wide)
	if len(descriptor) < sumSize {
		return notEOF(err)
	}
	f.stated = binary.LittleEndian.Uint32(descriptor)
	// Some writers widen the sizes without a word in the header.
	next, length := string(descriptor[min(narrow, len(descriptor)):min(narrow+4, len(descriptor))]), narrow
	if f.wide || next != zipHeaderMagic && next != zipDirectoryMagic {
		length = wide
	}
	_, _ = f.source.Discard(length) // the next header is missed if the archive ends here
	return nil
}

// untilDescriptor reads data that does not mark its own end, up to a descriptor that states the length so far.
type untilDescriptor struct {
	source *bufio.Reader
	length uint32
}

func (u *untilDescriptor) Read(buffer []byte) (int, error) {
	const sizeAt, needed = 8, 12
	if last, err := u.source.Peek(needed); err != nil {
		n, _ := u.source.Discard(copy(buffer, last))
		if n < len(last) {
			return n, nil
		}
		return n, notEOF(err)
	}
	window, _ := u.source.Peek(min(u.source.Buffered(), len(buffer)+needed-1))
	n := len(window) - needed + 1
	if at := bytes.Index(window[1:], []byte(zipDescriptorMagic)); at >= 0 {
		n = min(n, at+1)
	}
	if bytes.HasPrefix(window, []byte(zipDescriptorMagic)) && binary.LittleEndian.Uint32(window[sizeAt:]) == u.length {
		return 0, io.EOF
	}
	u.length += uint32(n)
	return u.source.Read(buffer[:n])
}

// notEOF is for a place where the archive must go on.
func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
