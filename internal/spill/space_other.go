//go:build !linux

package spill

import (
	"os"

	"corewalk/internal/process/unpack"
)

// Space hands out arrays from Go's heap: these systems page it to disk by themselves.
type Space struct{}

// New returns a space. The limit has no effect.
func New(int64) *Space { return &Space{} }

// Fits is always true.
func (*Space) Fits(int64) bool { return true }

// Expect never fails.
func (*Space) Expect(int64) error { return nil }

// NewCopy returns a private file with no name.
func (*Space) NewCopy(int64) (*os.File, error) { return unpack.NewScratch() }

// UsesFiles is always false.
func (*Space) UsesFiles() bool { return false }

// Close leaves the arrays to the garbage collector.
func (*Space) Close() {}

func (*Space) allocate(int) []byte { return nil }

func (*Space) free(*byte) {}
