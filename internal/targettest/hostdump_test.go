//go:build linux

package targettest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// dumpFromHost starts a command as pid 1 of a new namespace, and has gdb dump it from outside.
func dumpFromHost(t *testing.T, rt *testbed.Runtime, s testbed.Scenario, command ...string) (pid, core string) {
	t.Helper()
	s.Command, s.Gcore = append([]string{unshare(t), "-Urpf", "--kill-child"}, command...), true
	running := rt.Start(t, s)
	pid = strings.TrimSpace(string(read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", running.Pid))))
	core = filepath.Join(t.TempDir(), "core")
	rt.Run(t, running.Dir, testbed.Tool(t, "gdb", "gdb"), "-batch", "-nx", "-readnever", "-iex", "set auto-load off", "-iex", "set sysroot /",
		"-p", pid, "-ex", "generate-core-file "+core)
	return pid, core
}

// requireOwnIDs checks that a core's threads have the ids and names that the live process shows, and so its logs.
func requireOwnIDs(t *testing.T, pid, core string) {
	t.Helper()
	live, dumped := ask(t, "stacks", pid), ask(t, "stacks", core)
	for _, th := range dumped.Threads {
		same := func(other thread) bool { return other.TID == th.TID && (th.Name == "" || other.Name == th.Name) }
		// A compiler's thread can end in the meantime.
		if !slices.ContainsFunc(live.Threads, same) && !strings.Contains(th.Name, "Compiler") {
			t.Errorf("the process has no thread %d called %q", th.TID, th.Name)
		}
	}
	if chosen := ask(t, "stacks", core, "--thread", pid).Threads; len(dumped.Gaps) > 0 || len(chosen) != 1 || chosen[0].TID != 1 {
		t.Errorf("the host's id of the first thread chooses %+v, with gaps %v", chosen, dumped.Gaps)
	}
}

func requireDeadlock(t *testing.T, core string) {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "pack")
	succeed(t, "pack", core, "-o", pack)
	for _, target := range []string{core, pack} {
		if got := ask(t, "triage", target); got.Verdict.Kind != "deadlock" || len(got.Gaps) > 0 {
			t.Errorf("%s: verdict %+v, gaps %v", target, got.Verdict, got.Gaps)
		}
	}
}

func dumpBank(t *testing.T, jdk *testbed.Runtime) (pid, core string) {
	t.Helper()
	return dumpFromHost(t, jdk, testbed.Scenario{Dir: "java/transfer"},
		jdk.Bin("java"), "-Xmx32m", "-XX:-UsePerfData", "-XX:CompressedClassSpaceSize=8m", "-XX:ReservedCodeCacheSize=16m", "Bank")
}

func TestContainerIsDumpedFromTheHost(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		pid, core := dumpBank(t, jdk)
		requireDeadlock(t, core)
		requireOwnIDs(t, pid, core)
	})
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		pid, core := dumpFromHost(t, mono, testbed.Scenario{Dir: "csharp/ledger"}, mono.Bin("mono"), "ledger.exe", "hang")
		requireDeadlock(t, core)
		requireOwnIDs(t, pid, core)
	})
	crowd := testbed.Scenario{Dir: "c/crowd"}
	t.Run("glibc", func(t *testing.T) {
		pid, core := dumpFromHost(t, testbed.Native(t), crowd, "./crowd")
		requireOwnIDs(t, pid, core)
	})
	t.Run("musl", func(t *testing.T) {
		crowd.Script = testbed.Tool(t, "musl-tools", "musl-gcc") + " -g -o crowd crowd.c"
		pid, core := dumpFromHost(t, testbed.Native(t), crowd, "./crowd")
		requireOwnIDs(t, pid, core)
	})
}

func TestThreadsThatCannotBeMatchedAreAGap(t *testing.T) {
	_, core := dumpBank(t, testbed.JDK(t, "17"))
	// With the distance in their lists of robust mutexes changed, the control blocks are those of an unknown C library.
	data, distance := read(t, core), binary.LittleEndian.AppendUint64([]byte{0x7f, 0, 0}, 1<<64-32)
	must(t, os.WriteFile(core, bytes.ReplaceAll(data, distance, slices.Concat(distance[:3], make([]byte, 8))), 0o600))
	if got := testbed.Run(t, "locks", core); got.ExitCode != 3 || !strings.Contains(got.Stdout, "may hide a deadlock") {
		t.Errorf("exit code %d:\n%s", got.ExitCode, got.Stdout)
	}
}
