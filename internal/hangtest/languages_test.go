package hangtest

import (
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// wantLocksOfLanguages runs each "PROGRAM WAY" that a script builds. Its gap must name a lock; with no name it must have no gap.
func wantLocksOfLanguages(t *testing.T, script string, locks map[string]string) {
	t.Helper()
	for command, lock := range locks {
		t.Run(command, func(t *testing.T) {
			s := testbed.Scenario{Dir: "c/languages", Script: script, Command: strings.Fields(command)}
			core := testbed.Native(t).Idle(t, s).Path
			if lock == "" {
				wantAllClear(t, core)
			} else {
				wantUnowned(t, core, lock)
			}
		})
	}
}

func TestLocksOfStrippedLibrariesAreGaps(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "g++", "g++")
	glib := testbed.Tool(t, "libglib2.0-0", "/usr/lib/x86_64-linux-gnu/libglib-2.0.so.0")
	script := `g++ -O2 -s -static -o static languages.cc
		g++ -O2 -s -static-libstdc++ -fopenmp -DWITH_GLIB -o dynamic languages.cc ` + glib
	wantLocksOfLanguages(t, script, map[string]string{
		"static guard": "C++ static", "static spin": "pthread_spinlock_t", "static healthy": "",
		"dynamic guard": "C++ static", "dynamic gmutex": "utex", "dynamic bit": "bit lock", "dynamic openmp": "OpenMP", "dynamic healthy": "",
	})
}

func TestLocksOfRustAreGaps(t *testing.T) {
	t.Parallel()
	if !testbed.Thorough() {
		t.Skip("Rust's compiler is large")
	}
	script := testbed.Tool(t, "rustc", "rustc") + " -O -o named languages.rs; strip -o stripped named"
	wantLocksOfLanguages(t, script, map[string]string{
		"named mutex": "Mutex", "named write": "RwLock", "named read": "RwLock", "named once": "Once", "named healthy": "",
		"stripped mutex": "mutex", "stripped write": "RwLock", "stripped read": "RwLock", "stripped healthy": "",
	})
}

func TestMonoCycleThroughSignalAndWait(t *testing.T) {
	t.Parallel()
	inEachMonoMode(t, "signal and wait", func(t *testing.T, core string) { wantCycles(t, core, "holder:monitor taker:library") })
}
