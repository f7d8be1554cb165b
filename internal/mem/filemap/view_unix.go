//go:build unix

package filemap

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// views has all that are mapped, by their first bytes.
var (
	views      = map[*byte][]byte{}
	viewsMutex sync.Mutex
)

func mapView(file *os.File, size int) ([]byte, error) {
	data, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, unix.MAP_PRIVATE)
	if err == nil {
		viewsMutex.Lock()
		defer viewsMutex.Unlock()
		views[&data[0]] = data
	}
	return data, err
}

func unmapView(data []byte) error {
	viewsMutex.Lock()
	defer viewsMutex.Unlock()
	delete(views, &data[0])
	return unix.Munmap(data)
}

// UnmapPages takes the pages of all mapped files out of the resident size. Each comes back when it is read.
func UnmapPages() {
	viewsMutex.Lock()
	defer viewsMutex.Unlock()
	for _, data := range views {
		_ = unix.Madvise(data, unix.MADV_DONTNEED) // it is only advice
	}
}
