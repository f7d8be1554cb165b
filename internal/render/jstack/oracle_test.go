package jstack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
)

// entries reads a thread dump as an analyser does: by thread name, the fields of the heading, the state
// and the frames. The lock lines have tests of their own.
func entries(dump string) map[string][]string {
	heading := regexp.MustCompile(`^"(.*)" (#\d+)(?: \[\d+\])?( daemon)? (prio=\d+) .*(tid=0x[0-9a-f]{16}) nid=(\w+) (.*?) +\[0x[0-9a-f]{16}\]$`)
	threads := map[string][]string{}
	for entry := range strings.SplitSeq(dump, "\n\n") {
		lines := strings.Split(entry, "\n")
		fields := heading.FindStringSubmatch(lines[0])
		if fields == nil {
			continue
		}
		nid, _ := strconv.ParseInt(fields[6], 0, 64)
		facts := []string{fmt.Sprint(fields[2:6], nid), strings.TrimSpace(lines[1])}
		if !strings.HasSuffix(lines[1], "RUNNABLE") { // jstack tells the runnable apart by a detail of the VM's
			facts = append(facts, fields[7])
		}
		for _, line := range lines {
			if strings.HasPrefix(line, "\tat ") {
				facts = append(facts, line)
			}
		}
		threads[fields[1]] = facts
	}
	return threads
}

func TestEqualsJstack(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, testbed.Scenario{Dir: "java/crowd", Args: []string{"3"}})
		dump := testbed.Run(t, "stacks", core.Path, "--format", "jstack").Stdout
		if !regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\nFull thread dump OpenJDK 64-Bit Server VM \(.+\):\n\n"`).MatchString(dump) {
			t.Errorf("the dump begins %.120q", dump)
		}
		got, want := entries(dump), entries(core.ThreadDump)
		for _, name := range []string{"main", "worker-1", "worker-3", "Finalizer", "Reference Handler", "Signal Dispatcher"} {
			if diff := cmp.Diff(want[name], got[name]); diff != "" || len(want[name]) == 0 {
				t.Errorf("%s (-jstack +corewalk):\n%s", name, diff)
			}
		}
	})
}

func TestDeadlockSectionEqualsJstack(t *testing.T) {
	core := testbed.JDK(t, "17").Idle(t, testbed.Scenario{Dir: "java/incident"})
	// Addresses are left out, since jstack also has that of the VM's own monitor.
	section := func(dump string) string {
		_, text, _ := strings.Cut(dump, "Found one Java-level deadlock:")
		text, _, _ = strings.Cut(text, "Found 1 deadlock.")
		return regexp.MustCompile(`0x[0-9a-f]+`).ReplaceAllString(text, "0x")
	}
	got, want := section(testbed.Run(t, "stacks", core.Path, "--format", "jstack").Stdout), section(core.ThreadDump)
	if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(want, "Java stack information") {
		t.Errorf("(-jstack +corewalk):\n%s", diff)
	}
}
