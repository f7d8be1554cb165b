//go:build unix

package filemap

import (
	"os"

	"golang.org/x/sys/unix"
)

func mapView(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
}

func unmapView(data []byte) error { return unix.Munmap(data) }
