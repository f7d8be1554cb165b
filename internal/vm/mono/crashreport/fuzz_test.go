package crashreport

import (
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/testbed"
	"corewalk/internal/vm"
)

func FuzzReports(f *testing.F) {
	core := testbed.Mono(f, "6.12").Crash(f, testbed.Scenario{Dir: "csharp/crashes", Args: []string{"layers"}, NoThreadDump: true})
	paths, _ := filepath.Glob(filepath.Join(core.Dir, "mono_crash.*.json"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(core.Output))
	f.Add([]byte(`{"protocol_version":"0","threads":[{"is_managed":true,"crashed":true,"exceptions":[{"type":"E","managed_frames":[{"guid":"x"}]}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []vm.LogFormat{JSONFormat(), ConsoleFormat()} {
			format.Is(data)
			log, err := format.Parse(data, vm.LogFiles{Folder: core.Dir})
			if err != nil {
				continue
			}
			outcome := log.Outcome(nil)
			if thread := outcome.Reporter; thread != nil && thread.AtFault != nil && *thread.AtFault >= len(thread.Frames) {
				t.Fatalf("frame %d of %d is at fault", *thread.AtFault, len(thread.Frames))
			}
			log.Target()
			log.Threads(outcome.Reporter)
			log.Program()
			log.State(true)
			log.Assemblies()
		}
	})
}
