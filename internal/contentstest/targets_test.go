// Package contentstest tests heap find and heap waste on programs whose texts and waste are known.
package contentstest

import (
	"fmt"
	"testing"

	"corewalk/internal/testbed"
)

// planted is a heap of the program of that name.
type planted struct {
	path    string
	runtime *testbed.Runtime
	// traced marks ZGC's heap. Its garbage is not found, and its objects have other sizes.
	traced bool
}

func (p planted) isMono() bool { return p.runtime.Name == "mono-"+p.runtime.Version }

// field spells one of a nested class.
func (p planted) field(class, name string) string {
	if p.isMono() {
		return "Planted+" + class + "." + name
	}
	return "Planted$" + class + "." + name
}

// javaScenario is interpreted, so that no allocation is optimized away, and compacted, so that only the planted garbage is left.
func javaScenario(collector string) testbed.Scenario {
	return testbed.Scenario{Dir: "java/planted", NoThreadDump: true, Flags: []string{
		"-Xms128m", "-Xmx128m", "-Xmn48m", "-Xint", "-XX:+UnlockExperimentalVMOptions", collector, "-XX:MarkSweepDeadRatio=0", "-XX:SoftRefLRUPolicyMSPerMB=1000000",
	}}
}

var monoScenario = testbed.Scenario{Dir: "csharp/planted", NoThreadDump: true}

// eachHeap runs a test on cores and dumps.
func eachHeap(t *testing.T, test func(*testing.T, planted)) {
	t.Helper()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		t.Parallel()
		scenario := javaScenario("-XX:+UseG1GC")
		if jdk.Major == 8 {
			scenario = javaScenario("-XX:+UseSerialGC")
		} else if jdk.Major >= 25 {
			scenario = scenario.WithFlags("-XX:-UseCompactObjectHeaders")
			t.Run("zgc", func(t *testing.T) {
				test(t, planted{jdk.Idle(t, javaScenario("-XX:+UseZGC").WithFlags("-Xmx512m", "-XX:+UseCompactObjectHeaders")).Path, jdk, true})
			})
		}
		dump := jdk.Dump(t, scenario, "-all")
		t.Run("core", func(t *testing.T) { test(t, planted{path: dump.Core.Path, runtime: jdk}) })
		t.Run("hprof", func(t *testing.T) { test(t, planted{path: dump.Path, runtime: jdk}) })
	})
	monos := []string{"6.8"}
	if testbed.Thorough() {
		monos = append(monos, "5.14", "6.12")
	}
	for _, version := range monos {
		t.Run("mono-"+version, func(t *testing.T) {
			mono := testbed.Mono(t, version)
			test(t, planted{path: mono.Idle(t, monoScenario).Path, runtime: mono})
		})
	}
}

func TestRunningProcesses(t *testing.T) {
	t.Parallel()
	jdk, mono := testbed.JDK(t, "25"), testbed.Mono(t, "6.8")
	for _, live := range []planted{
		{path: fmt.Sprint(jdk.Start(t, javaScenario("-XX:+UseG1GC")).Pid), runtime: jdk},
		{path: fmt.Sprint(mono.Start(t, monoScenario).Pid), runtime: mono},
	} {
		t.Run(live.runtime.Name, func(t *testing.T) {
			checkMatches(t, live)
			checkWaste(t, live)
		})
	}
}
