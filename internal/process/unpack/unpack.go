// Package unpack takes the wrappings off a file: compression, archives, and apport's crash report.
package unpack

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

const (
	// headSize is how much of a stream it takes to tell its wrapping.
	headSize   = 4096
	bufferSize = 1 << 16
	// maxLayers allows for a crash report or an archive that was compressed again.
	maxLayers = 4
)

// wrapping is a format that holds another stream, and has open, or an archive, which has list.
type wrapping struct {
	name    string
	matches func(head []byte) bool
	open    func(*bufio.Reader) (io.Reader, error)
	list    func(*bufio.Reader) nextFile
}

// nextFile returns the next file of an archive, which lasts until the next call, or io.EOF.
type nextFile func() (name string, content io.Reader, err error)

func wrappings() []wrapping {
	begins := func(magics ...string) func([]byte) bool {
		return func(head []byte) bool {
			return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
		}
	}
	return []wrapping{
		{"tar", isTar, nil, listTar}, // first, since it begins with any file's name
		{"zip", isZip, nil, listZip},
		// pzstd begins with a skippable frame.
		{"zstd", begins("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"), openZstd, nil},
		{"lz4", begins("\x04\x22\x4d\x18", "\x02\x21\x4c\x18"), func(r *bufio.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }, nil},
		{"xz", begins("\xfd7zXZ\x00"), func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r) }, nil},
		{"gzip", begins("\x1f\x8b\x08"), openGzip, nil},
		{"bzip2", begins("BZh"), func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }, nil},
		// Old versions of apport used bare zlib.
		{"zlib", begins("\x78\x9c", "\x78\xda"), func(r *bufio.Reader) (io.Reader, error) { return zlib.NewReader(r) }, nil},
		{"apport", isApport, openApport, nil},
	}
}

func openZstd(r *bufio.Reader) (io.Reader, error) {
	const longestWindow = 1 << 31 // zstd --long=31
	decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(longestWindow), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false))
	return decoder, err
}

func wrappingOf(head []byte) (wrapping, bool) {
	for _, w := range wrappings() {
		if w.matches(head[:min(len(head), headSize)]) {
			return w, true
		}
	}
	return wrapping{}, false
}

// IsWrapped reports whether a file that begins with head has a wrapping to take off.
func IsWrapped(head []byte) bool {
	_, wrapped := wrappingOf(head)
	return wrapped
}

// Stream is the content of a file, with every wrapping taken off.
type Stream struct {
	io.Reader
	// Layers names the wrappings, the outermost first.
	Layers []string
	// Member is its name in an archive, or empty.
	Member string
	// Err is set in place of Reader if a wrapping can't be taken off. It continues a sentence that begins with the file's name.
	Err error
}

// Streams takes the wrappings off input, if it has any. It yields one stream or, for an archive, each of its files,
// which lasts until the next. An error comes without a stream, and says how an archive broke off.
func Streams(input io.Reader, budget *Budget) iter.Seq2[*Stream, error] {
	return func(yield func(*Stream, error) bool) {
		walker{budget, yield}.unwrap(Stream{Reader: earner{input, budget}})
	}
}

// walker's methods return false once yield has.
type walker struct {
	budget *Budget
	yield  func(*Stream, error) bool
}

func (w walker) unwrap(s Stream) bool {
	buffered := bufio.NewReaderSize(&stickyReader{reader: s.Reader, budget: w.budget}, bufferSize)
	head, _ := buffered.Peek(headSize) // the next read gives the error again
	format, wrapped := wrappingOf(head)
	if !wrapped {
		s.Reader = buffered
		return w.yield(&s, nil)
	}
	s.Layers = append(slices.Clip(s.Layers), format.name)
	switch {
	case len(s.Layers) > maxLayers:
		s.Err = fmt.Errorf("is wrapped more than %d times", maxLayers)
	case format.list != nil:
		return w.list(s, format.list(buffered), buffered)
	default:
		if s.Reader, s.Err = format.open(buffered); s.Err == nil {
			return w.unwrap(s)
		} else if !errors.Is(s.Err, errNoCore) {
			s.Err = fmt.Errorf("is a damaged %s file: %w", format.name, s.Err)
		}
	}
	s.Reader = nil
	return w.yield(&s, nil)
}

func (w walker) list(archive Stream, next nextFile, source io.Reader) bool {
	for {
		name, content, err := next()
		if errors.Is(err, io.EOF) {
			// The checksum of a wrapping around the archive comes last.
			if _, err = io.Copy(io.Discard, source); err == nil {
				return true
			}
		} else if err == nil {
			err = w.budget.Spend(fileCost)
		}
		if err != nil {
			return w.yield(nil, err)
		}
		if !w.unwrap(Stream{Reader: content, Layers: archive.Layers, Member: path.Join(archive.Member, "./"+name)}) {
			return false
		}
	}
}

// stickyReader repeats its first error, turns a decoder's panic on bad input into one, and pays for what it reads.
type stickyReader struct {
	reader io.Reader
	budget *Budget
	err    error
}

func (r *stickyReader) Read(buffer []byte) (n int, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			r.err = fmt.Errorf("invalid data: %v", cause)
			n, err = 0, r.err
		}
	}()
	if r.err == nil {
		n, r.err = r.reader.Read(buffer)
	}
	if err := r.budget.Spend(n / decodedPerCost); err != nil {
		r.err = err
	}
	return n, r.err
}
