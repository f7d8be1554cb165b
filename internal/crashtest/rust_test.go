package crashtest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var renewRustPacks = flag.Bool("renew-rust", false, "make the packs of TestRustPacks again")

const newRust, oldRust = "rust=1.96", "rust=1.63"

// rustPanics has the text of each way to panic.
var rustPanics = map[string]string{
	"literal":   `"the depot is closed"`,
	"formatted": `"shelf 41 is full"`,
	"unwrapped": "\"called `Option::unwrap()` on a `None` value\"",
	"expected":  `"a count: ParseIntError { kind: InvalidDigit }"`,
	"indexed":   `"index out of bounds: the len is 3 but the index is 41"`,
}

func buildRust(t *testing.T, compiler, flags string) string {
	t.Helper()
	return buildFatal(t, compiler+" -C linker=gcc --edition 2021 --crate-type cdylib -o built panics.rs "+flags)
}

// rustDeaths words the panics by a form, which is given the text and the way.
func rustDeaths(form string) map[string]death {
	deaths := map[string]death{"allocation": {model.CauseOutOfMemory, `out of memory (a Rust allocation failed) in …`}, "aborts": {model.CauseAbort, `abort in …`}}
	for way, text := range rustPanics {
		deaths[way] = death{model.CauseException, fmt.Sprintf("Rust panic %[1]s"+form, text, way)}
	}
	deaths["hooked"] = death{model.CauseException, `Rust panic "shelf 41 is full" …panics.rs:{rust-formatted}…`}
	return deaths
}

const (
	stoppedWithNames = " in panics::%[2]s (panics.rs:{rust-%[2]s})"
	stoppedStripped  = " at panics.rs:{rust-%[2]s} in built+…"
	unwoundWithNames = ", probably in panics::%[2]s (panics.rs:{rust-%[2]s}), unwound to provoke…"
	unwoundStripped  = ", probably at panics.rs:{rust-%[2]s}, unwound to provoke…"
	strippedRust     = "-O -C strip=symbols"
)

func TestRust(t *testing.T) {
	t.Parallel()
	if !testbed.Thorough() {
		t.Skip("Rust's compiler is large")
	}
	// From 1.81, a panic may unwind as far as an extern "C" function. Before, it found no frame to stop at, and left the stack whole.
	for release, forms := range map[string][2]string{oldRust: {stoppedWithNames, stoppedStripped}, newRust: {unwoundWithNames, unwoundStripped}} {
		for flags, form := range map[string]string{
			"-g": forms[0], strippedRust: forms[1], "-g -C panic=abort": stoppedWithNames, strippedRust + " -C lto -C panic=abort": stoppedStripped,
		} {
			t.Run(release+" "+flags, func(t *testing.T) {
				wantDeaths(t, testbed.Native(t), buildRust(t, testbed.CondaTool(t, release, "rustc"), flags), rustDeaths(form))
			})
		}
	}
	onHosts(t, func(t *testing.T, rt *testbed.Runtime) {
		wantDeaths(t, rt, buildRust(t, testbed.CondaTool(t, newRust, "rustc"), "-g"), rustDeaths(unwoundWithNames), "formatted")
	})
}

// TestRustPacks needs no compiler. Its packs must be renewed when the lines of panics.rs move.
func TestRustPacks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ release, way, form string }{
		"rust-unwound.pack": {newRust, "formatted", unwoundStripped},
		"rust-stopped.pack": {oldRust, "expected", stoppedStripped},
	} {
		pack := filepath.Join("testdata", name)
		if *renewRustPacks {
			core := testbed.Native(t).Crash(t, loading(buildRust(t, testbed.CondaTool(t, c.release, "rustc"), strippedRust), c.way))
			if data, err := os.ReadFile(testbed.Pack(t, core.Path)); err != nil || os.WriteFile(pack, data, 0o644) != nil {
				t.Fatalf("can't write %s: %v", pack, err)
			}
		}
		rustDeaths(c.form)[c.way].check(t, testbed.JSON[report.Triage](t, pack), "")
	}
}
