package dumpread

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

type amount struct{ count, bytes int64 }

var histogramRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)`)

// ownName drops what tells the classes of lambdas apart, which older JDKs leave out of a dump.
func ownName(name string) string {
	name, _, _ = strings.Cut(name, "/")
	return name
}

func parseHistogram(text string) map[string]amount {
	amounts := map[string]amount{}
	for _, row := range histogramRow.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseInt(row[1], 10, 64)
		bytes, _ := strconv.ParseInt(row[2], 10, 64)
		sum := amounts[ownName(row[3])]
		amounts[ownName(row[3])] = amount{sum.count + count, sum.bytes + bytes}
	}
	return amounts
}

func openForSizes(t *testing.T, path string) *Dump {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	d, err := Open(t.Context(), data, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func sumSizes(t *testing.T, d *Dump) (map[string]amount, *sizes) {
	t.Helper()
	s, err := d.workOutSizes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	amounts := map[string]amount{}
	add := func(name string, size int64) {
		amounts[name] = amount{amounts[name].count + 1, amounts[name].bytes + size}
	}
	for part := range d.Parts {
		for o := range d.Objects(part) {
			add(ownName(o.Class.Name), int64(s.of(o)))
		}
	}
	for i, class := range d.Classes {
		if class.ID != 0 {
			add("java.lang.Class", int64(s.shapes[i].mirror))
		}
	}
	return amounts, s
}

// checkSizes compares every class. The JDK's threads make and drop objects between the dump and the histogram, which also counts
// archived objects that are not in use. So of the JDK's classes the size of one instance is compared, and only arrays that it does not make.
func checkSizes(t *testing.T, got, want map[string]amount, whole ...string) {
	t.Helper()
	const madeClasses = 1502
	made := 0
	whole = append(whole, "[LSizes$Maker;", "[Z", "[S", "[F", "[D", "jdk.internal.vm.StackChunk")
	for name, w := range want {
		g, isMade := got[name], strings.HasPrefix(name, "Made")
		if isMade {
			made++
		}
		switch {
		case isMade || slices.Contains(whole, name):
			if g != w {
				t.Errorf("%s has %v, and in the JVM %v", name, g, w)
			}
		case name[0] == '[' || name == "java.lang.Class" || strings.Contains(name, "$$Lambda") || strings.Contains(name, "LambdaForm$"):
		case g.bytes*w.count != w.bytes*g.count:
			t.Errorf("a %s has %d bytes, and in the JVM %d", name, g.bytes/g.count, w.bytes/w.count)
		}
	}
	if made != madeClasses {
		t.Errorf("the histogram has %d of the program's classes", made)
	}
}

// sizeSetup is flags, with the JDKs that have them, and those on which make test runs them.
type sizeSetup struct {
	name, flags string
	from, to    int
	quick       []int
}

const unshared = " -Xshare:off"

var sizeSetups = []sizeSetup{
	{"g1", "-XX:+UseG1GC -XX:ParallelGCThreads=4 -XX:-UseDynamicNumberOfGCThreads", 8, 99, []int{27}},
	{"contended", "-XX:+UseSerialGC -XX:MarkSweepDeadRatio=0 -XX:-RestrictContended" + unshared, 8, 99, []int{8}},
	{"parallel-wide-refs", "-XX:+UseParallelGC -XX:-UseCompressedOops" + unshared, 8, 99, []int{11}},
	{"wide-classes", "-XX:-UseCompressedClassPointers" + unshared, 8, 26, []int{17}},
	{"wide", "-XX:-UseCompressedClassPointers -XX:-UseCompressedOops", 15, 26, nil},
	{"aligned-16", "-XX:ObjectAlignmentInBytes=16", 8, 99, nil},
	{"aligned-256", "-XX:ObjectAlignmentInBytes=256 -XX:+UseSerialGC" + unshared, 8, 99, nil},
	{"compact-aligned-32", "-XX:+UseCompactObjectHeaders -XX:ObjectAlignmentInBytes=32" + unshared, 24, 99, []int{25}},
	{"compact", "-XX:+UseCompactObjectHeaders" + unshared, 24, 26, nil},
	{"classic", "-XX:-UseCompactObjectHeaders" + unshared, 27, 99, nil},
	{"z", "-XX:+UseZGC" + unshared, 11, 99, []int{21}},
	{"z-compact", "-XX:+UseZGC -XX:+UseCompactObjectHeaders", 24, 26, nil},
	{"shenandoah", "-XX:+UseShenandoahGC", 17, 99, nil},
	{"cms", "-XX:+UseConcMarkSweepGC", 8, 13, nil},
	{"narrow-padding", "-XX:ContendedPaddingWidth=64" + unshared, 8, 99, nil},
	{"no-slots-in-supers", "-XX:-UseEmptySlotsInSupers" + unshared, 15, 22, nil},
}

// hasVirtualThreads leaves them out of some setups. As the first starts, the JVM replaces two classes of events, and then
// its histogram and its dump disagree about their mirrors.
func (s sizeSetup) hasVirtualThreads(jdk *testbed.Runtime) bool {
	return jdk.Major >= 21 && !slices.Contains([]string{"contended", "wide-classes", "compact-aligned-32", "classic"}, s.name)
}

func (s sizeSetup) hasAllMirrors(jdk *testbed.Runtime) bool {
	return strings.Contains(s.flags, unshared) && !s.hasVirtualThreads(jdk)
}

func startSizes(t *testing.T, jdk *testbed.Runtime, setup sizeSetup) *testbed.Process {
	t.Helper()
	s := testbed.Scenario{Dir: "java/sizes", Flags: strings.Fields("-XX:+UnlockExperimentalVMOptions -XX:TieredStopAtLevel=1 -Xnoclassgc " + setup.flags)}
	if jdk.Major == 17 {
		// Its G1 may crash as it dumps the dead objects that a full collection has left in place.
		s.Flags = append(s.Flags, "-XX:MarkSweepDeadRatio=0")
	}
	if setup.hasVirtualThreads(jdk) {
		s = s.With("virtual")
	}
	return jdk.Start(t, s)
}

func TestSizesEqualTheJVMs(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, setup := range sizeSetups {
			has := setup.from <= jdk.Major && jdk.Major <= setup.to && (jdk.Version != "11.0.1" || setup.name != "z")
			if has && (testbed.Thorough() || slices.Contains(setup.quick, jdk.Major)) {
				t.Run(setup.name, func(t *testing.T) { checkSetup(t, jdk, setup) })
			}
		}
	})
}

func checkSetup(t *testing.T, jdk *testbed.Runtime, setup sizeSetup) {
	t.Helper()
	live, dir := startSizes(t, jdk, setup), t.TempDir()
	// The first has the garbage, or holes in its place.
	all, theirs, ours := filepath.Join(dir, "all.hprof"), filepath.Join(dir, "theirs.hprof"), filepath.Join(dir, "ours.hprof")
	paths := []string{theirs}
	if testbed.Thorough() && setup.name != "contended" {
		live.Jcmd(t, "GC.heap_dump -all "+all)
		paths = append(paths, all)
	}
	if jdk.Major >= 22 {
		live.Jcmd(t, "GC.heap_dump -parallel=4 "+theirs)
	} else {
		live.Jcmd(t, "GC.heap_dump "+theirs)
	}
	want := parseHistogram(live.Jcmd(t, "GC.class_histogram"))
	if result := testbed.Run(t, "heap", "dump", strconv.Itoa(live.Pid), "-o", ours); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	for _, path := range append(paths, ours) {
		t.Run(filepath.Base(path), func(t *testing.T) { checkDump(t, path, want, setup.hasAllMirrors(jdk)) })
	}
	t.Run("cut", func(t *testing.T) { checkCuts(t, theirs) })
}

func checkDump(t *testing.T, path string, want map[string]amount, hasAllMirrors bool) {
	t.Helper()
	d := openForSizes(t, path)
	got, s := sumSizes(t, d)
	var whole []string
	if filepath.Base(path) == "theirs.hprof" && hasAllMirrors {
		whole = []string{"java.lang.Class"}
	}
	if filepath.Base(path) == "all.hprof" {
		got = withoutGarbage(got, want)
	}
	checkSizes(t, got, want, whole...)
	// Where the collector leaves holes, our dump can't tell the garbage after these from padding.
	if len(s.gaps) > 0 && (filepath.Base(path) != "ours.hprof" || len(s.gaps) > 1 || !strings.HasSuffix(s.gaps[0].What, " MadeSpaced")) {
		t.Errorf("there are gaps: %v", s.gaps)
	}
	checkWithoutUnsafe(t, d, s)
}

// withoutGarbage leaves out of a comparison the classes whose dead objects need not be as large as the live ones.
func withoutGarbage(got, want map[string]amount) map[string]amount {
	for name := range got {
		if name[0] == '[' && name != "[LSizes$Maker;" || name == "jdk.internal.vm.StackChunk" {
			got[name] = want[name]
		}
	}
	return got
}

// checkWithoutUnsafe wants the distances between objects alone to give the same sizes, or a gap where alignment hides the format.
func checkWithoutUnsafe(t *testing.T, d *Dump, want *sizes) {
	t.Helper()
	for _, class := range d.Classes {
		if strings.HasSuffix(class.Name, ".Unsafe") {
			class.Name += "2"
		}
	}
	_, got := sumSizes(t, d)
	if len(got.gaps) > 0 && want.Alignment > 16 {
		return
	}
	if got.Format != want.Format || len(got.gaps) != len(want.gaps) || !slices.Equal(got.shapes, want.shapes) {
		t.Errorf("without Unsafe the format is %+v, with %v, and not %+v", got.Format, got.gaps, want.Format)
	}
}

// checkCuts wants the objects that a cut leaves to keep their sizes, unless a gap says that they may not.
func checkCuts(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	whole := openForSizes(t, path)
	_, want := sumSizes(t, whole)
	const cuts = 8
	first, compared := int(whole.Parts[0].Start), 0
	for cut := 1; cut < cuts; cut++ {
		end := first + (len(data)-first)*cut*cut/(cuts*cuts)
		d, err := Open(t.Context(), data[:end], nil)
		if err != nil {
			t.Fatal(err)
		}
		_, got := sumSizes(t, d)
		for part := 0; part < len(d.Parts) && len(got.gaps) == 0; part++ {
			for o := range d.Objects(part) {
				same := *o
				same.Class = whole.ClassWithID(o.Class.ID)
				if same.Class == nil {
					continue
				}
				compared++
				if got.of(o) != want.of(&same) {
					t.Fatalf("in the first %d bytes a %s has %d bytes, and not %d", end, o.Class.Name, got.of(o), want.of(&same))
				}
			}
		}
	}
	if compared == 0 {
		t.Error("no cut has objects with known sizes")
	}
}

// The ids in the dumps of JDK 8's profiling agent are serial numbers.
func TestSizesInTheAgentsDump(t *testing.T) {
	live := startSizes(t, testbed.JDK(t, "8"), sizeSetup{flags: "-agentlib:hprof=heap=dump,format=b,file=agent.hprof"})
	want := parseHistogram(live.Jcmd(t, "GC.class_histogram"))
	live.Send(t, "")
	live.Wait(t)
	got, s := sumSizes(t, openForSizes(t, filepath.Join(live.Dir, "agent.hprof")))
	// These arrays have only nulls, which the agent drops. It also runs code that frees some of the JDK's shorts.
	delete(want, "[LSizes$Maker;")
	delete(want, "[S")
	checkSizes(t, got, want)
	if len(s.gaps) != 1 || !strings.Contains(s.gaps[0].Why.Error(), "drops the nulls") {
		t.Errorf("the gaps are %v", s.gaps)
	}
}
