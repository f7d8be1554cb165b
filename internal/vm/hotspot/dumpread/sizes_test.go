package dumpread

import (
	"os"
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

// checkSizes compares every class. The JDK's threads make and drop objects between the histogram and the dump, and a dump
// has fillers as arrays. So only the size of one instance is compared, and of the JDK's arrays only those that nothing makes.
func checkSizes(t *testing.T, got map[string]amount, histogram string) {
	t.Helper()
	want, made := parseHistogram(histogram), 0
	for name, w := range want {
		g := got[name]
		switch {
		case strings.HasPrefix(name, "Made"), slices.Contains([]string{"[LSizes$Maker;", "[F", "[D"}, name):
			if made++; g != w {
				t.Errorf("%s has %v, and in the JVM %v", name, g, w)
			}
		case name == "java.lang.Class" || name == "jdk.internal.vm.StackChunk":
			if g.count == w.count && g != w {
				t.Errorf("%s has %v, and in the JVM %v", name, g, w)
			}
		case name[0] == '[' || g.count == 0 || strings.Contains(name, "$$Lambda"):
		case g.bytes*w.count != w.bytes*g.count:
			t.Errorf("a %s has %d bytes, and in the JVM %d", name, g.bytes/g.count, w.bytes/w.count)
		}
	}
	t.Log(got["java.lang.Class"], want["java.lang.Class"], got["jdk.internal.vm.StackChunk"], want["jdk.internal.vm.StackChunk"], got["[B"], want["[B"], got["[J"], want["[J"])
	if made != 1503 {
		t.Errorf("the histogram has %d of the program's classes", made)
	}
}

// sizeSetup is flags, with the JDKs that have them, and those on which make test runs them.
type sizeSetup struct {
	name, flags string
	from, to    int
	quick       []int
}

var sizeSetups = []sizeSetup{
	{"g1", "-XX:+UseG1GC", 8, 99, []int{17, 27}},
	{"serial", "-XX:+UseSerialGC -Xshare:off", 8, 99, []int{8}},
	{"parallel-wide-refs", "-XX:+UseParallelGC -XX:-UseCompressedOops -Xshare:off", 8, 99, []int{11}},
	{"wide-classes", "-XX:-UseCompressedClassPointers", 8, 26, []int{25}},
	{"wide", "-XX:-UseCompressedClassPointers -XX:-UseCompressedOops", 15, 26, nil},
	{"aligned-16", "-XX:ObjectAlignmentInBytes=16", 8, 99, nil},
	{"aligned-256", "-XX:ObjectAlignmentInBytes=256 -XX:+UseSerialGC", 8, 99, nil},
	{"compact-aligned-32", "-XX:+UseCompactObjectHeaders -XX:ObjectAlignmentInBytes=32", 24, 99, []int{25}},
	{"compact", "-XX:+UseCompactObjectHeaders -Xshare:off", 24, 99, nil},
	{"classic", "-XX:-UseCompactObjectHeaders", 27, 99, nil},
	{"z", "-XX:+UseZGC", 11, 99, []int{21}},
	{"z-compact", "-XX:+UseZGC -XX:+UseCompactObjectHeaders", 24, 26, nil},
	{"shenandoah", "-XX:+UseShenandoahGC", 17, 99, nil},
	{"cms", "-XX:+UseConcMarkSweepGC", 8, 13, nil},
	{"narrow-padding", "-XX:ContendedPaddingWidth=64 -Xshare:off", 8, 99, nil},
	{"no-slots-in-supers", "-XX:-UseEmptySlotsInSupers -Xshare:off", 15, 22, nil},
}

func sizesScenario(jdk *testbed.Runtime, flags string) testbed.Scenario {
	s := testbed.Scenario{Dir: "java/sizes", NoThreadDump: true, Flags: strings.Fields("-XX:+UnlockExperimentalVMOptions -XX:TieredStopAtLevel=1 " + flags)}
	if jdk.Major >= 21 {
		s = s.With("virtual")
	}
	return s
}

func TestSizesEqualTheJVMs(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, setup := range sizeSetups {
			has := setup.from <= jdk.Major && jdk.Major <= setup.to && (jdk.Version != "11.0.1" || setup.name != "z")
			if !has || !testbed.Thorough() && !slices.Contains(setup.quick, jdk.Major) {
				continue
			}
			t.Run(setup.name, func(t *testing.T) {
				live, path := jdk.Start(t, sizesScenario(jdk, setup.flags)), t.TempDir()+"/heap.hprof"
				live.Jcmd(t, "GC.heap_dump "+path)
				got, s := sumSizes(t, openForSizes(t, path))
				if checkSizes(t, got, live.Jcmd(t, "GC.class_histogram")); len(s.gaps) > 0 {
					t.Errorf("there are gaps: %v", s.gaps)
				}
			})
		}
	})
}
