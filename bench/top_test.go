//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestTop(t *testing.T) {
	f, ours := mapHeap, testbed.Corewalk(t)
	for _, in := range []form{asCore, asHPROF} {
		leaks, file := named{"`heap leaks`", f.leaks(t, ours, in)}, f.file(t, in)
		theMap := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", file).Suspects[0].Address.String()
		ofMap := command{argv: []string{ours, "heap", "top", file, theMap}, want: "]: " + f.class, runs: 3, watched: true}
		named{"`heap top`, " + in.title() + ", " + f.name, f.ask(t, ours, in, f.holder, 3, "heap", "top")}.timeAtMost(1.2, leaks)
		named{"`heap top` of the map, " + in.title(), measure(t, ofMap)}.timeAtMost(1.2, leaks)
		named{"`heap classes --retained`, " + in.title() + ", " + f.name, f.ask(t, ours, in, f.class, 3, "heap", "classes", "--retained")}.timeBeside(leaks)
	}
}
