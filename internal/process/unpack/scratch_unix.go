//go:build unix

package unpack

import (
	"errors"
	"os"
)

// NewScratch returns an empty private file that has no name, and so vanishes however corewalk ends.
// It loses its name before anything is written.
func NewScratch() (*os.File, error) {
	file, err := os.CreateTemp(ScratchFolder(), "corewalk-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
