//go:build linux

package memorytest

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planted is a leak that a scenario takes as its argument, and what must be said of it.
type planted struct {
	leak  string
	kind  model.MemoryKind
	words string
	least int64
}

func (p planted) check(t *testing.T, runtime *testbed.Runtime, scenario testbed.Scenario) {
	t.Helper()
	pid := strconv.Itoa(runtime.Start(t, scenario.With(p.leak)).Pid)
	answer := Ask(t, pid)
	if first := answer.Memory.Parts[0]; answer.Memory.Cause != p.kind || first.Kind != p.kind || first.Resident < p.least || first.Next == "" {
		t.Errorf("the cause is %q, and the first part %+v", answer.Memory.Cause, first)
	}
	if first, _, _ := strings.Cut(testbed.Run(t, "memory", pid).Stdout, "\n"); !strings.Contains(first, p.words) {
		t.Errorf("no %q in the first line: %s", p.words, first)
	}
}

func allocatorLibrary(t *testing.T, name string) string {
	t.Helper()
	folder := testbed.Unpacked(t, map[string]string{"jemalloc": "libjemalloc2", "tcmalloc": "libtcmalloc-minimal4"}[name])
	found, _ := filepath.Glob(filepath.Join(folder, "usr/lib/*", map[string]string{"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4"}[name]))
	if len(found) == 0 {
		t.Fatalf("%s has no library", folder)
	}
	return found[0]
}

// checkOtherAllocator wants the allocator named, in a gap too, and what it holds in no part but the rest.
func checkOtherAllocator(t *testing.T, answer *report.Memory, name string, allocated int64) {
	t.Helper()
	if answer.Memory.Allocator != name || len(answer.Gaps) != 1 || !strings.Contains(answer.Gaps[0].Why, name) {
		t.Errorf("the allocator is %q, and the gaps are %+v", answer.Memory.Allocator, answer.Gaps)
	}
	if Part(answer, model.MemoryOther).Resident < allocated || Part(answer, model.MemoryMallocUsed).Resident > 0 || Part(answer, model.MemoryStacks).Resident == 0 {
		t.Errorf("parts: %+v", answer.Memory.Parts)
	}
}
