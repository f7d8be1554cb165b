// Package spill holds the large arrays of an analysis: in memory while they fit, and else in private temporary files.
package spill

import (
	"os"
	"unsafe"
)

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

// Free gives back, at once, an array that Make returned. No part of it may be used afterwards.
func Free[T Plain](s *Space, array []T) {
	if cap(array) > 0 {
		s.free(&bytesOf(array[:1])[0])
	}
}

// Release gives back the whole pages within a part of an array. They read as zero afterwards.
func Release[T Plain](s *Space, part []T) {
	data, page := bytesOf(part), os.Getpagesize()
	if skip := int(-addressOf(data) % uintptr(page)); len(data)-skip >= page {
		s.release(data[skip:][:(len(data)-skip)/page*page])
	}
}

func bytesOf[T Plain](array []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(array))), len(array)*int(unsafe.Sizeof(T(0))))
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
