// Package input gives the bytes of a file that a user names as a target, with any wrapping taken off.
package input

import (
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
	"corewalk/internal/process/sparse"
	"corewalk/internal/process/unpack"
)

const chunkSize = 1 << 20

// File is a target's bytes.
type File struct {
	*filemap.File
	// Name is what a message calls it.
	Name string
	// Written is the time of the file that the user gave, or zero for a pipe.
	Written time.Time
	// layers names the wrappings, and broken says how unpacking them ended, if not well.
	layers []string
	broken error
}

// Limit judges content by its first megabyte, so that the wrong thing is refused before it is unpacked. It returns the
// most bytes that the content can need, or zero if it is of another kind. Its error continues the file's name.
type Limit func(head []byte) (int64, error)

// OtherKindError says what a file is that a Limit does not know.
type OtherKindError struct{ content, wrappings string }

func (e *OtherKindError) Error() string {
	if e.wrappings == "" {
		return "is " + e.content
	}
	return "is, inside its " + e.wrappings + " wrapping, " + e.content
}

// Open maps the file at path, or stdin if path is "-". For content that limit does not know, the error says what it is.
func Open(path string, limit Limit, progress model.Progress) (*File, error) {
	name := path
	if path == "-" {
		name = "stdin"
	}
	file, err := open(path, limit, progress)
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	file.Name = name
	return file, nil
}

// Head returns the bytes by which a Limit judges the file.
func (f *File) Head() []byte { return f.Data[:min(len(f.Data), chunkSize)] }

// open returns errors that continue a sentence which begins with the file's name.
func open(name string, limit Limit, progress model.Progress) (*File, error) {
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
		return unpackInput(&meter{reader: file, progress: progress}, limit, time.Time{})
	}
	mapped, err := filemap.Load(file, info)
	if err != nil {
		return nil, unreadable(err)
	}
	if !unpack.IsWrapped(mapped.Data) {
		plain := &File{File: mapped, Written: info.ModTime()}
		if most, err := limit(plain.Head()); most > 0 || err != nil { // a reader states its own limit for what needs no unpacking
			return plain, nil
		}
		defer mapped.Close()
		return nil, &OtherKindError{filekind.Describe(mapped.Data), ""}
	}
	_ = mapped.Close()
	return unpackInput(&meter{reader: file, total: info.Size(), progress: progress}, limit, info.ModTime())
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

// unpackInput copies a stream into a scratch file. A stream that breaks off gives a truncated file.
func unpackInput(source io.Reader, limit Limit, written time.Time) (*File, error) {
	stream, err := unpack.Open(source)
	if err != nil {
		return nil, err
	}
	in := &File{Written: written, layers: stream.Layers}
	chunk := make([]byte, chunkSize)
	n, readErr := fill(stream, chunk)
	most, err := in.expectedSize(limit, chunk[:n], readErr)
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
		if size += int64(n); size > most {
			return nil, fmt.Errorf("unpacks to more than the %s that it can need", ByteCount(uint64(most)))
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

func (f *File) expectedSize(limit Limit, head []byte, readErr error) (int64, error) {
	most, err := limit(head)
	switch wrappings := strings.Join(f.layers, " and "); {
	case most > 0 || err != nil:
		return most, err
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return 0, fmt.Errorf("is damaged or cut off before the core in it begins (%s: %w)", wrappings, readErr)
	default:
		return 0, &OtherKindError{filekind.Describe(head), wrappings}
	}
}

// Gaps says what a broken wrapping cost the content, which is such as "core". If that is truncated, it has a gap of its own, which this explains.
func (f *File) Gaps(content string) []model.Gap {
	if f.broken == nil {
		return nil
	}
	what, why := "the "+content+"'s contents may be wrong anywhere", fmt.Errorf("unpacking it (%s) failed: %w", strings.Join(f.layers, ", "), f.broken)
	if errors.Is(f.broken, io.ErrUnexpectedEOF) {
		what, why = "the end of the compressed "+content, errors.New("the file is cut off, as by an unfinished copy or a full disk")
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

// ByteCount spells a file's size.
func ByteCount(size uint64) string {
	switch {
	case size >= 1e9:
		return fmt.Sprintf("%.1f GB", float64(size)/1e9)
	case size >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(size)/1e6)
	default:
		return fmt.Sprintf("%d bytes", size)
	}
}
