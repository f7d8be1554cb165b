package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// clockTick is USER_HZ, the unit of times in /proc.
const clockTick = 10 * time.Millisecond

// procfs reads what /proc says of one process.
type procfs struct {
	pid int
	// reader is a thread through which memory can be read: the first, unless that has exited.
	reader int
}

// findProcess accepts the id of a process, or of any of its threads.
func findProcess(id int) (procfs, status, error) {
	state, err := procfs{pid: id}.status(id)
	if err == nil && state.pid != id {
		state, err = procfs{pid: state.pid}.status(state.pid)
	}
	switch {
	case isMissing(err) && unix.Kill(id, 0) == nil: // its id is passing to a thread that has called exec
		return procfs{}, state, procfs{pid: id}.vanished()
	case errors.Is(err, fs.ErrNotExist) && errors.Is(unix.Kill(id, 0), unix.EPERM):
		return procfs{}, state, fmt.Errorf("process %d is another user's, and /proc hides it: run corewalk as that user, or with sudo", id)
	case errors.Is(err, fs.ErrNotExist):
		return procfs{}, state, fmt.Errorf("there is no process %d", id)
	case err != nil:
		return procfs{}, state, err
	case state.pid == os.Getpid():
		return procfs{}, state, fmt.Errorf("process %d is corewalk itself", id)
	}
	proc := procfs{pid: state.pid}
	tids, _ := proc.tasks()
	for _, tid := range tids {
		if stat, err := proc.stat(tid); stat.kernelThread {
			return procfs{}, state, fmt.Errorf("process %d is a kernel thread, which has no memory of its own", id)
		} else if err == nil && !stat.exited() {
			proc.reader = tid
			return proc, state, nil
		}
	}
	if leader, _ := proc.stat(proc.pid); !leader.exited() || leader.threads > 1 {
		return procfs{}, state, proc.vanished()
	}
	return procfs{}, state, fmt.Errorf("process %d has exited; it is a zombie until its parent collects it", proc.pid)
}

func (p procfs) path(name string) string { return taskPath(p.pid, p.reader, name) }

func (p procfs) read(name string) ([]byte, error) { return os.ReadFile(p.path(name)) }

func taskPath(pid, tid int, name string) string {
	return "/proc/" + strconv.Itoa(pid) + "/task/" + strconv.Itoa(tid) + "/" + name
}

// readSmall reads a file of under a page, with half the system calls of os.ReadFile.
func (p procfs) readSmall(tid int, name string) (string, error) {
	fd, err := unix.Open(taskPath(p.pid, tid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var buffer [4096]byte
	n, err := unix.Read(fd, buffer[:])
	return string(buffer[:max(n, 0)]), err
}

// tasks lists the threads in the order of their creation.
func (p procfs) tasks() ([]int, error) {
	folder, err := os.Open("/proc/" + strconv.Itoa(p.pid) + "/task")
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	tids := make([]int, len(names))
	for i, name := range names {
		tids[i], _ = strconv.Atoi(name)
	}
	return tids, err
}

// status is the part of a thread's status file that matters here.
type status struct {
	pid, ownID, tracer int
	// uids and gids are the real, effective and saved ids.
	uids, gids   [3]int
	capabilities uint64
	seccomp      bool
	// sleeps counts the voluntary context switches.
	sleeps int64
	// resident is in bytes. A thread that has exited has none.
	resident int64
}

func (p procfs) status(tid int) (status, error) {
	text, err := os.ReadFile(taskPath(p.pid, tid, "status"))
	s := status{ownID: tid}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
		case "Tgid":
			s.pid, _ = strconv.Atoi(value)
		case "NSpid": // from the outermost namespace to the innermost
			s.ownID, _ = strconv.Atoi(value[strings.LastIndexByte(value, '\t')+1:])
		case "TracerPid":
			s.tracer, _ = strconv.Atoi(value)
		case "Uid":
			_, _ = fmt.Sscan(value, &s.uids[0], &s.uids[1], &s.uids[2])
		case "Gid":
			_, _ = fmt.Sscan(value, &s.gids[0], &s.gids[1], &s.gids[2])
		case "CapEff":
			s.capabilities, _ = strconv.ParseUint(value, 16, 64)
		case "VmRSS":
			var kilobytes int64
			_, _ = fmt.Sscan(value, &kilobytes)
			s.resident = kilobytes << 10
		case "voluntary_ctxt_switches":
			s.sleeps, _ = strconv.ParseInt(value, 10, 64)
		case "Seccomp":
			s.seccomp = value != "0"
		}
	}
	return s, err
}

// stat is the part of a thread's stat file that matters here.
type stat struct {
	name         string
	state        byte
	kernelThread bool
	// kernelWorker marks a thread that the kernel runs for the process, as for io_uring.
	kernelWorker bool
	// dying says that the thread has exited, has begun to, or has SIGKILL pending.
	dying bool
	// forked says of the first thread that its process has started no program since it was forked.
	forked bool
	// threads counts those of the whole process, with a first one that is a zombie.
	threads                int
	used, inKernel, starts time.Duration
}

func (s stat) exited() bool { return s.state == 'Z' || s.state == 'X' }

func (p procfs) stat(tid int) (stat, error) {
	text, err := p.readSmall(tid, "stat")
	if err != nil {
		return stat{}, err
	}
	// The name is in parentheses, and may itself hold any character.
	open, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	const firstField, flags, userTime, systemTime, threads, startTime, pending = 3, 9, 14, 15, 20, 22, 31 // as proc_pid_stat(5) counts
	if open < 0 || end < open || len(fields) <= pending-firstField {
		return stat{}, fs.ErrNotExist
	}
	number := func(field int) int64 {
		value, _ := strconv.ParseInt(fields[field-firstField], 10, 64)
		return value
	}
	const kernelThread, exiting = 0x200000, 0x4 // PF_KTHREAD, PF_EXITING
	const ioWorker = 0x10                       // PF_IO_WORKER; old kernels have PF_VCPU there, hence the check of the name
	name := text[open+1 : end]
	return stat{
		name: name, state: fields[0][0], kernelThread: number(flags)&kernelThread != 0,
		kernelWorker: number(flags)&ioWorker != 0 && strings.HasPrefix(name, "iou-"),
		dying:        number(flags)&exiting != 0 || number(pending)&(1<<(unix.SIGKILL-1)) != 0, threads: int(number(threads)),
		used: time.Duration(number(userTime)+number(systemTime)) * clockTick, starts: time.Duration(number(startTime)) * clockTick,
		inKernel: time.Duration(number(systemTime)) * clockTick, forked: number(flags)&process.ForkedWithoutExec != 0,
	}, nil
}

// cpuTime prefers the scheduler's count of nanoseconds, which not every kernel keeps.
func (p procfs) cpuTime(tid int) (time.Duration, bool) {
	text, _ := p.readSmall(tid, "schedstat")
	first, _, _ := strings.Cut(text, " ")
	if used, _ := strconv.ParseInt(first, 10, 64); used > 0 {
		return time.Duration(used), true
	}
	stat, err := p.stat(tid)
	return stat.used, err == nil
}

func (p procfs) started() time.Time {
	var sinceBoot unix.Timespec
	stat, err := p.stat(p.pid)
	if err != nil || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return time.Time{}
	}
	return time.Now().Add(stat.starts - time.Duration(sinceBoot.Nano()))
}

// parseMaps reads the text of a maps file.
func parseMaps(text string) []process.Mapping {
	mappings := make([]process.Mapping, 0, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		// The file is read in parts while the process changes it, so a range can come twice.
		if m, ok := parseMapping(line); ok && (len(mappings) == 0 || m.Start >= mappings[len(mappings)-1].End) {
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// parseMapping reads a line such as "7f00-7f10 r-xp 00028000 fe:00 4711    /usr/lib/libc.so.6".
func parseMapping(line string) (m process.Mapping, ok bool) {
	rest, ok := strings.TrimSuffix(line, "\n"), true
	field := func(end string) (text string) {
		text, rest, _ = strings.Cut(rest, end)
		return text
	}
	number := func(end string, base int) uint64 {
		value, err := strconv.ParseUint(field(end), base, 64)
		ok = ok && err == nil
		return value
	}
	m.Range = mem.Range{Start: mem.Addr(number("-", 16)), End: mem.Addr(number(" ", 16))}
	access := field(" ")
	m.Read, m.Write, m.Execute = strings.Contains(access, "r"), strings.Contains(access, "w"), strings.Contains(access, "x")
	offset := number(" ", 16)
	m.Device, m.Inode = unix.Mkdev(uint32(number(":", 16)), uint32(number(" ", 16))), number(" ", 10)
	if name := strings.TrimLeft(rest, " "); strings.HasPrefix(name, "/") {
		m.Path, m.Deleted = strings.CutSuffix(strings.ReplaceAll(name, `\012`, "\n"), process.DeletedMark)
		m.FileOffset = int64(offset)
	}
	return m, ok
}
