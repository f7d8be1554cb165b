package mono

import (
	"regexp"
	"strconv"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
)

// Frames parks a thread in each kind of frame. Its plugin is hidden under other names, so that only
// the bytes which the program loaded can lead to lines.
func Frames(symbols testbed.Symbols) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/frames", Symbols: symbols, NoThreadDump: true, Script: `mkdir hidden; mv plugin.dll hidden/assembly
		for f in plugin.dll.mdb plugin.pdb; do if [ -e $f ]; then mv $f hidden/${f##*.}; fi; done; touch hidden/mdb`}
}

// A thread that runs freed code is never said to be in a trampoline, though the runtime's table may have dropped the code.
func TestForgottenCodeIsNoTrampoline(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, Frames(testbed.MDB))
		guide, freed := openCore(t, core.Path).Snapshot(nil, &model.Gaps{}).Guide(&process.Thread{}), 0
		for _, match := range regexp.MustCompile(`freed (0x\w+)`).FindAllStringSubmatch(core.Output, -1) {
			pc, _ := strconv.ParseUint(match[1], 0, 64)
			stack := []unwind.Frame{{Regs: arch.Regs{PC: mem.Addr(pc) + 4}, Interrupted: true}}
			_, _ = guide.Step(stack) // it sets the frame's code, though there is no caller
			switch at := callstack.SiteOf(&stack[0]); {
			case at == nil:
			case at.Unit.Freed:
				freed++
			case at.Unit.Stub != "":
				t.Errorf("%#x is in the stub %s", pc, at.Unit.Stub)
			}
		}
		if freed < 25 {
			t.Errorf("only %d of 50 dynamic methods are known to be freed", freed)
		}
	})
}
