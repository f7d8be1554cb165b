// Package outfile writes files that are private, and whole or absent.
package outfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// draft is a file that is not yet at its path.
type draft struct {
	file *os.File
	// publish gives the file its path. Unless replace is set, it fails if the path is taken.
	publish func(path string, replace bool) error
	// discard removes whatever publish did not use.
	discard func()
}

// Write calls fill with an empty file of mode 0600, and puts it at path if fill succeeds and ctx is
// still live. The error wraps fs.ErrExist if the path is taken and replace is not set.
func Write(ctx context.Context, path string, replace bool, fill func(*os.File) error) error {
	if err := checkPath(path, replace); err != nil {
		return err
	}
	d, err := newDraft(path)
	if err != nil {
		return describe(path, err)
	}
	defer d.discard()
	if err := fill(d.file); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == d.file.Name() {
			return describe(path, failure)
		}
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return describe(path, d.publish(path, replace))
}

func checkPath(path string, replace bool) error {
	// Replacing a device, or a link to one such as /dev/stdout, would break the machine.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil // making the draft tells what is wrong with the folder
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot write %s: it is a symbolic link", path)
	case !replace:
		return describe(path, fs.ErrExist)
	}
	return nil
}

// describe names the file that the user asked for, in place of the draft.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// newNamedDraft makes a hidden file beside path. A kill leaves it behind, but never under the real name.
func newNamedDraft(path string) (*draft, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".corewalk-*.partial")
	if err != nil {
		return nil, err
	}
	publish := func(path string, replace bool) error {
		if err := file.Close(); err != nil {
			return err
		}
		if !replace {
			// A link, unlike a rename, fails if the path is taken. Not every file system has links.
			if os.Link(file.Name(), path) == nil {
				return nil
			}
			if _, err := os.Lstat(path); err == nil {
				return fs.ErrExist
			}
		}
		return os.Rename(file.Name(), path)
	}
	discard := func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
	return &draft{file: file, publish: publish, discard: discard}, nil
}
