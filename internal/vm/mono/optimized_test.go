package mono_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// Optimized code keeps values on the evaluation stack between statements, where the JIT records no offsets.
func TestLinesOfOptimizedCallers(t *testing.T) {
	scenario := testbed.Scenario{Dir: "cil/traces", Symbols: testbed.EmbeddedPDB, CompilerFlags: []string{"-optimize"}, Args: []string{"wait"}}
	want := []int{scenario.Line(t, "wait")}
	for marker := 2; marker <= 12; marker++ {
		want = append(want, scenario.Line(t, strconv.Itoa(marker)))
	}
	var got []int
	for _, thread := range whole(t, "stacks", testbed.Mono(t, "6.12").Idle(t, scenario).Path).Threads {
		for _, frame := range thread.Frames {
			if strings.HasPrefix(frame.Class, "Acme.") && frame.Function != "Later" {
				got = append(got, frame.Line)
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("lines are %v, want %v", got, want)
	}
}
