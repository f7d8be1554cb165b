//go:build unix && !linux

package soft

import "syscall"

func dieWithParent(*syscall.SysProcAttr) {}
