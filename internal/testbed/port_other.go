//go:build !linux

package testbed

import "testing"

// ReservePort skips the test: scenarios run on Linux.
func ReservePort(t testing.TB) int {
	t.Skip("scenarios run on Linux")
	return 0
}
