package core

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"corewalk/internal/mem/filemap"
)

// mapTarget maps the file at path, or says what else is there.
func mapTarget(path string) (*filemap.File, error) {
	file, err := filemap.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is %s", path, describeMode(info.Mode()))
		}
		return nil, fmt.Errorf("%s: %w", path, cause.Err)
	}
	return file, err
}

func describeMode(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder, not a core: name the core file in it"
	case mode&fs.ModeNamedPipe != 0:
		return "a pipe, not a core file: to read a core from a pipe, give - as the target and redirect stdin"
	case mode&fs.ModeSocket != 0:
		return "a socket, not a core"
	default:
		return "a device, not a core"
	}
}
