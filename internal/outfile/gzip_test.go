package outfile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/outfile"
)

func TestGzipKeepsTheOrderOfItsBlocks(t *testing.T) {
	for _, size := range []int{0, 1 << 20, 6<<20 + 17} {
		want := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		var packed bytes.Buffer
		compressor := outfile.NewGzip(&packed)
		for piece := range slices.Chunk(want, 1_500_000) {
			if _, err := compressor.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		closed := compressor.Close()
		reader, err := gzip.NewReader(&packed)
		if err != nil || closed != nil {
			t.Fatal(err, closed)
		}
		if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestGzipReportsAFailedWrite(t *testing.T) {
	reader, broken := io.Pipe()
	_ = reader.Close()
	if err := outfile.NewGzip(broken).Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
