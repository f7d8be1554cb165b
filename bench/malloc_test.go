//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/testbed"
)

func TestManyChunks(t *testing.T) {
	core := testbed.Native(t).Idle(t, testbed.Scenario{Dir: "c/arenas", CFlags: []string{"-fno-builtin", "-w"}, Args: []string{"many", "5500000"}}).Path
	ours := corewalk(t, "malloc, in use", "memory", core)
	ours.mayFail = true // a kernel's core has a gap, for the pages of files
	compare(t, "`memory`, a core with 5 million chunks", ours, command{name: "dd", argv: []string{"dd", "if=" + core, "of=/dev/null", "bs=1M"}}, "0.25×")
}
