package crashlog

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/locate"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
	"corewalk/internal/vm"
)

// FuzzQuestions asks a log all that it answers, with the files of its seed at hand.
func FuzzQuestions(f *testing.F) {
	core := testbed.JDK(f, "17").Crash(f, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}})
	seeds, _ := filepath.Glob(filepath.Join(testbed.Root(), "testdata", "logs", "*.log"))
	for _, path := range append(seeds, filepath.Join(core.Dir, fmt.Sprintf("hs_err_pid%d.log", core.Pid))) {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		format, known := formatOf(data)
		if !known {
			return
		}
		log, err := format.Parse(data, vm.LogFiles{Folder: core.Dir})
		if err != nil {
			return
		}
		s := &Source{log: log, options: locate.Options{Symbols: []string{core.Dir}}}
		defer s.Close()
		snapshot, err := s.Snapshot(t.Context(), source.Request{Health: true})
		if err != nil {
			t.Fatal(err)
		}
		if crash := snapshot.Crash; crash != nil && crash.Thread != nil {
			for call := range min(len(crash.Thread.Frames), 3) {
				_, _, _ = s.Frame(t.Context(), crash.Thread.Name, call)
			}
		}
		var locations []source.Location
		for _, register := range log.Context().Registers {
			locations = append(locations, source.Location{Offset: register.Value})
		}
		_, _, _ = s.Places(t.Context(), locations, source.PlaceOptions{Instructions: 2, Bytes: 16})
		_, _, _, _ = s.Modules(t.Context())
		_, _, _ = s.State(t.Context(), true)
		s.Target()
	})
}
