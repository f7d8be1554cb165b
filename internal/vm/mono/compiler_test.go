package mono_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"corewalk/internal/inspect"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// bigSource returns a C# file that keeps a compiler busy for some seconds.
func bigSource(t *testing.T) string {
	var source strings.Builder
	source.WriteString("using System; using System.Collections.Generic; using System.Linq;\n")
	for i := range 3000 {
		fmt.Fprintf(&source, `class C%d<T> { IEnumerable<string> M(Dictionary<int, T> d) {
			foreach (var p in d.Where(x => x.Key > %[1]d).OrderBy(x => x.Key).Select(x => new { x.Key, N = $"{x.Value}" }))
				try { yield return p.N + p.Key; } finally { Console.WriteLine(p); } } }`+"\n", i)
	}
	path := filepath.Join(t.TempDir(), "big.cs")
	if err := os.WriteFile(path, []byte(source.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type tally struct{ stacks, complete, frames, named int }

func (total *tally) add(t *testing.T, thread *report.Thread) {
	if total.stacks++; thread.Complete {
		total.complete++
	} else {
		t.Logf("%s: %s", thread.Label(), thread.Problem)
	}
	for _, frame := range thread.Frames {
		// Code outside any library that was not recognised counts as a managed frame without a name.
		if frame.Managed() || frame.Module == "" && frame.Kind == report.FrameNative {
			if total.frames++; frame.Class != "" && frame.Function != "" {
				total.named++
			}
		}
	}
}

// openOnceStarted opens a Mono process as soon as it runs managed code. Layouts are resolved on
// opening, and a runtime that is still starting has nothing to prove them by.
func openOnceStarted(t *testing.T, pid int) *inspect.Target {
	const mostTries = 600
	for range mostTries {
		time.Sleep(100 * time.Millisecond)
		target, err := inspect.Open(context.Background(), inspect.Source{PID: pid})
		if err != nil {
			t.Fatal(err)
		}
		got, err := target.Stacks(context.Background(), inspect.StacksOptions{})
		if err == nil && len(got.Gaps) == 0 && slices.ContainsFunc(got.Threads[0].Frames, func(f report.Frame) bool { return f.Function == "Main" }) {
			return target
		}
		_ = target.Close()
	}
	t.Fatal("the compiler never reached Main")
	return nil
}

// sample stops a compiler at random instants, and starts it again whenever it is done.
func (total *tally) sample(t *testing.T, mono *testbed.Runtime, compiler string, instants int) {
	source, random := bigSource(t), rand.New(rand.NewPCG(1, 2))
	s := testbed.Scenario{NoReady: true, Command: []string{"mono", compiler, "-target:library", "-out:big.dll", source}}
	for instants > 0 {
		process := mono.Start(t, s)
		target := openOnceStarted(t, process.Pid)
		for ; instants > 0; instants-- {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			got, err := target.Stacks(context.Background(), inspect.StacksOptions{})
			if err != nil || !process.Alive() {
				break
			}
			for _, thread := range got.Threads {
				total.add(t, &thread)
			}
			for _, gap := range got.Gaps {
				t.Logf("%+v", gap)
			}
		}
		_ = target.Close()
		process.Kill()
	}
}

func TestCompilerAtRandomInstants(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		compiler, instants := "csc.exe", 50 // Roslyn, which uses several threads
		if mono.Version == "6.8" {
			compiler, instants = "mcs.exe", 200
		}
		if testbed.Thorough() {
			instants = 1000
		}
		var total tally
		total.sample(t, mono, filepath.Join(mono.Home, "lib/mono/4.5", compiler), instants)
		t.Logf("%+v", total)
		if total.frames < 5*instants || total.complete*1000 < total.stacks*995 || total.named*100 < total.frames*99 {
			t.Errorf("want 99.5%% of stacks complete, and 99%% of managed frames named: %+v", total)
		}
	})
}
