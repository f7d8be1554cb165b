package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settle waits for the threads to block: the one that printed READY is still on its way there.
func (p *Process) settle() { p.settleWithin(time.Second) }

// settleWithin gives threads that never block so much processor time, however long a busy machine takes to give it.
func (p *Process) settleWithin(allowance time.Duration) {
	const (
		wanted     = 3   // looks in a row that find no thread running
		mostOnDisk = 300 // looks that find a thread waiting for a disk
	)
	start, deadline := p.processorTime(), time.Now().Add(waitLimit)
	for calm, onDisk := 0, 0; calm < wanted && onDisk < mostOnDisk && p.processorTime()-start < allowance && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		switch states := p.ofEachThread("stat", func(stat string) string { return statFields(stat)[0] }); {
		case slices.Contains(states, "R"):
			calm = 0
		case slices.Contains(states, "D"):
			calm, onDisk = 0, onDisk+1
		default:
			calm++
		}
	}
}

// statFields returns the fields of a stat file of /proc from the state on.
func statFields(stat string) []string { return strings.Fields(stat[strings.LastIndex(stat, ")")+1:]) }

// processorTime returns what the process has used, or zero if it has ended.
func (p *Process) processorTime() (sum time.Duration) {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid))
	if fields := statFields(string(stat)); len(fields) > systemTime {
		for _, field := range fields[userTime : systemTime+1] {
			ticks, _ := strconv.Atoi(field)
			sum += time.Duration(ticks) * tick
		}
	}
	return sum
}

// ofEachThread returns a part of one of the files that /proc has for each thread.
func (p *Process) ofEachThread(file string, part func(text string) string) (parts []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", p.Pid, file)) // the pattern is well formed
	for _, path := range paths {
		if text, _ := os.ReadFile(path); len(text) > 0 { // a thread may have ended
			parts = append(parts, part(string(text)))
		}
	}
	return parts
}

// readsInput reports whether a thread is blocked in a read of standard input.
func (p *Process) readsInput() bool {
	calls := p.ofEachThread("syscall", strings.TrimSpace)
	return slices.ContainsFunc(calls, func(call string) bool { return strings.HasPrefix(call, fmt.Sprint(readCall, " 0x0 ")) })
}
