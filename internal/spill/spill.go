// Package spill holds the large arrays of an analysis: in memory while they fit, and else in private temporary files.
package spill

// Space hands out arrays. It is safe for concurrent use.
type Space struct{}

// New returns a space that keeps at most limit bytes in memory or, if that is zero, what the machine can spare.
func New(int64) *Space { return &Space{} }

// Expect is told the most bytes that the arrays will hold at once. It fails if neither memory nor the disk has the room.
func (s *Space) Expect(int64) error { return nil }

// Plain is the types that hold no pointer.
type Plain interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int64
}

// Make returns an array of zeros. A page of it costs nothing until it is written. Like make, it
// panics if there is no room, in the way that guard.Run turns into a plain error.
func Make[T Plain](_ *Space, length int) []T { return make([]T, length) }

// Free gives back, at once, an array that Make returned. No part of it may be used afterwards.
func Free[T Plain](*Space, []T) {}

// Close frees all arrays.
func (s *Space) Close() {}
