//go:build !linux

package input

import "corewalk/internal/mem"

// Extents returns nil: a core that has come to another system has not kept the holes that the kernel left.
func (f *File) Extents() mem.Ranges { return nil }
