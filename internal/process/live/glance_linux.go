package live

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// blockedCall is what a thread's syscall file says of it while it sleeps.
type blockedCall struct {
	// number is negative outside a system call, as in a page fault. There are then no arguments.
	number    int64
	arguments []mem.Addr
	sp, pc    mem.Addr
}

// blockedCall returns nil for a thread that does not sleep.
func (p procfs) blockedCall(tid int) (*blockedCall, error) {
	text, err := p.readSmall(tid, "syscall")
	if err != nil {
		return nil, err
	}
	return parseBlockedCall(text)
}

func parseBlockedCall(text string) (*blockedCall, error) {
	fields := strings.Fields(text)
	if len(fields) == 1 && fields[0] == "running" {
		return nil, nil
	}
	if len(fields) < 3 {
		return nil, fmt.Errorf("%q describes no system call", text)
	}
	number, err := strconv.ParseInt(fields[0], 10, 64)
	words := make([]mem.Addr, len(fields)-1)
	for i, field := range fields[1:] {
		word, malformed := strconv.ParseUint(field, 0, 64)
		words[i], err = mem.Addr(word), errors.Join(err, malformed)
	}
	sp := len(words) - 2
	return &blockedCall{number: number, arguments: words[:sp], sp: words[sp], pc: words[sp+1]}, err
}

func (call *blockedCall) sleep() process.Sleep {
	const futexTimeout = 3
	switch {
	case call.number == unix.SYS_NANOSLEEP, call.number == unix.SYS_CLOCK_NANOSLEEP:
		return process.SleepForTime
	case call.number == unix.SYS_RESTART_SYSCALL,
		call.number == unix.SYS_FUTEX && len(call.arguments) > futexTimeout && call.arguments[futexTimeout] != 0:
		return process.SleepTimed
	default:
		return process.SleepOther
	}
}

// Glance implements process.Live.
func (t *target) Glance(hostTID int, withUse bool) (glance process.Glance, err error) {
	// The call comes first: once a thread is seen to sleep, that sleep has been counted.
	call, err := t.proc.blockedCall(hostTID)
	if err == nil {
		var state status
		state, err = t.proc.status(hostTID)
		glance.Sleeps = state.sleeps
	}
	switch {
	case isMissing(err), err == nil && call != nil && call.sp == 0: // a zombie has no registers
		if stat, gone := t.proc.stat(hostTID); gone != nil || stat.exited() || stat.dying {
			return glance, fs.ErrNotExist
		}
		return glance, errors.New("the kernel does not tell what the thread waits in")
	case err != nil:
		return glance, err
	case call != nil:
		glance.Sleep, glance.SP = call.sleep(), call.sp
	}
	if withUse {
		stat, _ := t.proc.stat(hostTID)
		glance.Used, _ = t.proc.cpuTime(hostTID)
		glance.InKernel, glance.Transfers = stat.inKernel, t.proc.transfers(hostTID)
	}
	return glance, nil
}

func (p procfs) transfers(tid int) (calls int64) {
	text, _ := p.readSmall(tid, "io")
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key == "syscr" || key == "syscw" {
			count, _ := strconv.ParseInt(value, 10, 64)
			calls += count
		}
	}
	return calls
}
