//go:build linux

package targettest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
		return testbed.RunWith(t, func(cmd *exec.Cmd) {
			cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -d %d; exec "$@"`, megabytes<<10), "sh"}, cmd.Args...)
		}, args...)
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
