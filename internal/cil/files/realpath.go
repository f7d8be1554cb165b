package files

import "path/filepath"

// RealPath returns the absolute path to which a path leads, as far as that can be found out.
func RealPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
