//go:build linux

package targettest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

var makeExamples = flag.Bool("make-examples", false, "make the example packs that are absent")

// example is a committed pack. It is never made again: it stands for the packs that users have kept.
type example struct {
	name string
	core func(*testing.T) *testbed.Core
	// truths are facts that the program is known to have, as facts spells them.
	truths []string
}

func examples() []example {
	return []example{
		{"jvm-crash", func(t *testing.T) *testbed.Core {
			return testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}})
		}, []string{"verdict crash SIGSEGV 0x10", "main: record_payment shop.c:16", "main: Shop.checkout Shop.java:15"}},
		{"jvm-deadlock", func(t *testing.T) *testbed.Core {
			return testbed.JDK(t, "17").Idle(t, testbed.Scenario{Dir: "java/transfer", NoThreadDump: true})
		}, []string{"verdict deadlock", "refund: Bank.transfer Bank.java:22", "refund: cents = 1299", "lock held by deposit"}},
		{"mono-crash", func(t *testing.T) *testbed.Core {
			return testbed.Mono(t, "6.8").Crash(t, testbed.Scenario{Dir: "csharp/crashes", Flags: []string{"--debug"}, Args: []string{"layers"}})
		}, []string{"verdict crash SIGSEGV 0x10", ": poke crashes.c:10"}},
	}
}

// facts lists what a pack tells, without the wording and layout that may change between releases.
func facts(t *testing.T, pack string) []string {
	t.Helper()
	triage, stacks := ask(t, "triage", pack), ask(t, "stacks", "--locals", pack)
	if len(triage.Gaps)+len(stacks.Gaps) > 0 {
		t.Errorf("gaps %v and %v", triage.Gaps, stacks.Gaps)
	}
	lines := []string{strings.TrimSpace(fmt.Sprintln("verdict", triage.Verdict.Kind, triage.Verdict.Signal, triage.Verdict.Address))}
	for _, th := range stacks.Threads {
		for _, f := range th.Frames {
			lines = append(lines, f.facts(th.Name+": ")...)
		}
	}
	type locks struct {
		Locks []struct{ Owner struct{ Name string } }
	}
	for _, lock := range testbed.JSON[locks](t, "locks", pack).Locks {
		lines = append(lines, "lock held by "+lock.Owner.Name)
	}
	for _, m := range testbed.JSON[struct{ Modules []struct{ Name string } }](t, "modules", pack).Modules {
		lines = append(lines, "module "+m.Name)
	}
	return lines
}

func (f frame) facts(prefix string) (lines []string) {
	if name := strings.TrimPrefix(f.Class+"."+f.Function, "."); f.Line > 0 {
		lines = append(lines, fmt.Sprintf("%s%s %s:%d", prefix, name, f.File, f.Line))
	} else if name != "" {
		lines = append(lines, prefix+name)
	}
	for _, local := range f.Locals {
		if local.Value != "" {
			lines = append(lines, fmt.Sprintf("%s%s = %s", prefix, local.Name, local.Value))
		}
	}
	return lines
}

func TestExamplesStillTellAllTheyDid(t *testing.T) {
	for _, e := range examples() {
		t.Run(e.name, func(t *testing.T) {
			pack, record := filepath.Join(testbed.Root(), "examples", e.name+".pack"), filepath.Join("testdata", e.name+".txt")
			if _, err := os.Stat(pack); err != nil && *makeExamples {
				succeed(t, "pack", "--locals", e.core(t).Path, "-o", pack)
				must(t, os.WriteFile(record, []byte(strings.Join(facts(t, pack), "\n")+"\n"), 0o644))
			}
			got := facts(t, pack)
			for _, want := range slices.Concat(e.truths, strings.Split(strings.TrimSpace(string(read(t, record))), "\n")) {
				if !slices.Contains(got, strings.TrimSuffix(want, "\r")) {
					t.Errorf("lost: %s", want)
				}
			}
		})
	}
}

// The first release made this pack of c/pileup. It lacks the mutex, since that release did not read it.
func TestOldPackOfACrashStaysWhole(t *testing.T) {
	for _, command := range []string{"triage", "stacks", "locks"} {
		succeed(t, command, "testdata/pileup-v1.pack")
	}
}

func TestWaitsBehindACrashAreAGapOnlyOfLocks(t *testing.T) {
	core := testbed.Native(t).Crash(t, testbed.Scenario{Dir: "c/pileup", CFlags: []string{"-pthread"}, Args: []string{"writer"}}).Path
	succeed(t, "triage", core)
	if gaps := ask(t, "locks", core).Gaps; len(gaps) != 1 {
		t.Errorf("gaps: %+v", gaps)
	}
}
