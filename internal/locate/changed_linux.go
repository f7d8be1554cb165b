package locate

import (
	"syscall"
	"time"
)

// Changed returns when the file was put in place. A package manager backdates the modification
// time, but can't backdate this.
func (f *File) Changed() time.Time {
	if stat, ok := f.Info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return f.Info.ModTime()
}

// Inode returns the file's number in its file system, or zero.
func (f *File) Inode() uint64 {
	if stat, ok := f.Info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
