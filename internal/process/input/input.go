// Package input gives the bytes of a file that a user names as a target, with any wrapping taken off.
package input

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"time"

	"corewalk/internal/filekind"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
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
	// path is empty unless Data is that file's own bytes.
	path string
	// layers names the wrappings, and broken says how unpacking them ended, if not well.
	layers []string
	broken error
	// archiveBroken says how the archive that holds it broke off later.
	archiveBroken error
}

// Limit judges content by its first megabyte, so that the wrong thing is refused before it is unpacked. It returns the
// most bytes that the content can need, or zero if it is of another kind. Its error continues the file's name.
type Limit func(head []byte) (int64, error)

// Unstated is the Limit of content that does not say how long it is, and has no record of more than 4 GiB.
const Unstated = math.MaxInt64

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
		plain := &File{File: mapped, Written: info.ModTime(), path: name}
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

func describeMode(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder: name the core or heap dump in it"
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
