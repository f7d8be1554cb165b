package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// explain turns a failure to read the process into what the user can do about it.
func (p procfs) explain(err error) error {
	theirs, gone := p.status(p.reader)
	switch {
	case gone != nil || isMissing(err):
		return p.vanished()
	case errors.Is(err, syscall.ENOSYS):
		return fmt.Errorf("can't read process %d: this kernel lacks process_vm_readv (CONFIG_CROSS_MEMORY_ATTACH); take a core with gcore", p.pid)
	case !errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("process %d: %w", p.pid, err)
	}
	ours, _ := procfs{pid: os.Getpid()}.status(os.Getpid())
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	refusal := refusal{ours: ours, theirs: theirs, yamaScope: strings.TrimSpace(string(scope)), owner: strconv.Itoa(theirs.uids[1])}
	if account, err := user.LookupId(refusal.owner); err == nil {
		refusal.owner = account.Username
	}
	if theirs.tracer != 0 {
		tracer, _ := procfs{pid: theirs.tracer}.stat(theirs.tracer)
		refusal.tracerName = tracer.name
	}
	return fmt.Errorf("may not read process %d: %s", p.pid, refusal.remedy())
}

// refusal holds what the kernel weighs when it decides on access to a process.
type refusal struct {
	ours, theirs      status
	yamaScope         string
	owner, tracerName string
}

func (r refusal) remedy() string {
	const container = "in a container, add it with docker run --cap-add=SYS_PTRACE, or kubectl debug --profile=general"
	capable := r.ours.capabilities&(1<<unix.CAP_SYS_PTRACE) != 0
	uid, gid := r.ours.uids[0], r.ours.gids[0]
	switch {
	case r.theirs.tracer != 0:
		return fmt.Sprintf("%q (pid %d) is tracing it, and only one program can at a time: detach that first", r.tracerName, r.theirs.tracer)
	case r.yamaScope == "3":
		return "kernel.yama.ptrace_scope is 3, which forbids it until a reboot: only a core from the kernel can be read"
	case capable:
		return "it is outside corewalk's user namespace, or a seccomp, SELinux or AppArmor policy forbids ptrace: run corewalk as root on the host"
	case uid == 0:
		return "corewalk is root but lacks the capability CAP_SYS_PTRACE; " + container
	case r.theirs.uids != [3]int{uid, uid, uid}:
		return fmt.Sprintf("it belongs to user %s: run corewalk as that user, or with sudo", r.owner)
	case r.theirs.gids != [3]int{gid, gid, gid}:
		return fmt.Sprintf("it runs with group %d: run corewalk with that group, or with sudo", r.theirs.gids[1])
	case r.yamaScope == "1" || r.yamaScope == "2":
		return fmt.Sprintf("kernel.yama.ptrace_scope is %s: run corewalk with sudo, or run sudo sysctl kernel.yama.ptrace_scope=0; %s",
			r.yamaScope, strings.Replace(container, "add it", "add CAP_SYS_PTRACE", 1))
	case r.ours.seccomp:
		return "that takes the capability CAP_SYS_PTRACE here; " + container
	default:
		return "it has capabilities of its own, or has made itself undumpable: run corewalk with sudo"
	}
}
