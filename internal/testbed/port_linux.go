package testbed

import (
	"syscall"
	"testing"
)

// ReservePort returns a port of 127.0.0.1 that the system gives to nobody else until the test ends.
// A server that sets SO_REUSEADDR, as most do, can listen on it.
func ReservePort(t testing.TB) int {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { check(t, syscall.Close(socket)) })
	check(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	check(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	check(t, err)
	return address.(*syscall.SockaddrInet4).Port
}
