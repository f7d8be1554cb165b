//go:build unix

package unpack

import (
	"errors"
	"os"
)

// NewScratch returns an empty private file that has no name, and so vanishes however corewalk ends.
// It loses its name before anything is written.
func NewScratch() (*os.File, error) { return NewScratchIn(ScratchFolder()) }

// NewScratchIn is NewScratch in another folder.
func NewScratchIn(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, "corewalk-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
