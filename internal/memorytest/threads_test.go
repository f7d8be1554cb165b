//go:build linux

package memorytest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestWhatManyThreadsHoldIsChargedToAll(t *testing.T) {
	g := startGrower(t, testbed.JDK(t, "21"), "-Xint")
	g.grow(t, "cached 4")
	before := Capture(t, g.Pid)
	g.grow(t, "cached 16")
	g.grow(t, "variables 3")

	const cached = `held by 80 java.nio.DirectByteBuffer in 80 threads "cached-\*"`
	const variables = `held by 12 java.nio.DirectByteBuffer in a variable of OffHeap.hold \(OffHeap.java:\d+\) in 12 threads "variables-\*"`
	text := testbed.Run(t, "memory", g.pid).Stdout
	for _, want := range []string{cached, variables} {
		if !regexp.MustCompile(want + ", as at").MatchString(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	requireFirstLine(t, `Most growth is in malloc, in use: .* MB, mostly `+cached+` \(16 before\);`, "memory", "diff", before, g.pid)
}

// Each thread has two arenas, for resources and for handles.
func TestTheJVMsArenasAreNamed(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		for _, tracking := range []string{"off", "summary"} {
			g := startGrower(t, jdk, "-Xint", "-XX:NativeMemoryTracking="+tracking)
			g.grow(t, "cached 25")
			parts := testbed.JSON[report.Memory](t, "memory", "--no-paths", g.pid).Memory.Parts
			items := parts[slices.IndexFunc(parts, func(part report.MemoryPart) bool { return part.Kind == model.MemoryMallocUsed })].Items
			i := slices.IndexFunc(items, func(item report.MemoryItem) bool { return strings.HasSuffix(item.Name, "of the JVM's own arenas") })
			if i < 0 || items[i].Count < 200 || items[i].Count > 500 {
				t.Errorf("tracking %s: want two chunks for each of 100 threads, and some more, in %+v", tracking, items)
			}
		}
	})
}
