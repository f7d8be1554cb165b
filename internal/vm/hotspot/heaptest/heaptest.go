// Package heaptest runs the heap scenario under each collector and object format that a JDK has.
package heaptest

import (
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// Setup is a way to run the JVM.
type Setup struct {
	Name string
	// Collector is as a report names it.
	Collector string
	Flags     []string
	// Traced says that only reachable objects are counted.
	Traced bool
}

// Scenario returns the program in testdata/java/heap with the setup's flags.
func (s Setup) Scenario() testbed.Scenario {
	// A compilation that is still pending would keep the doomed class loader through the program's collection.
	flags := []string{"-Xmx160m", "-XX:TieredStopAtLevel=1", "-Xbatch"}
	return testbed.Scenario{Dir: "java/heap", NoThreadDump: true, Flags: append(flags, s.Flags...)}
}

const (
	// Debugged is the flag with which RootsScenario also acts as a debugger.
	Debugged = "-agentpath:./libroots.so"
	// LiveHistogram is the command whose answer a core of RootsScenario has.
	LiveHistogram = "GC.class_histogram"
)

// RootsScenario returns the program in testdata/java/roots, with one more flag or none. Before its core is
// taken it is collected until the cleaners have nothing left to drop.
func (s Setup) RootsScenario(flag string) testbed.Scenario {
	scenario := testbed.Scenario{Dir: "java/roots", Main: "Roots", NoThreadDump: true, Jcmd: []string{"GC.run", "GC.run", LiveHistogram}}
	if flag == Debugged {
		scenario = scenario.With("debug")
	}
	return scenario.WithFlags(s.Flags...).WithFlags(strings.Fields(flag)...).WithFlags(
		"-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet",
		"-XX:CompileCommand=compileonly,Roots*::*", "-XX:CompileCommand=dontinline,Roots*::*",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		// A full collection may otherwise leave dummy objects in place of garbage.
		"-XX:MarkSweepDeadRatio=0", "-XX:MarkSweepAlwaysCompactCount=1")
}

// choice is a setup with the JDKs that have it, and those on which the short form of a test runs it.
type choice struct {
	name, collector, flags string
	from, to               int
	quick                  []int
}

func choices() []choice {
	const (
		newest       = 99
		experimental = "-XX:+UnlockExperimentalVMOptions "
		// A concurrent cycle leaves the dead objects of unloaded classes in old regions.
		concurrent = " -Dpromote=true -XX:MaxTenuringThreshold=0 -XX:+ExplicitGCInvokesConcurrent"
	)
	all := []choice{
		{"serial", "Serial", "-XX:+UseSerialGC", 8, newest, []int{8, 25}},
		{"serial-aligned", "Serial", "-XX:+UseSerialGC -XX:ObjectAlignmentInBytes=32", 8, newest, []int{17}},
		{"parallel", "Parallel", "-XX:+UseParallelGC -XX:TieredStopAtLevel=4", 8, newest, []int{11, 21, 27}},
		{"g1", "G1", "-XX:+UseG1GC -XX:TieredStopAtLevel=4", 8, newest, []int{25}},
		{"g1-concurrent", "G1", "-XX:+UseG1GC" + concurrent, 8, newest, []int{11, 21, 27}},
		// G1 has two bitmaps up to JDK 19, and uses them in turn.
		{"g1-twice", "G1", "-XX:+UseG1GC -Dtwice=true" + concurrent, 8, 19, []int{8, 17}},
		{"g1-wide", "G1", "-XX:+UseG1GC -XX:-UseCompressedOops -XX:-UseCompressedClassPointers", 8, 26, []int{17}},
		{"g1-wide-refs", "G1", "-XX:+UseG1GC -XX:-UseCompressedOops", 27, newest, nil},
		{"g1-compact", "G1", experimental + "-XX:+UseG1GC -XX:+UseCompactObjectHeaders", 24, newest, []int{25}},
		{"cms", "CMS", "-XX:+UseConcMarkSweepGC" + concurrent, 8, 13, []int{8}},
		{"cms-wide", "CMS", "-XX:+UseConcMarkSweepGC -XX:-UseCompressedOops" + concurrent, 8, 13, []int{11}},
		{"epsilon", "Epsilon", experimental + "-XX:+UseEpsilonGC", 11, newest, []int{21}},
		{"shenandoah", "Shenandoah", "-XX:+UseShenandoahGC", 17, newest, []int{17, 27}},
		{"shenandoah-passive", "Shenandoah", "-XX:+UnlockDiagnosticVMOptions -XX:+UseShenandoahGC -XX:ShenandoahGCMode=passive", 26, newest, nil},
		{"shenandoah-generational", "Shenandoah", experimental + "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational -XX:+UseCompactObjectHeaders", 24, newest, []int{25}},
		{"z", "ZGC", experimental + "-XX:+UseZGC", 11, newest, []int{11, 17, 21, 25, 27}},
		{"z-generational", "ZGC", "-XX:+UseZGC -XX:+ZGenerational", 21, 22, []int{21}},
	}
	// Compact headers are the default from JDK 27. The newest releases run each collector with the other kind too.
	for _, c := range all {
		switch c.name {
		case "serial", "parallel", "epsilon", "shenandoah", "z":
			all = append(all, choice{c.name + "-compact", c.collector, c.flags + " -XX:+UseCompactObjectHeaders", 26, 26, nil})
			fallthrough
		case "g1", "g1-concurrent":
			all = append(all, choice{c.name + "-classic", c.collector, c.flags + " -XX:-UseCompactObjectHeaders", 27, newest, nil})
		case "shenandoah-generational":
			all = append(all, choice{c.name + "-classic", c.collector, c.flags + " -XX:-UseCompactObjectHeaders", 26, newest, nil})
		}
	}
	return all
}

// Named returns one setup.
func Named(t testing.TB, name string) Setup {
	t.Helper()
	for _, c := range choices() {
		if c.name == name {
			return Setup{c.name, c.collector, strings.Fields(c.flags), c.collector == "ZGC" || c.collector == "Shenandoah"}
		}
	}
	t.Fatalf("there is no setup %q", name)
	return Setup{}
}

// Some is Each, but its short form runs only the given setup on each of the given JDKs.
func Some(t *testing.T, setups map[string]string, test func(*testing.T, *testbed.Runtime, Setup)) {
	t.Helper()
	if testbed.Thorough() {
		Each(t, test)
		return
	}
	for version, name := range setups {
		t.Run("jdk-"+version+"/"+name, func(t *testing.T) { test(t, testbed.JDK(t, version), Named(t, name)) })
	}
}

// Each runs a subtest, named like "jdk-17/g1", for a choice of JDKs and setups; under make test-all, for all.
func Each(t *testing.T, test func(*testing.T, *testbed.Runtime, Setup)) {
	t.Helper()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) { eachOn(t, jdk, test) })
}

// Newest is Each for testbed.NewestJDKs alone, and only under make test-all.
func Newest(t *testing.T, test func(*testing.T, *testbed.Runtime, Setup)) {
	t.Helper()
	if !testbed.Thorough() {
		t.Skip("for make test-all")
	}
	for _, version := range testbed.NewestJDKs() {
		t.Run("jdk-"+version, func(t *testing.T) { eachOn(t, testbed.JDK(t, version), test) })
	}
}

func eachOn(t *testing.T, jdk *testbed.Runtime, test func(*testing.T, *testbed.Runtime, Setup)) {
	t.Helper()
	for _, c := range choices() {
		if c.runsOn(jdk) {
			t.Run(c.name, func(t *testing.T) { test(t, jdk, Named(t, c.name)) })
		}
	}
}

func (c choice) runsOn(jdk *testbed.Runtime) bool {
	if !testbed.Thorough() {
		return slices.Contains(c.quick, jdk.Major)
	}
	builtWithoutZ := jdk.Version == "11.0.1" && c.collector == "ZGC"
	return c.from <= jdk.Major && jdk.Major <= c.to && !builtWithoutZ
}
