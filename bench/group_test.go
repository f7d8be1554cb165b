//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

// TestGroup reads 50 cores of ten bugs on five JDKs, and 20 copies of each one's log.
func TestGroup(t *testing.T) {
	cores, logs := t.TempDir(), t.TempDir()
	for variant, version := range []string{"8", "11", "17", "21", "25"} {
		for _, bug := range []string{"payer", "payee", "name", "title", "share", "string", "listener", "store", "load", "leak"} {
			core := crash(t, version, bug, variant)
			must(t, os.Symlink(core.Path, filepath.Join(cores, "core."+bug+version)))
			log, err := os.ReadFile(core.Logs()[0])
			must(t, err)
			for i := range 20 {
				must(t, os.WriteFile(filepath.Join(logs, fmt.Sprintf("hs_err_%s%s-%d.log", bug, version, i)), log, 0o600))
			}
		}
	}
	jdk := testbed.JDK(t, "17")
	opens := func(bugs ...string) command {
		argv := []string{"sh", "-c", `jhsdb=$1 java=$2; shift 2; for core; do "$jhsdb" jstack --exe "$java" --core "$core" || exit; done`, "sh", jdk.Bin("jhsdb"), jdk.Bin("java")}
		for _, bug := range bugs {
			argv = append(argv, crash(t, "17", bug, 2).Path)
		}
		return command{name: fmt.Sprintf("jhsdb jstack on %d of the cores", len(bugs)), argv: argv, want: "Bugs.fail"}
	}
	compare(t, "`group`, 1,000 hs_err logs", corewalk(t, "10 bugs in 1,000 files", "group", logs), opens("payer"), "1×")
	compare(t, "`group`, 50 cores of 5 JDKs", corewalk(t, "10 bugs in 50 files", "group", cores), opens("payer", "name", "share"), "1×")
}

func crash(t *testing.T, jdk, bug string, variant int) *testbed.Core {
	t.Helper()
	return testbed.JDK(t, jdk).Crash(t, testbed.Scenario{
		Dir: "java/bugs", CFlags: []string{"-O2"}, Args: []string{bug, strconv.Itoa(variant)}, Flags: []string{"-Xbatch", "-XX:+CrashOnOutOfMemoryError"},
	})
}
