//go:build linux

// Package memorytest tests `corewalk memory` against what the kernel and the runtimes say themselves.
package memorytest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// Ask returns the answer about a target, once it has checked that the parts add up, and come largest first.
func Ask(t *testing.T, target string) *report.Memory {
	t.Helper()
	answer := testbed.JSON[*report.Memory](t, "memory", target)
	var sum int64
	for i, part := range answer.Memory.Parts {
		if sum += part.Resident; part.Resident < 0 || i > 0 && part.Resident > answer.Memory.Parts[i-1].Resident {
			t.Errorf("%s is out of order: %+v", part.Kind, answer.Memory.Parts)
		}
	}
	if sum != answer.Memory.Resident {
		t.Errorf("the parts add up to %d, and not %d", sum, answer.Memory.Resident)
	}
	return answer
}

// Part returns an empty one if the answer has none of the kind.
func Part(answer *report.Memory, kind model.MemoryKind) report.MemoryPart {
	for _, part := range answer.Memory.Parts {
		if part.Kind == kind {
			return part
		}
	}
	return report.MemoryPart{}
}

// CheckHealthy wants no cause and no gap, and at most so many percent of the memory unexplained.
func CheckHealthy(t *testing.T, answer *report.Memory, percent int64) {
	t.Helper()
	if answer.Memory.Cause != "" {
		t.Errorf("a healthy process has a cause: %s", answer.Memory.Summary)
	}
	if other := Part(answer, model.MemoryOther); other.Resident*100 > answer.Memory.Resident*percent || len(answer.Gaps) > 0 {
		t.Errorf("of %d bytes, these are unexplained: %+v\ngaps: %+v", answer.Memory.Resident, other, answer.Gaps)
	}
}

// CheckTotal wants the total within a hundredth of the kernel's.
func CheckTotal(t *testing.T, answer *report.Memory, want int64) {
	t.Helper()
	if got := answer.Memory.Resident; max(got-want, want-got) > want/100 || answer.Memory.Basis != model.ResidencyMeasured {
		t.Errorf("%d bytes are resident (%s), and smaps has %d", got, answer.Memory.Basis, want)
	}
}

// Smaps returns the sum of a field, such as "Rss", in bytes.
func Smaps(t *testing.T, pid int, field string) (bytes int64) {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", pid))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); words[0] == field+":" {
			kilobytes, _ := strconv.ParseInt(words[1], 10, 64)
			bytes += kilobytes << 10
		}
	}
	return bytes
}

// Freeze stops a process, so that its memory stays as it is while it is measured twice.
func Freeze(t *testing.T, p *testbed.Process) {
	t.Helper()
	p.Signal(t, syscall.SIGSTOP)
	runs := func() bool {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.Pid))
		for _, file := range files {
			if text, err := os.ReadFile(file); err == nil && !strings.Contains(string(text), "State:\tT") {
				return true
			}
		}
		return false
	}
	for deadline := time.Now().Add(time.Minute); runs(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the process did not stop")
		}
	}
}

// Capture returns the path of a capture.
func Capture(t *testing.T, pid int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "captured.core")
	if result := testbed.Run(t, "capture", strconv.Itoa(pid), "-o", path); result.ExitCode != 0 {
		t.Fatalf("capture: %+v", result)
	}
	return path
}

// LiveAndCaptured checks the totals of a frozen process, and returns both answers.
func LiveAndCaptured(t *testing.T, pid int) [2]*report.Memory {
	t.Helper()
	want := Smaps(t, pid, "Rss")
	live := Ask(t, strconv.Itoa(pid))
	CheckTotal(t, live, want)
	want = Smaps(t, pid, "Rss") // reading has brought in pages of files
	captured := Ask(t, Capture(t, pid))
	CheckTotal(t, captured, want)
	return [...]*report.Memory{live, captured}
}
