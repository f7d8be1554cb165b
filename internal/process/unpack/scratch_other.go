//go:build unix && !linux

package unpack

import "os"

// NewScratch returns an empty private file that has no name, and so vanishes however corewalk ends.
func NewScratch() (*os.File, error) { return newUnlinked() }
