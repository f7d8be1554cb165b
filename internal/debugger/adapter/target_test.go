package adapter_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

var browsed = testbed.Scenario{Dir: "java/browsed"}

func browsedFacts(t *testing.T, jdk *testbed.Runtime, target string) facts {
	t.Helper()
	f := factsOf(t, browsed, jdk.Build(t, browsed), "Browsed.java", "fault wait")
	f.Target = target
	return f
}

func TestJVMCore(t *testing.T) {
	for _, version := range []string{"8", "21"} {
		jdk := testbed.JDK(t, version)
		drive(t, "crash", browsedFacts(t, jdk, jdk.Crash(t, browsed.With("crash")).Path))
	}
}

func TestJVMProcess(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	process, scratch := jdk.Start(t, browsed), t.TempDir()
	f := browsedFacts(t, jdk, strconv.Itoa(process.Pid))
	t.Setenv("TMPDIR", scratch)
	drive(t, "idle", f)
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the capture left %v behind (%v)", left, err)
	}
	process.ThreadDump(t) // only a JVM that runs can answer
}

func TestPack(t *testing.T) {
	jdk := testbed.JDK(t, "21")
	pack := filepath.Join(t.TempDir(), "crash.pack")
	if result := testbed.Run(t, "pack", "--locals", jdk.Crash(t, browsed.With("crash")).Path, "-o", pack); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	drive(t, "pack", browsedFacts(t, jdk, pack))
}

func TestMonoCore(t *testing.T) {
	mono := testbed.Mono(t, "6.8")
	scenario, f := debuggee(t, mono, testbed.MDB)
	f.Target = mono.Idle(t, scenario.With("echo").WithFlags("--debug=mdb-optimizations")).Path
	drive(t, "mono", f)
}
