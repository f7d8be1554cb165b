package outfile

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// newDraft makes a file with no name, which the kernel frees however corewalk ends.
func newDraft(path string) (*draft, error) {
	folder := filepath.Dir(path)
	fd, err := unix.Open(folder, unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return newNamedDraft(path) // NFS, for one, has no such files
	}
	file := os.NewFile(uintptr(fd), path)
	discard := func() { _ = file.Close() }
	handle := "/proc/self/fd/" + strconv.Itoa(fd)
	if unix.Access(handle, unix.F_OK) != nil { // without /proc it could never be given a name
		discard()
		return newNamedDraft(path)
	}
	link := func(name string) error {
		return unix.Linkat(unix.AT_FDCWD, handle, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
	}
	publish := func(path string, replace bool) error {
		if !replace {
			return link(path)
		}
		// Only a rename replaces a file in one step.
		beside := filepath.Join(folder, ".corewalk-"+rand.Text())
		if err := link(beside); err != nil {
			return err
		}
		if err := os.Rename(beside, path); err != nil {
			_ = os.Remove(beside)
			return err
		}
		return nil
	}
	return &draft{file: file, publish: publish, discard: discard}, nil
}
