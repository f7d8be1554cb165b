//go:build linux

package targettest

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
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

func TestStacksThatGDBLeftAsZerosAreNotSaved(t *testing.T) {
	healthy, _ := startAwkward(t, testbed.Native(t), "rest")
	ask(t, "triage", healthy.Gcore(t).Path).requireResting(t)

	running, _ := startAwkward(t, testbed.NativeNewGlibc(t), "guards", "2")
	dumped, packed := running.Gcore(t).Path, filepath.Join(t.TempDir(), "pack")
	testbed.Run(t, "pack", dumped, "-o", packed)
	for _, target := range []string{dumped, packed} {
		got := ask(t, "triage", target)
		if len(got.Gaps) == 0 { // this gdb copies past a guard page
			got.requireResting(t)
		}
		for _, gap := range got.Gaps {
			if !strings.Contains(gap.Why, "not saved: gdb stops copying") || !strings.Contains(gap.Fix, "corewalk capture") {
				t.Errorf("%s: %+v", target, gap)
			}
		}
		if first := slices.IndexFunc(got.Threads, func(th thread) bool { return th.TID == running.Pid }); !got.Threads[first].Complete {
			t.Errorf("%s: the first thread's stack has no such guard, and is lost", target)
		}
	}
}

func TestCaptureKeepsNamedSharedMemoryAndWriteOnlyPages(t *testing.T) {
	name := "/corewalk-" + rand.Text()
	t.Cleanup(func() { _ = os.Remove("/dev/shm" + name) })
	_, pid := startAwkward(t, testbed.Native(t), "unusual", name)
	var before, after syscall.Stat_t
	must(t, syscall.Stat("/dev/shm"+name, &before))
	path := filepath.Join(t.TempDir(), "core")
	succeed(t, "capture", pid, "-o", path)
	if must(t, syscall.Stat("/dev/shm"+name, &after)); after.Blocks != before.Blocks {
		t.Errorf("the shared memory grew from %d blocks to %d", before.Blocks, after.Blocks)
	}
	must(t, os.Remove("/dev/shm"+name))
	if named := pagesOf(t, path, "named"); named(999) != 0 || named(1000) != '=' {
		t.Errorf("the shared pages begin with %d and %d", named(999), named(1000))
	}
	if got := pagesOf(t, path, "write_only")(0); got != 62 {
		t.Errorf("the write-only page begins with %d", got)
	}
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

func TestKernelWorkerIsNotTakenForTheMonoThreadThatMadeIt(t *testing.T) {
	idle := testbed.Mono(t, "6.8").Idle(t, testbed.Scenario{Dir: "csharp/uring", NoThreadDump: true})
	if strings.Contains(idle.Output, "UNAVAILABLE") {
		testbed.Skip(t, "io_uring", "this kernel lacks it, or forbids it to this user")
	}
	got := ask(t, "stacks", idle.Path)
	owners := slices.DeleteFunc(got.Threads, func(th thread) bool {
		return th.Name != "owner" || !slices.ContainsFunc(th.Frames, func(f frame) bool { return f.Function == "Own" })
	})
	if len(owners) != 16 || len(got.Gaps) > 0 {
		t.Errorf("%d threads of 16 have their names and stacks, with gaps %+v", len(owners), got.Gaps)
	}
}
