package mono_test

import (
	"fmt"
	"testing"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestOwnFrameIsInTheEntryAssembly(t *testing.T) {
	s := testbed.Scenario{Dir: "csharp/layers", Flags: []string{"--debug"}, NoThreadDump: true}
	want := map[string]string{
		"entry":  fmt.Sprintf("in Pool.Borrow, from Shop.Order (Layers.cs:%d)", s.Line(t, "order")),
		"module": fmt.Sprintf("in Pool.Borrow, from Repository.Load (Repository.cs:%d)", s.Line(t, "load")),
	}
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, s).Path
		for _, target := range []string{core, testbed.Pack(t, core)} {
			got := map[string]string{}
			for _, thread := range testbed.JSON[report.Stacks](t, "stacks", target).Threads {
				got[thread.Name] = digest.Where(&thread)
			}
			for name, place := range want {
				if got[name] != place {
					t.Errorf("%s: %s is %s, want %s", target, name, got[name], place)
				}
			}
		}
	})
}
