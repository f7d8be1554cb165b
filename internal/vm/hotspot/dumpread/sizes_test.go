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
	s, err := d.findSizes(t.Context())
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
	{"g1", "-XX:+UseG1GC", 8, 99, []int{27}},
	{"contended", "-XX:+UseSerialGC -XX:-RestrictContended" + unshared, 8, 99, []int{8}},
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

func startSizes(t *testing.T, jdk *testbed.Runtime, flags string) *testbed.Process {
	t.Helper()
	s := testbed.Scenario{Dir: "java/sizes", Flags: strings.Fields("-XX:+UnlockExperimentalVMOptions -XX:TieredStopAtLevel=1 -Xnoclassgc " + flags)}
	if jdk.Major >= 21 {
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
	live, dir := startSizes(t, jdk, setup.flags), t.TempDir()
	// The first has the garbage, or holes in its place.
	all, theirs, ours := filepath.Join(dir, "all.hprof"), filepath.Join(dir, "theirs.hprof"), filepath.Join(dir, "ours.hprof")
	paths := []string{theirs}
	if testbed.Thorough() && setup.name != "contended" {
		live.Jcmd(t, "GC.heap_dump -all "+all)
		paths = append(paths, all)
	}
	live.Jcmd(t, "GC.heap_dump "+theirs)
	want := parseHistogram(live.Jcmd(t, "GC.class_histogram"))
	if result := testbed.Run(t, "heap", "dump", strconv.Itoa(live.Pid), "-o", ours); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	for _, path := range append(paths, ours) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			d := openForSizes(t, path)
			got, s := sumSizes(t, d)
			var whole []string
			if path == theirs && strings.Contains(setup.flags, unshared) {
				whole = []string{"java.lang.Class"}
			}
			if path == all {
				got = withoutGarbage(got, want)
			}
			if checkSizes(t, got, want, whole...); len(s.gaps) > 0 {
				t.Errorf("there are gaps: %v", s.gaps)
			}
			checkWithoutUnsafe(t, d, s)
		})
	}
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
	if got.Format != want.Format || len(got.gaps) > 0 || !slices.Equal(got.shapes, want.shapes) {
		t.Errorf("without Unsafe the format is %+v, with %v, and not %+v", got.Format, got.gaps, want.Format)
	}
}

// The ids in the dumps of JDK 8's profiling agent are serial numbers.
func TestSizesInTheAgentsDump(t *testing.T) {
	live := startSizes(t, testbed.JDK(t, "8"), "-agentlib:hprof=heap=dump,format=b,file=agent.hprof")
	want := parseHistogram(live.Jcmd(t, "GC.class_histogram"))
	live.Send(t, "")
	live.Wait(t)
	got, s := sumSizes(t, openForSizes(t, filepath.Join(live.Dir, "agent.hprof")))
	checkSizes(t, got, want)
	if len(s.gaps) != 1 || !strings.Contains(s.gaps[0].Why.Error(), "aligned") {
		t.Errorf("the gaps are %v", s.gaps)
	}
}
