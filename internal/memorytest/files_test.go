//go:build linux

package memorytest

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestCaptureTakesAbsentPagesFromTheFile(t *testing.T) {
	program := testbed.Native(t).Start(t, nativeScenario.With("files"))
	before := Smaps(t, program.Pid, "Rss")
	core := Capture(t, program.Pid)
	if grown := Smaps(t, program.Pid, "Rss") - before; grown > mb {
		t.Errorf("the process has grown by %d bytes", grown)
	}
	saved, err := os.ReadFile(core)
	must(t, err)
	want := bytes.Repeat([]byte{'f'}, 8*mb+100)
	want[mb] = 'c'
	if !bytes.Contains(saved, append(want, make([]byte, 4096-100)...)) {
		t.Error("the core lacks the mapping, as the process sees it")
	}
	for _, target := range []string{core, strconv.Itoa(program.Pid)} {
		account := Ask(t, target).Memory
		if account.Cause != model.MemoryFiles || !strings.Contains(account.Summary, "shared memory or tmpfs, which the kernel can't drop (mostly 35 files /memfd:buf*)") {
			t.Errorf("%q: %s", account.Cause, account.Summary)
		}
	}
	requireFirstLine(t, `(?s).*70.0 MB  35 files /memfd:buf\*\n.*  the rest\n`, "memory", core)
}

func TestDiffOfSidesThatDoNotMatch(t *testing.T) {
	program := testbed.Native(t).Start(t, nativeScenario.With("pages"))
	core, pid := Capture(t, program.Pid), strconv.Itoa(program.Pid)
	other := testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/traced", CFlags: []string{"-pthread"}, Args: []string{""}})
	for start, sides := range map[string][2]string{
		"No part grew": {core, pid}, "BEFORE is the later one": {pid, core}, "These are different programs": {core, strconv.Itoa(other.Pid)},
	} {
		diff := testbed.JSON[report.MemoryDiff](t, "memory", "diff", sides[0], sides[1])
		if !strings.HasPrefix(diff.Summary, start) || (len(diff.Warnings) == 0) != (start == "No part grew") {
			t.Errorf("want %s: %s %q", start, diff.Summary, diff.Warnings)
		}
	}
}

func TestTriagePointsOutsideTheHeapShortOfAFinding(t *testing.T) {
	g := startGrower(t, testbed.JDK(t, "8"), "-XX:+UseSerialGC")
	if outside := testbed.JSON[report.Triage](t, g.pid).OutsideHeap; outside != nil {
		t.Errorf("before any growth: %+v", outside)
	}
	g.grow(t, "direct 100")
	requireFirstLine(t, `.* resident, 10\d MB outside the heap \(corewalk memory says where\)(?s).*No crash`, g.pid)
}
