package hotspot_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

const supportedRange = "corewalk reads JDK 8 to 28"

// disguise returns the flag that makes a JVM describe itself as another release would; see disguise.c.
func disguise(t *testing.T, jdk *testbed.Runtime, options ...string) string {
	t.Helper()
	dir := jdk.Build(t, testbed.Scenario{Dir: "java/disguise"})
	return "-agentpath:" + filepath.Join(dir, "libdisguise.so") + "=" + strings.Join(options, ",")
}

func startDisguised(t *testing.T, collector string, options ...string) (pid string) {
	t.Helper()
	jdk := testbed.JDK(t, "25")
	hello := testbed.Scenario{Dir: "java/hello", Flags: []string{"-XX:+Use" + collector + "GC", disguise(t, jdk, options...)}}
	return strconv.Itoa(jdk.Start(t, hello).Pid)
}

// No builds of JDK 12 to 16 are at hand, so JDK 17 takes on each trait in which their sources differ from it.
func TestTraitsOfJDK12To16(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	t.Run("monitors", func(t *testing.T) {
		checkDeadlocks(t, jdk, disguise(t, jdk, "release=16", "hide=ObjectSynchronizer::_in_use_list"))
	})
	for setup, options := range map[string][]string{
		"g1-concurrent": {"wide-length", "manager-apart"},
		"z": {
			"release=16", "hide=ZGlobalsForVMStructs::_ZAddressOffsetMask", "hide=ZHeap::_forwarding_table",
			"hide=ZGranuleMapForForwarding::_map", "hide=ZForwarding::_virtual", "hide=ZForwarding::_object_alignment_shift",
		},
	} {
		t.Run(setup, func(t *testing.T) {
			setup := heaptest.Named(t, setup)
			setup.Flags = append(setup.Flags, disguise(t, jdk, options...))
			checkCollector(t, jdk, setup)
		})
	}
}

func TestNewestUnderEachCollector(t *testing.T) {
	heaptest.Newest(t, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		start := func(t *testing.T, s testbed.Scenario) string {
			return strconv.Itoa(jdk.Start(t, s.WithFlags("-Xmx160m").WithFlags(setup.Flags...)).Pid)
		}
		t.Run("crash", func(t *testing.T) {
			got := askWhole(t, start(t, crashScenario("nested", "-XX:OnError=echo READY; read line")))
			checkVerdict(t, got, "null_pointer", "SIGSEGV", "null write in poke").find(t, "poke", "Crashes.calledBack", "Crashes.main")
		})
		t.Run("deadlocks", func(t *testing.T) {
			const mostLooks = 1000
			pid := start(t, locksScenario("deadlocks"))
			for looks := 0; awaitsClasses(t, pid) != nil; looks++ {
				if looks == mostLooks {
					t.Fatal(awaitsClasses(t, pid))
				}
			}
			checkCycles(t, pid)
		})
		t.Run("virtual", func(t *testing.T) { checkVirtualThreads(t, start(t, virtualScenario())) })
	})
}

func TestNewerReleaseIsReadAndSaidToBeUntested(t *testing.T) {
	const notice = "newer than any release that corewalk was tested on"
	for release, newer := range map[string]bool{"25": false, "99": true} {
		pid := startDisguised(t, "G1", "release="+release)
		askWhole(t, "stacks", pid).thread(t, "main").find(t, "Hello.main")
		for _, command := range [][]string{{"triage", pid}, {"heap", "classes", pid}, {"what", pid, "0x10"}} {
			text := testbed.Run(t, command...)
			got := testbed.JSON[struct {
				Target struct {
					Runtime struct {
						Version string
						Newer   bool `json:"newer_than_tested"`
					}
				}
			}](t, command...).Target.Runtime
			if text.ExitCode != 0 || strings.Contains(text.Stdout, notice) != newer || got.Version != release || got.Newer != newer {
				t.Errorf("%s on JDK %s: %+v and %+v", command[0], release, got, text)
			}
		}
		if got := testbed.Run(t, "stacks", pid, "--format=jstack"); strings.Contains(got.Stderr, notice) != newer {
			t.Errorf("jstack's format on JDK %s: %+v", release, got)
		}
	}
}

func wantRefusal(t *testing.T, got testbed.Result, exitCode int, reason string) {
	t.Helper()
	if all := got.Stdout + got.Stderr; got.ExitCode != exitCode || !strings.Contains(all, reason) || !strings.Contains(all, supportedRange) {
		t.Errorf("want exit code %d and %q, but got %+v", exitCode, reason, got)
	}
}

func TestUnreadableReleaseIsNamed(t *testing.T) {
	pid := startDisguised(t, "G1", "release=99", "hide=Method::_constMethod")
	const reason = "HotSpot 99 does not export Method::_constMethod"
	wantRefusal(t, testbed.Run(t, "stacks", pid), 3, reason)
	wantRefusal(t, testbed.Run(t, "heap", "classes", pid), 1, reason)
}

func TestNewerReleaseIsNotTakenForAnEarlyOne(t *testing.T) {
	pid := startDisguised(t, "G1", "release=99", "hide=LockStack::_top")
	wantRefusal(t, testbed.Run(t, "locks", pid), 3, "HotSpot 99 does not export LockStack::_top")
}

func TestJDK7IsNamed(t *testing.T) {
	if !testbed.Thorough() {
		t.Skip("for make test-all")
	}
	live := testbed.JDK(t, "7").Start(t, testbed.Scenario{Dir: "java/hello"})
	wantRefusal(t, testbed.Run(t, strconv.Itoa(live.Pid)), 3, "HotSpot 1.7.0_161 is too old")
}

// What a newer release lacks costs only the answers that need it.
func TestAbsenceChoosesNoLayout(t *testing.T) {
	for _, c := range []struct {
		collector, lacks, reason string
		stacksWhole              bool
	}{
		{"G1", "drop=UseCompressedOops", "has no flag UseCompressedOops", false},
		{"G1", "drop=UseCompressedClassPointers", "has no flag UseCompressedClassPointers", false},
		{"G1", "drop=UseCompactObjectHeaders", "has no flag UseCompactObjectHeaders", false},
		{"G1", "drop=UseG1GC", "runs a collector that is not known", false},
		{"G1", "drop=ObjectAlignmentInBytes", "has no flag ObjectAlignmentInBytes", true},
		{"G1", "hide=G1HeapRegionTable::_base", "does not export G1HeapRegionTable::_base", true},
		{"Z", "hide=ZForwarding::_entries", "does not export ZForwarding::_entries", false},
	} {
		t.Run(c.lacks, func(t *testing.T) {
			pid := startDisguised(t, c.collector, "release=99", c.lacks)
			wantRefusal(t, testbed.Run(t, "heap", "classes", pid), 1, "HotSpot 99 "+c.reason)
			got := ask(t, "stacks", pid)
			inMain := func(th thread) bool { return th.count("Hello.main") == 1 }
			if !slices.ContainsFunc(got.Threads, inMain) || (len(got.Gaps) == 0) != c.stacksWhole {
				t.Errorf("the gaps are %+v, and the threads %v", got.Gaps, got.Threads)
			}
		})
	}
}
