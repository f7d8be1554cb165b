//go:build unix

package unpack

import (
	"errors"
	"os"
)

// newUnlinked makes a file, and takes its name away while it is still empty.
func newUnlinked() (*os.File, error) {
	file, err := os.CreateTemp(ScratchFolder(), "corewalk-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
