//go:build !linux

package live

import (
	"errors"

	"corewalk/internal/process"
)

var errNeedsLinux = errors.New("reading a live process needs Linux; cores and packs open on any system")

// Open fails: only Linux processes can be read.
func Open(int, process.Options) (*process.Process, error) { return nil, errNeedsLinux }
