//go:build bench

package bench

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

// A form is a file in which a heap is kept.
type form string

const (
	asCore  form = "core"
	asHPROF form = "heap.hprof"
	asGzip  form = "heap.hprof.gz"
)

func (f form) title() string {
	if f == asCore {
		return "core"
	}
	return "HPROF"
}

const mapObjects = 20_000_000

// A fixture is a heap that is slow to make. Its forms are of one process, and stay cached until make clean-cores.
type fixture struct {
	name     string
	jdk      string
	scenario testbed.Scenario
	forms    []form
	// class is among the largest of its histogram, and holder is in the answer of heap leaks.
	class, holder string
}

var (
	mapHeap      = fixture{"map", "17", orders(mapObjects), []form{asHPROF, asGzip, asCore}, orderClass, "static Orders.CACHE"}
	hugeHeap     = fixture{"huge", "17", orders(100_000_000), []form{asHPROF}, orderClass, "static Orders.CACHE"}
	compilerHeap = fixture{
		"javac", "21", testbed.Scenario{Dir: "java/compiler", Flags: []string{"-XX:+UseG1GC", "-Xmx1g"}}, []form{asHPROF, asCore},
		"com.sun.tools.javac.util.List", "com.sun.tools.javac",
	}
	shapes = []struct{ name, class string }{{"dense", "Shapes$Vertex"}, {"list", "Shapes$Link"}, {"arrays", "Shapes$Item"}, {"classes", "java.lang.Class"}}
)

func shapeHeap(name, class string, scale int) fixture {
	scenario := testbed.Scenario{Dir: "java/shapes", Args: []string{name, strconv.Itoa(scale)}, Flags: []string{"-XX:+UseG1GC", "-Xmx1g"}}
	return fixture{name + strconv.Itoa(scale), "17", scenario, []form{asHPROF, asCore}, class, "static Shapes.held"}
}

// file returns the path of one of the fixture's forms.
func (f fixture) file(t *testing.T, wanted form) string {
	t.Helper()
	jdk := testbed.JDK(t, f.jdk)
	key := sha256.Sum256(fmt.Append(nil, jdk.Build(t, f.scenario), f.scenario.Flags, f.scenario.Args, f.forms))
	dir := testbed.Cached(t, fmt.Sprintf("bench-%s-%x", f.name, key[:6]), func(dir string) error {
		jvm := jdk.Start(t, f.scenario)
		defer jvm.Kill()
		for _, each := range f.forms {
			switch path := filepath.Join(dir, string(each)); each {
			case asHPROF:
				jvm.Jcmd(t, "GC.heap_dump "+path)
			case asGzip:
				jvm.Jcmd(t, "GC.heap_dump -gz=1 "+path)
			case asCore:
				must(t, os.Rename(jvm.Core(t).Path, path))
			}
		}
		return nil
	})
	return filepath.Join(dir, string(wanted))
}

// baselineCommit is the last that had no reader of heap dumps. The heap's targets are set against it.
const baselineCommit = "7e530e2"

// baseline returns the path of corewalk as built from baselineCommit.
func baseline(t *testing.T) string {
	t.Helper()
	return filepath.Join(testbed.Cached(t, "bench-corewalk-"+baselineCommit, func(dir string) error {
		sources := t.TempDir()
		build := exec.CommandContext(t.Context(), "sh", "-ec", `git archive "$1" | tar -xC "$2"; cd "$2"; CGO_ENABLED=0 go build -o "$3" ./cmd/corewalk`,
			"sh", baselineCommit, sources, dir)
		build.Dir = testbed.Root()
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building commit %s, which needs the whole history: %w\n%s", baselineCommit, err, output)
		}
		return nil
	}), "corewalk")
}

// TestFixtures makes the heaps and says where they are, for a profiler or another tool.
func TestFixtures(t *testing.T) {
	all := []fixture{mapHeap, compilerHeap}
	for _, shape := range shapes {
		all = append(all, shapeHeap(shape.name, shape.class, 1), shapeHeap(shape.name, shape.class, 10))
	}
	for _, f := range append(all, hugeHeap) {
		t.Run(f.name, func(t *testing.T) {
			for _, each := range f.forms {
				fmt.Println(f.file(t, each))
			}
		})
	}
	t.Run("baseline", func(t *testing.T) { fmt.Println(baseline(t)) })
}
