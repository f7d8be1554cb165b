package soft

import "syscall"

// dieWithParent ends the program even if corewalk is killed.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
