package hangtest

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// startHandover takes the name of a holder's call, followed by those of the threads that it blocks.
func startHandover(t *testing.T, program, way, calls string) *testbed.Process {
	t.Helper()
	return testbed.Native(t).Start(t, testbed.Scenario{
		Dir: "c/handover", Command: append([]string{program, way}, strings.Fields(calls)...),
		Env:    []string{"GLIBC_TUNABLES=glibc.malloc.tcache_count=0"},
		Script: stripLibc + `; gcc -O2 -Wl,-z,now,-rpath,'$ORIGIN/stripped' -o stripped-handover handover.c`,
	})
}

func captureOf(t *testing.T, process *testbed.Process) (core string) {
	t.Helper()
	core = filepath.Join(t.TempDir(), "core")
	testbed.Run(t, "capture", strconv.Itoa(process.Pid), "-o", core)
	return core
}

// awaitStop reports false once the process has ended.
func awaitStop(process *testbed.Process) bool {
	for {
		if err := unix.Waitid(unix.P_PID, process.Pid, nil, unix.WSTOPPED, nil); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// A core may catch the holder of a lock at any instruction.
func TestNoInstructionOfAHolderIsAGap(t *testing.T) {
	t.Parallel()
	programs, mostSteps, stride := []string{"stripped-handover"}, 100, 8
	if testbed.Thorough() {
		programs, mostSteps, stride = append(programs, "handover"), 1000, 1
	}
	for _, calls := range []string{
		"malloc localtime gmtime", "memalign malloc", "mallinfo malloc", "tzset gmtime", "gmtime tzset", "rand srandom",
		"fputs fprintf", "fputs fflush fopen", "fflush fopen", "iterate iterate", "join create", "mutex mutex",
	} {
		for _, program := range programs {
			t.Run(program+"/"+calls, func(t *testing.T) {
				process := startHandover(t, program, "stop", calls)
				if !awaitStop(process) {
					t.Fatal("no thread was ever blocked")
				}
				pid, core := strconv.Itoa(process.Pid), captureOf(t, process)
				wantAllClear(t, core)
				wantAllClear(t, testbed.Pack(t, core))
				for step := 1; step < mostSteps; step++ {
					if process.Signal(t, syscall.SIGCONT); !awaitStop(process) {
						return
					}
					if step%stride != 0 {
						continue
					}
					if locks := testbed.JSON[report.Locks](t, "locks", pid); len(locks.Gaps)+len(locks.Deadlocks) > 0 {
						t.Fatalf("at step %d:\n%s", step, testbed.Run(t, "stacks", pid).Stdout)
					}
				}
			})
		}
	}
}

func TestHolderThatLeftItsCallIsAGap(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"stay", "jump"} {
		for calls, locks := range map[string][]string{
			"malloc localtime gmtime": {"the lock of malloc", "a lock of the C library"},
			"gmtime tzset":            {"a lock of the C library"},
			"fputs fprintf":           {"a lock of the C library"},
			"join create":             {"a lock of the C library"},
		} {
			t.Run(way+"/"+calls, func(t *testing.T) {
				wantUnowned(t, captureOf(t, startHandover(t, "stripped-handover", way, calls)), locks...)
			})
		}
	}
}

func TestWriterBehindAReadPhaseThatJustBeganIsNoGap(t *testing.T) {
	t.Parallel()
	wantAllClear(t, captureOf(t, startHandover(t, "stripped-handover", "phase", "read write write")))
	wantUnowned(t, captureOf(t, startHandover(t, "stripped-handover", "stay", "read write write")), "2 threads")
}
