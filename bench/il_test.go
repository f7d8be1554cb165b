//go:build bench

package bench

import (
	"path/filepath"
	"testing"

	"corewalk/internal/testbed"
)

// Mono 6.12's mscorlib comes with a PDB, so corewalk also prints lines and names of locals, which monodis does not.
func TestIL(t *testing.T) {
	mono := testbed.Mono(t, "6.12")
	corlib := filepath.Join(mono.Home, "lib", "mono", "4.5", "mscorlib.dll")
	const want = "end of class System.String"
	monodis := command{name: "monodis", argv: []string{mono.Bin("monodis"), corlib}, want: want}
	compare(t, "`il`, Mono 6.12's mscorlib", corewalk(t, want, "il", corlib), monodis, "12×")
}
