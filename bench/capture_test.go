//go:build bench

package bench

import (
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

func TestCapture(t *testing.T) {
	jvm := testbed.JDK(t, "17").Start(t, crowd(25))
	pid, core := strconv.Itoa(jvm.Pid), filepath.Join(t.TempDir(), "core")
	ours := corewalk(t, "Wrote", "capture", pid, "-o", core)
	ours.creates = core
	gcore := command{name: "gcore", argv: []string{testbed.Tool(t, "gdb", "gcore"), "-o", core, pid}, want: "Saved corefile", creates: core + "." + pid}
	compare(t, "`capture`, JDK 17 with a 64 MB heap", ours, gcore, "10×")
}
