package hotspot_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// The long form also has a stripped libjvm.
func TestStubsHaveTheirOwnNames(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		scenario := testbed.Scenario{Dir: "java/stubs"}
		if jdk.Major > 8 {
			scenario.Flags = []string{"--add-opens=java.base/java.util.zip=ALL-UNNAMED"}
		}
		core, pack := jdk.Crash(t, scenario), filepath.Join(t.TempDir(), "pack")
		const name = "updateBytesCRC32"
		if !strings.Contains(core.Output, name) {
			t.Fatalf("the JVM blames another frame:\n%s", core.Output)
		}
		if result := testbed.Run(t, "pack", core.Path, "-o", pack); strings.Contains(result.Stdout, "does not answer exactly") {
			t.Error(result.Stdout)
		}
		for _, target := range []string{pack, core.Path} {
			if summary := testbed.JSON[report.Triage](t, "triage", target).Verdict.Summary; !strings.Contains(summary, name) {
				t.Errorf("%s: %s", target, summary)
			}
		}
		frames := testbed.JSON[report.Stacks](t, "stacks", core.Path, "--thread", "main").Threads[0].Frames
		number := slices.IndexFunc(frames, func(f report.Frame) bool { return f.AtFault })
		if own := frames[number].Function; !strings.Contains(own, name) || !strings.Contains(core.Output, own) {
			t.Fatalf("%+v is at fault", frames[number])
		}
		place := testbed.JSON[report.What](t, "what", core.Path, frames[number].PC.String()).Places[0]
		frame := testbed.JSON[report.FrameDetail](t, "frame", core.Path, "main", strconv.Itoa(number))
		current := slices.IndexFunc(frame.Instructions, func(in report.Instruction) bool { return in.Current })
		if !strings.Contains(place.Summary, name) || current != 6 || frame.Instructions[current].Address != frame.PC || !slices.Equal(place.Instructions, frame.Instructions) {
			t.Errorf("what says %+v, and frame %+v", place, frame.Instructions)
		}
	})
}
