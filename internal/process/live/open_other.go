//go:build !linux

package live

import (
	"context"
	"errors"
	"os"

	"corewalk/internal/model"
	"corewalk/internal/process"
)

var errNeedsLinux = errors.New("reading a live process needs Linux; cores and packs open on any system")

// Open fails: only Linux processes can be read.
func Open(int, process.Options) (*process.Process, error) { return nil, errNeedsLinux }

// OpenToMeasure fails as Open does.
func OpenToMeasure(int, process.Options) (*process.Process, error) { return nil, errNeedsLinux }

// Capture fails: only Linux processes can be read.
func Capture(context.Context, *process.Process, *os.File, model.Progress, func([]process.Thread) error) (Captured, error) {
	return Captured{}, errNeedsLinux
}
