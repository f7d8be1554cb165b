package locate

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxLinks is Linux's own limit for one path.
const maxLinks = 40

// resolveInside follows a path as a process would whose root folder is root: neither ".." nor a
// symbolic link leads out of it.
func resolveInside(root, name string) (string, error) {
	resolved, rest := "/", name
	for links := 0; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, element)
		if next == "/" {
			resolved = next
			continue
		}
		if !isPlainName(path.Base(next)) {
			return "", fs.ErrNotExist
		}
		local := filepath.Join(root, filepath.FromSlash(next))
		info, err := os.Lstat(local)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(local)
		if err != nil {
			return "", err
		}
		if links++; links > maxLinks {
			return "", errors.New("too many symbolic links")
		}
		if target = filepath.ToSlash(target); path.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return filepath.Join(root, filepath.FromSlash(resolved)), nil
}

// isPlainName reports whether an element of a target's path names a file in a folder on this machine
// too. On Windows, one with a backslash could lead anywhere.
func isPlainName(element string) bool {
	return filepath.IsLocal(element) && filepath.Base(element) == element
}
