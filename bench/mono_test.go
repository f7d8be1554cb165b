//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/testbed"
)

func TestMonoStacks(t *testing.T) {
	mono := testbed.Mono(t, "6.8")
	core := mono.Crash(t, testbed.Scenario{Dir: "csharp/crashes", Args: []string{"layers"}, NoThreadDump: true}).Path
	gdb := command{
		name: "gdb, thread apply all bt",
		argv: []string{testbed.Tool(t, "gdb", "gdb"), "-nx", "-batch", "-ex", "thread apply all bt", mono.Binary, core},
		want: "abort",
	}
	compare(t, "`stacks`, core of a crashed Mono 6.8", corewalk(t, "Acme.Crashes.Checkout", "stacks", core), gdb, "10×")
}
