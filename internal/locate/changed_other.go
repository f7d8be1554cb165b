//go:build !linux

package locate

import "time"

// Changed returns when the file was last written.
func (f *File) Changed() time.Time { return f.Info.ModTime() }
