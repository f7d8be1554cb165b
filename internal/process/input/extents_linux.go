package input

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
)

// Extents returns the offsets at which the file has data, and not holes. It returns nil if that says
// nothing of how the content was written, as when it had to be unpacked.
func (f *File) Extents() (extents mem.Ranges) {
	if f.path == "" || f.path == "-" {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !os.SameFile(info, f.Info) {
		return nil
	}
	for end := int64(0); ; {
		start, err := file.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return extents
		}
		if end, _ = file.Seek(start, unix.SEEK_HOLE); err != nil || end <= start {
			return nil
		}
		extents = extents.Append(mem.Range{Start: mem.Addr(start), End: mem.Addr(end)})
	}
}
