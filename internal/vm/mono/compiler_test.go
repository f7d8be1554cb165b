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
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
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

type tally struct{ instants, inMain, withGaps, stacks, complete, frames, named int }

func (total *tally) add(t *testing.T, thread *report.Thread) {
	if total.stacks++; thread.Complete {
		total.complete++
	} else {
		t.Logf("%s: %s", thread.Label(), thread.Problem)
	}
	for _, frame := range thread.Frames {
		// Code outside any library that was not recognised counts as a managed frame without a name.
		if frame.Managed() || frame.Module == "" && frame.Kind == model.FrameNative {
			if total.frames++; frame.Class != "" && frame.Function != "" {
				total.named++
			}
		}
	}
}

func inMain(got *report.Stacks) bool {
	return slices.ContainsFunc(got.Threads, func(thread report.Thread) bool {
		return slices.ContainsFunc(thread.Frames, func(f report.Frame) bool { return f.Function == "Main" })
	})
}

// openOnceStarted opens a Mono process as soon as it runs managed code. Layouts are resolved on
// opening, and a runtime that is still starting has nothing to prove them by.
func openOnceStarted(t *testing.T, process *testbed.Process) *inspect.Target {
	for ; process.Alive(); time.Sleep(20 * time.Millisecond) {
		target, err := inspect.Open(context.Background(), source.Spec{PID: process.Pid})
		if err != nil {
			t.Fatal(err)
		}
		got, err := target.Stacks(context.Background(), inspect.StacksOptions{})
		if err == nil && len(got.Gaps) == 0 && inMain(got) {
			return target
		}
		_ = target.Close()
	}
	t.Fatalf("the compiler was never seen in Main:\n%s", process.Output())
	return nil
}

// sample stops a compiler at random instants, and starts it again whenever it is done.
func (total *tally) sample(t *testing.T, mono *testbed.Runtime, compiler string, instants int) {
	source, random := bigSource(t), rand.New(rand.NewPCG(1, 2))
	s := testbed.Scenario{NoReady: true, Command: []string{"mono", compiler, "-target:library", "-out:big.dll", source}}
	for total.instants < instants {
		process := mono.Start(t, s)
		target := openOnceStarted(t, process)
		for total.instants < instants {
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			got, err := target.Stacks(context.Background(), inspect.StacksOptions{})
			// Until it has written its output, the compiler is in Main and can be read.
			if output, _ := os.Stat(filepath.Join(process.Dir, "big.dll")); output != nil && output.Size() > 0 {
				break
			}
			if err != nil {
				t.Fatalf("%v\n%s", err, process.Output())
			}
			total.addInstant(t, got)
		}
		_ = target.Close()
		process.Kill()
	}
}

func (total *tally) addInstant(t *testing.T, got *report.Stacks) {
	total.instants++
	if inMain(got) {
		total.inMain++
	}
	if len(got.Gaps) > 0 {
		total.withGaps++
		t.Logf("%+v", got.Gaps)
	}
	for _, thread := range got.Threads {
		total.add(t, &thread)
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
		// A stack that breaks off is a gap, and may lose Main. Nothing else may.
		if broken := total.stacks - total.complete; total.withGaps > broken || total.inMain < instants-broken {
			t.Errorf("want Main and no gap at every instant whose stacks are complete: %+v", total)
		}
	})
}
