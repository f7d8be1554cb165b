// Package filemap maps regular files into memory, read-only.
package filemap

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"

	"corewalk/internal/guard"
)

// ErrNotRegular is the error for a folder, device, FIFO or socket.
var ErrNotRegular = errors.New("not a regular file")

// File is a mapped file. Data is valid until Close.
type File struct {
	Data []byte
	Info fs.FileInfo
	// copied says that Data was read, and not mapped.
	copied bool
}

// Open maps the file at path. Anything but a regular file is refused unopened, since opening a
// device can have effects and opening a FIFO can block.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Map(file)
}

// Map maps an open file, which the caller may then close.
func Map(file *os.File) (*File, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "map", Path: file.Name(), Err: ErrNotRegular}
	case info.Size() == 0:
		return &File{Info: info}, nil
	case info.Size() > math.MaxInt:
		return nil, fmt.Errorf("%s is too large for a 32-bit corewalk", file.Name())
	}
	data, err := mapView(file, int(info.Size()))
	if errors.Is(err, syscall.ENOMEM) { // as an error, it would pass for a file that is missing or unfit
		guard.FailForLackOfMemory()
	}
	if err != nil {
		return nil, &fs.PathError{Op: "map", Path: file.Name(), Err: err}
	}
	return &File{Data: data[:len(data):len(data)], Info: info}, nil
}

// Load is Map for a file that will be read whole. If it is small, a copy is quicker: unmapping interrupts every processor.
func Load(file *os.File, info fs.FileInfo) (*File, error) {
	const small = 1 << 20
	if !info.Mode().IsRegular() || info.Size() > small {
		return Map(file)
	}
	data := make([]byte, info.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return &File{Data: data, Info: info, copied: true}, nil
}

// WithoutPath returns the cause of a file operation's error, for a message that names the file in its own way.
func WithoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Close unmaps the file.
func (f *File) Close() error {
	data := f.Data
	if f.Data = nil; data == nil || f.copied {
		return nil
	}
	return unmapView(data)
}
