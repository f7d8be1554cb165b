package text

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func TestLayout(t *testing.T) {
	modules := &report.Modules{Target: rendertest.Crash().Target, Modules: []report.Module{
		{Name: "libshop.so", Start: 0x7f00, BuildID: "0123456789abcdef", File: "/app/libshop.so", Symbols: "symtab", DebugFile: "/debug/shop.debug"},
		{Name: "libjvm.so", Start: 0x8f00, InTarget: true, Symbols: "dynsym", Missing: "/jdk/libjvm.so was not found", Cost: "only exported functions have names"},
		{Name: "libz.so.1", Start: 0x9f00, Symbols: "none", Missing: "/lib/libz.so.1 is another build", Cost: "its frames have no names"},
	}}
	escapes := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for name, write := range map[string]func(*Printer){
		"crash.txt":   func(p *Printer) { p.Triage(rendertest.Crash(), "core.4711"); p.Gaps(rendertest.Crash().Gaps) },
		"busy.txt":    func(p *Printer) { p.Triage(rendertest.Busy(), "4711") },
		"stacks.txt":  func(p *Printer) { p.Stacks(rendertest.Stacks()) },
		"modules.txt": func(p *Printer) { p.Modules(modules) },
	} {
		bare, colored := printed(Options{}, write), printed(Options{Color: true}, write)
		rendertest.Golden(t, name, bare)
		if colored == bare || escapes.ReplaceAllString(colored, "") != bare {
			t.Errorf("%s: colour must add styles and nothing else:\n%s", name, colored)
		}
	}
}

func TestTriageCountsTheCyclesThatItLeavesOut(t *testing.T) {
	answer := rendertest.Busy()
	cycle := report.Deadlock{Threads: []string{"a"}, IDs: []int64{99}, Locks: []report.LockID{{Class: "L"}}}
	answer.Deadlocks = slices.Repeat([]report.Deadlock{cycle}, digest.MaxCycles+2)
	if got := printed(Options{}, func(p *Printer) { p.Triage(answer, "4711") }); !strings.Contains(got, "2 more cycles: corewalk locks 4711") {
		t.Error(got)
	}
}

func TestADeadlockBesideACrashHasItsOwnTitle(t *testing.T) {
	answer := rendertest.Crash()
	answer.Deadlocks = []report.Deadlock{{Threads: []string{"a"}, IDs: []int64{99}, Locks: []report.LockID{{Class: "L"}}}}
	if got := printed(Options{}, func(p *Printer) { p.Triage(answer, "core") }); !regexp.MustCompile(`Besides, there is a deadlock:\s+"a" +waits for`).MatchString(got) {
		t.Error(got)
	}
}
