//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/testbed"
)

func TestResidentMemory(t *testing.T) {
	core := testbed.JDK(t, "17").Start(t, orders(20_000_000)).Core(t).Path
	classes := corewalk(t, orderClass, "heap", "classes", core)
	classes.name = "corewalk heap classes"
	ours := corewalk(t, "is the Java heap", "memory", core)
	ours.mayFail = true // a kernel's core has a gap, for the pages of files
	compare(t, "`memory`, G1 core, 20 million objects", ours, classes, "0.33×")
}
