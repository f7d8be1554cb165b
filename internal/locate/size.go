package locate

import (
	"os"
	"time"
)

// SizeAt returns the size of the regular file that has a target's path on this machine. It returns nil if there
// is none, or if it has changed after a time that is not zero. Nothing proves that it is the target's file.
func SizeAt(targetPath string, unchangedSince time.Time) *int64 {
	if !isLocalPath(targetPath) {
		return nil
	}
	info, err := os.Stat(targetPath)
	if err != nil || !info.Mode().IsRegular() || !unchangedSince.IsZero() && info.ModTime().After(unchangedSince) {
		return nil
	}
	return new(info.Size())
}
