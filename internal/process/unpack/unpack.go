// Package unpack takes the wrappings off a core: compression, and apport's crash report.
package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

const (
	// headSize is how much of a stream it takes to tell its wrapping.
	headSize   = 4096
	bufferSize = 1 << 16
	// maxLayers allows for a crash report that was compressed again.
	maxLayers = 4
)

// wrapping is a format that holds another stream.
type wrapping struct {
	name    string
	matches func(head []byte) bool
	open    func(*bufio.Reader) (io.Reader, error)
}

func wrappings() []wrapping {
	begins := func(magics ...string) func([]byte) bool {
		return func(head []byte) bool {
			return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
		}
	}
	return []wrapping{
		// pzstd begins with a skippable frame.
		{"zstd", begins("\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"), openZstd},
		{"lz4", begins("\x04\x22\x4d\x18", "\x02\x21\x4c\x18"), func(r *bufio.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }},
		{"xz", begins("\xfd7zXZ\x00"), func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r) }},
		{"gzip", begins("\x1f\x8b\x08"), func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }},
		// Old versions of apport used bare zlib.
		{"zlib", begins("\x78\x9c", "\x78\xda"), func(r *bufio.Reader) (io.Reader, error) { return zlib.NewReader(r) }},
		{"apport", isApport, openApport},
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
}

// Open takes the wrappings off input, if it has any.
func Open(input io.Reader) (*Stream, error) {
	s := &Stream{}
	for {
		buffered := bufio.NewReaderSize(&stickyReader{reader: input}, bufferSize)
		head, _ := buffered.Peek(headSize) // the next read gives the error again
		w, wrapped := wrappingOf(head)
		if !wrapped {
			s.Reader = buffered
			return s, nil
		}
		if s.Layers = append(s.Layers, w.name); len(s.Layers) > maxLayers {
			return nil, fmt.Errorf("is wrapped more than %d times", maxLayers)
		}
		var err error
		if input, err = w.open(buffered); errors.Is(err, errNoCore) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("is a damaged %s file: %w", w.name, err)
		}
	}
}

// stickyReader repeats its first error, and turns a decoder's panic on bad input into one.
type stickyReader struct {
	reader io.Reader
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
	return n, r.err
}
