//go:build linux

package targettest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
)

const page = 4096

// requireResting fails unless the answer is whole, and shows the 20 threads of the awkward scenario.
func (a answer) requireResting(t *testing.T) {
	t.Helper()
	resting := 0
	for _, th := range a.Threads {
		if slices.ContainsFunc(th.Frames, func(f frame) bool { return strings.HasPrefix(f.Function, "rest") }) && th.Complete {
			resting++
		}
	}
	if resting < 20 || len(a.Gaps) > 0 || a.Verdict.Kind == "unknown" {
		t.Errorf("%d threads of 20 rest, with the verdict %q and gaps %+v", resting, a.Verdict.Kind, a.Gaps)
	}
}

// pagesOf returns a reader of the first byte of each page that a variable of the program points to. It gives -1 for a fault.
func pagesOf(t *testing.T, path, variable string) func(index int) int {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	must(t, err)
	t.Cleanup(func() { _ = p.Close() })
	addr, _ := p.Executable.Lookup(variable)
	start, err := p.Memory.Ptr(addr)
	must(t, err)
	return func(index int) int {
		data, err := p.Memory.Bytes(start.Add(mem.Offset(index)*page), 1)
		if err != nil {
			return -1
		}
		return int(data[0])
	}
}

func TestCaptureKeepsStacksThatHoldTheirGuards(t *testing.T) {
	_, pid := startAwkward(t, testbed.NativeNewGlibc(t), "rest")
	path := filepath.Join(t.TempDir(), "core")
	succeed(t, "capture", pid, "-o", path)
	ask(t, "triage", path).requireResting(t)
	ask(t, "triage", pid).requireResting(t)
}

func TestOverflowIntoAGuardInsideTheStack(t *testing.T) {
	type triage struct{ Verdict struct{ Cause string } }
	if got := testbed.JSON[triage](t, "triage", testbed.NativeNewGlibc(t).Crash(t, awkward("overflow")).Path); got.Verdict.Cause != "stack_overflow" {
		t.Errorf("the cause is %q", got.Verdict.Cause)
	}
}

func TestPagesWithNoDataCostNothingElse(t *testing.T) {
	for _, pages := range []int{9, 2001} { // the second has more segments than the head has room for
		t.Run(strconv.Itoa(pages), func(t *testing.T) {
			running, pid := startAwkward(t, testbed.Native(t), "guards", strconv.Itoa(pages))
			path := filepath.Join(t.TempDir(), "core")
			succeed(t, "capture", pid, "-o", path)
			ask(t, "triage", path).requireResting(t)
			guarded := pagesOf(t, path, "guarded")
			for i := range pages {
				if want := [...]int{1 + i%200, -1}[i%2]; guarded(i) != want {
					t.Fatalf("page %d begins with %d, want %d", i, guarded(i), want)
				}
			}
			if shortened := pagesOf(t, path, "shortened"); shortened(0) != 41 || shortened(1) != -1 {
				t.Errorf("a mapping that is longer than its file holds %d and %d", shortened(0), shortened(1))
			}
			values := testbed.Native(t).Run(t, running.Dir, testbed.Tool(t, "gdb", "gdb"), "-nx", "-batch",
				"-ex", fmt.Sprintf(`printf "<%%d>", guarded[%d]`, (pages-1)*page), "awkward", path)
			if want := fmt.Sprintf("<%d>", 1+(pages-1)%200); !strings.Contains(values, want) {
				t.Errorf("want %s, gdb says:\n%s", want, values)
			}
		})
	}
}

func TestLostPageIsAGapOfTheCapture(t *testing.T) {
	_, pid := startAwkward(t, testbed.Native(t), "withheld")
	path := filepath.Join(t.TempDir(), "core")
	result := testbed.Run(t, "capture", pid, "-o", path, "--format=json")
	if gaps := decode(t, result).Gaps; result.ExitCode != 3 || len(gaps) != 1 || !strings.HasPrefix(gaps[0].What, "4096 bytes at 0x") {
		t.Errorf("exit code %d, gaps %+v", result.ExitCode, gaps)
	}
	if withheld := pagesOf(t, path, "withheld"); withheld(0) != 51 || withheld(1) != -1 || withheld(2) != 53 {
		t.Errorf("the pages begin with %d, %d and %d", withheld(0), withheld(1), withheld(2))
	}
}

func TestKernelWorkerIsNoDamage(t *testing.T) {
	_, pid := startAwkward(t, testbed.Native(t), "uring")
	captured, packed := filepath.Join(t.TempDir(), "core"), filepath.Join(t.TempDir(), "pack")
	succeed(t, "capture", pid, "-o", captured)
	succeed(t, "pack", pid, "-o", packed)
	for _, target := range []string{pid, captured, packed, testbed.Native(t).Idle(t, awkward("uring")).Path} {
		got := ask(t, "triage", target)
		got.requireResting(t)
		if text := testbed.Run(t, "stacks", target).Stdout; !strings.Contains(text, "kernel worker") {
			t.Errorf("%s:\n%s", target, text)
		}
		if !slices.ContainsFunc(got.Threads, func(th thread) bool { return th.Complete && len(th.Frames) == 0 }) {
			t.Errorf("%s: the worker is not listed", target)
		}
	}
}
