// Package spill holds the large arrays of an analysis: in memory while they fit, and else in private temporary files.
package spill

import "unsafe"

// Plain is the types that hold no pointer.
type Plain interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int64
}

// Make returns an array of zeros. A page of it costs nothing until it is written. Like make, it
// panics if there is no room, in the way that guard.Run turns into a plain error.
func Make[T Plain](s *Space, length int) []T {
	data := s.allocate(length * int(unsafe.Sizeof(T(0))))
	if data == nil {
		return make([]T, length)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), length)
}

// Free gives back, at once, an array that Make returned, whatever its length is now. No part of it may be used afterwards.
func Free[T Plain](s *Space, array []T) {
	if cap(array) > 0 {
		s.free((*byte)(unsafe.Pointer(unsafe.SliceData(array))))
	}
}
