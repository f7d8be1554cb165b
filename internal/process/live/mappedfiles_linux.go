package live

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

type fileID struct{ device, inode uint64 }

func (a area) fileID() fileID { return fileID{a.Device, a.Inode} }

// mappedFiles are the files of a process's mappings. One that can't be opened is nil.
type mappedFiles map[fileID]*os.File

// openMappedFiles opens the files of the areas that lack pages. It leaves half of corewalk's descriptors free.
func (p procfs) openMappedFiles(areas []area) mappedFiles {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it fails only for a bad pointer
	files := mappedFiles{}
	for _, a := range areas {
		if _, tried := files[a.fileID()]; !tried && a.Path != "" && !a.excluded && a.resident < a.Size() && uint64(len(files)) < limit.Cur/2 {
			files[a.fileID()] = p.openMapped(a.Mapping)
		}
	}
	return files
}

func (f mappedFiles) close() {
	for _, file := range f {
		if file != nil {
			_ = file.Close() // it was only read
		}
	}
}

// openMapped returns nil unless it can reach the very file of a mapping, and that is a regular one.
func (p procfs) openMapped(m process.Mapping) *os.File {
	isMapped := func(stat *unix.Stat_t) bool { return stat.Ino == m.Inode && stat.Mode&unix.S_IFMT == unix.S_IFREG }
	open := func(path string) *os.File {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || !isMapped(&stat) { // to open a device may do something
			return nil
		}
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		if err != nil {
			return nil
		}
		if unix.Fstat(fd, &stat) != nil || !isMapped(&stat) {
			_ = unix.Close(fd)
			return nil
		}
		return os.NewFile(uintptr(fd), path)
	}
	if file := open(p.mapFile(m)); file != nil {
		return file
	}
	for _, path := range p.pathsTo(m) {
		if file := open(path); file != nil {
			return file
		}
	}
	return nil
}

type readFunc func(buffer []byte, at mem.Addr) (int, error)

// absentPages are those of a mapped file that a process has neither in memory nor in swap. It has not
// changed them, so the file has their bytes. To read them from the process would make them resident in it.
type absentPages struct {
	file    *os.File
	mapping process.Mapping
	pages   mem.Ranges
}

// before returns a reader that asks the process only for what the file does not give.
func (a absentPages) before(fromProcess readFunc) readFunc {
	return func(buffer []byte, start mem.Addr) (done int, err error) {
		whole := mem.Span(start, mem.Offset(len(buffer)))
		for _, r := range append(slices.Clip(a.pages.Within(whole)), mem.Range{Start: whole.End, End: whole.End}) {
			if from := int(r.Start.Sub(start)); done < from {
				n, err := fromProcess(buffer[done:from], start+mem.Addr(done))
				if done += n; err != nil {
					return done, err
				}
			}
			done += a.read(buffer[done:r.End.Sub(start)], r.Start)
		}
		return done, nil
	}
}

// read returns how many bytes it could give, in whole pages. A mapping has zeros from the end of its file to that of the page.
func (a absentPages) read(buffer []byte, at mem.Addr) int {
	n, err := a.file.ReadAt(buffer, a.mapping.FileOffset+int64(at.Sub(a.mapping.Start)))
	page := os.Getpagesize()
	if !errors.Is(err, io.EOF) {
		return n - n%page
	}
	end := min((n+page-1)/page*page, len(buffer))
	clear(buffer[n:end])
	return end
}

// memoryDevices lists the devices of the process's file systems that have nothing but memory to keep their files in.
func (p procfs) memoryDevices() map[string]bool {
	mounts, _ := p.read("mountinfo")
	devices := map[string]bool{}
	for line := range strings.Lines(string(mounts)) {
		mount, source, _ := strings.Cut(line, " - ")
		kind, _, _ := strings.Cut(source, " ")
		if fields := strings.Fields(mount); len(fields) > 2 && slices.Contains([]string{"tmpfs", "devtmpfs", "ramfs", "hugetlbfs"}, kind) {
			devices[fields[2]] = true
		}
	}
	return devices
}
