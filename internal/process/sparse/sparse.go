// Package sparse writes files in which pages of zeros take no room.
package sparse

import (
	"bytes"
	"io"
)

const pageSize = 4096

// WriteAt writes the pages of data that are not all zero. The file must read as zeros there, and its
// length must be set afterwards.
func WriteAt(file io.WriterAt, data []byte, offset int64) error {
	var zeros [pageSize]byte
	run := func(zero bool) (length int) {
		for length < len(data) {
			page := data[length:min(length+pageSize, len(data))]
			if bytes.Equal(page, zeros[:len(page)]) != zero {
				break
			}
			length += len(page)
		}
		return length
	}
	for len(data) > 0 {
		hole := run(true)
		data, offset = data[hole:], offset+int64(hole)
		length := run(false)
		if _, err := file.WriteAt(data[:length], offset); err != nil {
			return err
		}
		data, offset = data[length:], offset+int64(length)
	}
	return nil
}
