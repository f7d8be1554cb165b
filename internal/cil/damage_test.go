package cil_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/check"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/disasm"
	"corewalk/internal/cil/sym"
	"corewalk/internal/testbed"
)

// variants yields data cut off at many lengths, and with a few bytes changed.
func variants(data []byte, each func(damaged []byte, cut bool)) {
	count := 150
	if testbed.Thorough() {
		count = 3000
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		each(data[:random.IntN(len(data))], true)
		changed := slices.Clone(data)
		for range 1 + random.IntN(20) {
			changed[random.IntN(len(changed))] = []byte{0, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		each(changed, false)
	}
}

// modestly fails the test if work allocates far more than files of a few kilobytes explain.
func modestly(t *testing.T, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Fatalf("%d bytes were allocated", allocated)
	}
}

func TestDamagedAssemblies(t *testing.T) {
	variants(ciltest.Read(t, ciltest.SamplePath(t, testbed.EmbeddedPDB)), func(data []byte, cut bool) {
		modestly(t, func() {
			img, err := cil.Open(data)
			if err != nil {
				return
			}
			symbols, _ := sym.Embedded(img)
			gaps, err := disasm.Write(t.Context(), io.Discard, img, disasm.Options{Symbols: symbols})
			if err != nil && !errors.Is(err, cil.ErrTooCostly) {
				t.Fatal(err)
			}
			result := check.Image(img, func(*cil.Image, cil.Assembly) *cil.Image { return nil })
			if cut && (len(gaps) == 0 || len(result.Problems) == 0) {
				t.Errorf("cut to %d bytes, it has %d gaps and %d problems", len(data), len(gaps), len(result.Problems))
			}
		})
	})
}

func TestDamagedSymbols(t *testing.T) {
	for i, format := range []testbed.Symbols{testbed.PortablePDB, testbed.MDB} {
		path := ciltest.SamplePath(t, format)
		img := ciltest.Open(t, path)
		variants(ciltest.Read(t, sym.Beside(path)[i]), func(data []byte, _ bool) {
			modestly(t, func() {
				if symbols, err := sym.Parse(data); err == nil {
					var out strings.Builder
					if _, err := disasm.Write(t.Context(), &out, img, disasm.Options{Symbols: symbols}); err != nil || !strings.Contains(out.String(), "end of class Acme.Program") {
						t.Fatalf("damaged symbols cost the code: %v", err)
					}
				}
			})
		})
	}
}
