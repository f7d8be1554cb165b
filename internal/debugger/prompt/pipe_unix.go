//go:build unix

package prompt

import (
	"os"

	"golang.org/x/sys/unix"
)

func ready(pipe *os.File, event int16) bool {
	asked := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: event}}
	_, err := unix.Poll(asked, 0)
	return err == nil && asked[0].Revents&event != 0
}

// offer writes to a pipe unless it is full, and returns what it did not write.
func offer(pipe *os.File, data []byte) []byte {
	if !ready(pipe, unix.POLLOUT) {
		return data
	}
	n, _ := pipe.Write(data)
	return data[n:]
}

// reclaim empties a pipe whose other reader has stopped.
func reclaim(pipe *os.File) []byte {
	if !ready(pipe, unix.POLLIN) {
		return nil
	}
	// A thread of the program that was already waiting can still take the data first.
	fd, data := int(pipe.Fd()), make([]byte, 64<<10)
	if unix.SetNonblock(fd, true) != nil {
		return nil
	}
	defer func() { _ = unix.SetNonblock(fd, false) }() // it has just worked the other way
	n, _ := unix.Read(fd, data)
	return data[:max(n, 0)]
}
