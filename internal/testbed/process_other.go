//go:build !linux

package testbed

import (
	"os"
	"syscall"
)

// Scenarios run only on Linux. These let the tests that use them compile, and skip, elsewhere.

const (
	monoCoreSignal = syscall.SIGABRT
	readCall       = -1
)

func dieWithParent() *syscall.SysProcAttr { return nil }

func awaitExit(int) {}

func coresAllowed() bool { return false }

func ownedByUser(string) bool { return true }

func punchHole(*os.File, int64, int64) {}
