//go:build !linux

package guard

// CatchFatalErrors does nothing: these systems page to disk, and don't refuse memory, until the disk is full.
func CatchFatalErrors() {}
