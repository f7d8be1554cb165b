//go:build !linux

package locate

import "time"

// Changed returns when the file was last written.
func (f *File) Changed() time.Time { return f.Info.ModTime() }

// Inode returns zero: only Linux's logs give inodes, so no file here is one of theirs.
func (f *File) Inode() uint64 { return 0 }
