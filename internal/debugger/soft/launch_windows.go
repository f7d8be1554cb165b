package soft

import (
	"os"
	"syscall"
)

// ownGroup keeps the console's Ctrl-C, which means pause, from reaching the program.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) {
	_ = leader.Kill() // it may have ended
}
