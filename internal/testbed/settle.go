package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settle waits for the threads to block: the one that printed READY is still on its way there.
// Once that has been in vain, the threads that still run are where they will stay, and get less time.
func (p *Process) settle() {
	if p.spins {
		p.settleWithin(250 * time.Millisecond)
	} else {
		p.spins = !p.settleWithin(time.Second)
	}
}

// settleWithin gives threads that never block so much processor time, however long a busy machine takes to give it.
// It reports false if they have used it all.
func (p *Process) settleWithin(allowance time.Duration) bool {
	const (
		wanted     = 3   // looks in a row that find no thread running
		mostOnDisk = 300 // looks that find a thread waiting for a disk
		// A thread that has slept so often is polling. On a busy machine it is seldom seen asleep, yet uses no time.
		mostSleeps = 200
	)
	start, deadline, first := p.processorTime(), time.Now().Add(waitLimit), p.threadStates()
	for calm, onDisk := 0, 0; calm < wanted && onDisk < mostOnDisk && time.Now().Before(deadline); {
		if p.processorTime()-start >= allowance {
			return false
		}
		time.Sleep(10 * time.Millisecond)
		var states []string
		for id, thread := range p.threadStates() {
			if thread.sleeps-first[id].sleeps < mostSleeps {
				states = append(states, thread.state)
			}
		}
		switch {
		case slices.Contains(states, "R"):
			calm = 0
		case slices.Contains(states, "D"):
			calm, onDisk = 0, onDisk+1
		default:
			calm++
		}
	}
	return true
}

type threadState struct {
	state  string // the kernel's letter
	sleeps int    // how often it has blocked
}

var statusPattern = regexp.MustCompile(`(?s)\nState:\s+(\w).*\nPid:\s+(\d+).*\nvoluntary_ctxt_switches:\s+(\d+)`)

// threadStates returns the state of each thread by its id.
func (p *Process) threadStates() map[string]threadState {
	states := map[string]threadState{}
	for _, status := range p.ofEachThread("status") {
		if match := statusPattern.FindStringSubmatch(status); match != nil {
			sleeps, _ := strconv.Atoi(match[3])
			states[match[2]] = threadState{match[1], sleeps}
		}
	}
	return states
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

// ofEachThread returns one of the files that /proc has for each thread.
func (p *Process) ofEachThread(file string) (texts []string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", p.Pid, file)) // the pattern is well formed
	for _, path := range paths {
		if text, _ := os.ReadFile(path); len(text) > 0 { // a thread may have ended
			texts = append(texts, string(text))
		}
	}
	return texts
}

// readsInput reports whether a thread is blocked in a read of standard input.
func (p *Process) readsInput() bool {
	calls := p.ofEachThread("syscall")
	return slices.ContainsFunc(calls, func(call string) bool { return strings.HasPrefix(call, fmt.Sprint(readCall, " 0x0 ")) })
}
