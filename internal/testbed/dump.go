package testbed

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Dump is a JVM's own heap dump, and what else was taken of the same idle process.
type Dump struct {
	Path string // the HPROF file
	// Histogram is the answer to GC.class_histogram, just before the dump.
	Histogram string
	// Core was taken just after the dump, and has the thread dump. Its objects are where the dump says.
	Core *Core
}

// Dump is Idle, with the JVM's own heap dump. Options are those of GC.heap_dump, such as "-gz=1" or "-parallel=2".
// Unless they have "-all", the histogram and the dump each begin with a collection.
func (rt *Runtime) Dump(t testing.TB, s Scenario, options ...string) *Dump {
	t.Helper()
	const file = "heap.hprof"
	histogram := "GC.class_histogram"
	if slices.Contains(options, "-all") {
		histogram += " -all"
	}
	dump := strings.Join(slices.Concat([]string{"GC.heap_dump"}, options, []string{file}), " ")
	s.Jcmd = slices.Concat(s.Jcmd, []string{histogram, dump})
	core := rt.Idle(t, s)
	if !strings.Contains(core.Jcmd[dump], "Heap dump file created") {
		t.Fatalf("%s wrote no dump of %s:\n%s", rt.Name, s.name(), core.Jcmd[dump])
	}
	return &Dump{Path: filepath.Join(core.Dir, file), Histogram: core.Jcmd[histogram], Core: core}
}
