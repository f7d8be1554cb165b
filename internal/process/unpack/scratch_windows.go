package unpack

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// NewScratch returns an empty file that the system deletes however corewalk ends.
func NewScratch() (*os.File, error) {
	path := filepath.Join(ScratchFolder(), "corewalk-"+rand.Text())
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
	if err != nil {
		return nil, err
	}
	var returned uint32
	// A file system that has no sparse files stores the zeros.
	_ = windows.DeviceIoControl(windows.Handle(file.Fd()), windows.FSCTL_SET_SPARSE, nil, 0, nil, 0, &returned, nil)
	return file, nil
}
