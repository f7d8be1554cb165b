package resolve

import (
	"path/filepath"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/testbed"
)

// A statement that the compiler removed keeps its point, with a native offset of -1.
func TestDeadCodeGetsNoFrames(t *testing.T) {
	points := []byte{10, 20, 8, 21, 8, 62} // IL 5 at 10, IL 9 at -1, IL 13 at 30
	m, err := parseAOTMap(append([]byte{1, 7, 0, 0, byte(len(points))}, points...))
	if err != nil {
		t.Fatal(err)
	}
	for native, want := range map[int]int{3: 0, 12: 5, 30: 13} {
		if got, err := m.ilOffset(cil.Token(7), NoIndex, native); got != want || err != nil {
			t.Errorf("at %d: got %d, %v; want %d", native, got, err, want)
		}
	}
}

func FuzzAOTMap(f *testing.F) {
	dir := ciltest.Mono(f).Build(f, testbed.Scenario{Dir: "cil/traces", Script: "mono --aot=msym-dir=app.msym traces.exe Steps.dll"})
	for _, path := range ciltest.Files(f, dir, ".msym") {
		f.Add(ciltest.Read(f, path))
	}
	img := ciltest.Open(f, filepath.Join(dir, "traces.exe"))
	f.Fuzz(func(_ *testing.T, data []byte) {
		m, _ := parseAOTMap(data)
		m.fits(img)
		for method := range m {
			_, _ = m.ilOffset(method, NoIndex, 40)
		}
	})
}
