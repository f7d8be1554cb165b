//go:build unix

package soft

import (
	"os"
	"syscall"
)

// ownGroup keeps the terminal's Ctrl-C, which means pause, from reaching the program.
func ownGroup() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(attributes)
	return attributes
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it may have ended, or left its group
	_ = leader.Kill()
}
