package core

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"corewalk/internal/filekind"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process/pack"
	"corewalk/internal/process/sparse"
	"corewalk/internal/process/unpack"
)

// MaxUnpacked limits the size of a core that has to be unpacked or read from a pipe.
const MaxUnpacked = 4 << 40

const (
	chunkSize = 1 << 20
	// trailerSize is the room left after a core's last segment, where gdb puts section headers.
	trailerSize = 512 << 20
)

// input is a core's bytes, with any wrapping taken off.
type input struct {
	*filemap.File
	// written is the time of the file that the user gave, or zero for a pipe.
	written time.Time
	// layers names the wrappings, and broken says how unpacking them ended, if not well.
	layers []string
	broken error
}

// openInput maps a target. Its errors continue a sentence that begins with the target's name.
func openInput(name string, progress model.Progress) (*input, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = openTarget(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, unreadable(err)
	case info.Mode()&fs.ModeCharDevice != 0:
		return nil, errors.New("is a terminal or empty: pipe a core into it")
	case !info.Mode().IsRegular():
		return unpackInput(&meter{reader: file, progress: progress}, time.Time{})
	}
	mapped, err := filemap.Map(file)
	if err != nil {
		return nil, unreadable(err)
	}
	if !unpack.IsWrapped(mapped.Data) {
		return &input{File: mapped, written: info.ModTime()}, nil
	}
	_ = mapped.Close()
	return unpackInput(&meter{reader: file, total: info.Size(), progress: progress}, info.ModTime())
}

func openTarget(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, unreadable(err)
	}
	// A pipe that the shell has opened, as with <(zstdcat core.zst), has a writer. Any other might block forever.
	inherited := name == "/dev/stdin" || path.Dir(name) == "/dev/fd" || path.Dir(name) == "/proc/self/fd"
	if !info.Mode().IsRegular() && (!inherited || info.Mode()&fs.ModeNamedPipe == 0) {
		return nil, errors.New("is " + describeMode(info.Mode()))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, unreadable(err)
	}
	return file, nil
}

func unreadable(err error) error { return fmt.Errorf("can't be read: %w", filemap.WithoutPath(err)) }

// meter reports how far a file has been read.
type meter struct {
	reader      io.Reader
	done, total int64
	progress    model.Progress
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.reader.Read(buffer)
	m.done += int64(n)
	m.progress.Update("unpacking", m.done, m.total)
	return n, err
}

// unpackInput copies a stream into a scratch file. A stream that breaks off gives a truncated core.
func unpackInput(source io.Reader, written time.Time) (*input, error) {
	stream, err := unpack.Open(source)
	if err != nil {
		return nil, err
	}
	in := &input{written: written, layers: stream.Layers}
	chunk := make([]byte, chunkSize)
	n, readErr := fill(stream, chunk)
	limit, err := in.expectedSize(chunk[:n], readErr)
	if err != nil {
		return nil, err
	}
	scratch, err := unpack.NewScratch()
	if err != nil {
		return nil, noRoom(err)
	}
	defer scratch.Close()
	var size int64
	for ; ; n, readErr = fill(stream, chunk) {
		if err := sparse.WriteAt(scratch, chunk[:n], size); err != nil {
			return nil, noRoom(err)
		}
		if size += int64(n); size > limit {
			return nil, fmt.Errorf("unpacks to more than the %s that it can need", byteCount(uint64(limit)))
		} else if readErr != nil {
			break
		}
	}
	if !errors.Is(readErr, io.EOF) {
		in.broken = readErr
	}
	if err := scratch.Truncate(size); err != nil {
		return nil, noRoom(err)
	}
	if in.File, err = filemap.Map(scratch); err != nil {
		return nil, unreadable(err)
	}
	return in, nil
}

// fill is io.ReadFull, except that it keeps a decoder's own io.ErrUnexpectedEOF apart from the end.
func fill(reader io.Reader, buffer []byte) (done int, err error) {
	for done < len(buffer) && err == nil {
		var n int
		n, err = reader.Read(buffer[done:])
		done += n
	}
	return done, err
}

func noRoom(err error) error {
	return fmt.Errorf("can't be unpacked in %s: %w; set TMPDIR to another folder", unpack.ScratchFolder(), filemap.WithoutPath(err))
}

// expectedSize judges a stream by its first bytes, so that the wrong thing is refused before it is unpacked.
func (in *input) expectedSize(head []byte, readErr error) (int64, error) {
	header, err := elfimage.ParseHeader(head)
	switch wrappings := strings.Join(in.layers, " and "); {
	case err == nil && header.Type == elf.ET_CORE:
	case pack.Is(head):
		return pack.MaxSize, nil
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return 0, fmt.Errorf("is damaged or cut off before the core in it begins (%s: %w)", wrappings, readErr)
	case len(in.layers) > 0:
		return 0, fmt.Errorf("is, inside its %s wrapping, %s", wrappings, filekind.Describe(head))
	default:
		return 0, errors.New("is " + filekind.Describe(head))
	}
	segments, err := header.Segments(head)
	if err != nil { // more of them than the first chunk holds
		return MaxUnpacked, nil // they are checked when the core is read
	}
	size := fullSize(segments)
	if size > MaxUnpacked {
		return 0, fmt.Errorf("holds a core of %s, more than the limit of 4 TiB for unpacking: unpack it yourself", byteCount(size))
	}
	return int64(size) + trailerSize, nil
}

// gaps says what a broken wrapping cost. A truncated core has a gap of its own, which this explains.
func (in *input) gaps() []model.Gap {
	if in.broken == nil {
		return nil
	}
	what, why := "the core's contents may be wrong anywhere", fmt.Errorf("unpacking it (%s) failed: %w", strings.Join(in.layers, ", "), in.broken)
	if errors.Is(in.broken, io.ErrUnexpectedEOF) {
		what, why = "the end of the compressed core", errors.New("the file is cut off, as by an unfinished copy or a full disk")
	}
	return []model.Gap{{What: what, Why: model.WithFix(why, "copy the original again, in binary mode")}}
}

func describeMode(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder, not a core: name the core file in it"
	case mode&fs.ModeNamedPipe != 0:
		return "a pipe, not a core file: to read a core from a pipe, give - as the target and redirect stdin"
	case mode&fs.ModeSocket != 0:
		return "a socket, not a core"
	default:
		return "a device, not a core"
	}
}
