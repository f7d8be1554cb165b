package mono_test

import (
	"fmt"
	"testing"

	"corewalk/internal/testbed"
)

// Every way begins with many collections, which must not count once they are over.
func TestCollectorThrashes(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		thrash := testbed.Scenario{Dir: "csharp/thrash", Env: []string{"MONO_GC_PARAMS=major=marksweep"}}
		for how, want := range map[string]string{
			"request": fmt.Sprintf("gc_thrash: * full collections took *%% of the last *, because of calls of GC.Collect*Thrash.cs:%d*", thrash.Line(t, "request")),
			"large":   "gc_thrash: * full collections took *% of the last *",
			"young":   "", "rest": "",
		} {
			if mono.Version == "6.8" || how == "large" || testbed.Thorough() {
				t.Run(how, func(t *testing.T) { wantFinding(t, fmt.Sprint(mono.Start(t, thrash.With(how)).Pid), want) })
			}
		}
	})
}
