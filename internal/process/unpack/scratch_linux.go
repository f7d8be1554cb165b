package unpack

import (
	"os"

	"golang.org/x/sys/unix"
)

// NewScratch returns an empty private file that has no name, and so vanishes however corewalk ends.
func NewScratch() (*os.File, error) {
	if file, err := os.OpenFile(ScratchFolder(), os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	return newUnlinked()
}
