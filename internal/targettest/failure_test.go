//go:build linux

package targettest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/testbed"
)

// largeHeap returns the core of a heap of about 100 MB.
func largeHeap(t *testing.T) string {
	t.Helper()
	orders := testbed.Scenario{Dir: "java/orders", Args: []string{"2000000"}, Flags: []string{"-XX:+UseSerialGC", "-Xms400m", "-Xmx400m"}, NoThreadDump: true}
	return testbed.JDK(t, "17").Idle(t, orders).Path
}

func TestOutOfMemoryIsOneLine(t *testing.T) {
	if testbed.UnderRaceDetector() {
		t.Skip("the race detector can't start under a limit on memory")
	}
	limited := func(megabytes int, args ...string) testbed.Result {
		return underLimit(t, fmt.Sprintf("-d %d", megabytes<<10), args...)
	}
	// Go's runtime needs some memory before any code of ours runs.
	const step = 8
	least := 256
	for limited(least-step, "--version").ExitCode == 0 {
		least -= step
	}
	core, refusals := largeHeap(t), 0
	for limit := least; ; limit += step {
		result := limited(limit, "heap", "leaks", core)
		if result.ExitCode == 0 {
			break
		}
		requireRefusal(t, result, "corewalk: out of memory")
		refusals++
	}
	if refusals == 0 {
		t.Error("memory never ran out")
	}
}

// underLimit runs corewalk after the shell's ulimit with these arguments.
func underLimit(t *testing.T, limit string, args ...string) testbed.Result {
	t.Helper()
	result := testbed.RunWith(t, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + limit + `; exec "$@"`, "sh"}, cmd.Args...)
	}, args...)
	if testing.CoverMode() != "" { // a limit on files also stops Go's own record of coverage, and it says so
		result.Stderr = regexp.MustCompile(`(?m)^error: coverage .*\n+`).ReplaceAllString(result.Stderr, "")
	}
	return result
}

func TestFileThatCannotBeMappedIsNotCalledMissing(t *testing.T) {
	if testbed.UnderRaceDetector() {
		t.Skip("the race detector can't start under a limit on memory")
	}
	const fourGiB = "-v 4194304"
	crash, folder := testbed.Native(t).Crash(t, awkward("overflow")), t.TempDir()
	program := filepath.Join(folder, "awkward")
	must(t, os.WriteFile(program, read(t, filepath.Join(crash.Dir, "awkward")), 0o600))
	if result := underLimit(t, fourGiB, crash.Path, "--symbols", folder); result.ExitCode != 0 {
		t.Fatalf("with room for the file: %+v", result)
	}
	must(t, os.Truncate(program, 8<<30))
	requireRefusal(t, underLimit(t, fourGiB, crash.Path, "--symbols", folder), "corewalk: out of memory")
}

func TestErrorAfterAPauseSaysHowLongItWas(t *testing.T) {
	pid, folder := strconv.Itoa(testbed.JDK(t, "17").Start(t, testbed.Scenario{Dir: "java/hello"}).Pid), t.TempDir()
	const paused, fullDisk = ". The process was paused for ", "-f 8"
	requireRefusal(t, testbed.Run(t, "heap", "path", pid, "NoSuchClass"), paused)
	requireRefusal(t, underLimit(t, fullDisk, "capture", pid, "-o", filepath.Join(folder, "core")), paused)
	dump := underLimit(t, fullDisk, "heap", "dump", pid, "-o", filepath.Join(folder, "dump.gz"))
	requireRefusal(t, dump, "set TMPDIR to a folder with more room"+paused)
}

func TestCoreThatIsCutWhileItsHeapIsRead(t *testing.T) {
	original, folder := largeHeap(t), t.TempDir()
	core := filepath.Join(folder, "core")
	for _, command := range [][]string{{"heap", "classes"}, {"heap", "leaks"}, {"heap", "dump", "--force", "-o", filepath.Join(folder, "dump")}} {
		eventually(t, "corewalk is caught in the heap", func() bool {
			must(t, exec.Command("cp", "--sparse=always", original, core).Run())
			corewalk := startCorewalk(t, nil, append(command, core)...)
			const inTheHeap = 50 << 10 // kB, of which corewalk itself and the JVM's own structures are under 40 MB
			for mappedKB(corewalk.Process.Pid) < inTheHeap && !corewalk.hasExited() {
				continue
			}
			_ = corewalk.Process.Signal(syscall.SIGSTOP) // it may have ended
			must(t, os.Truncate(core, 1<<20))
			_ = corewalk.Process.Signal(syscall.SIGCONT)
			result := corewalk.result(t)
			if result.ExitCode != 0 {
				requireRefusal(t, result, "a file was cut short")
			}
			return result.ExitCode != 0
		})
	}
}

// mappedKB returns how much of its mapped files a process has touched.
func mappedKB(pid int) (total int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		if strings.HasPrefix(line, "RssFile:") || strings.HasPrefix(line, "RssShmem:") {
			var size int
			_, _ = fmt.Sscan(line[strings.IndexByte(line, ':')+1:], &size)
			total += size
		}
	}
	return total
}
