package unwind_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
)

var busy = testbed.Scenario{Dir: "c/busy"}

func busyBuilds() map[string]string {
	return map[string]string{
		"tables":    "gcc -O2 -g",
		"no tables": "gcc -O2 -fno-asynchronous-unwind-tables" + hardening(),
		"musl":      "musl-gcc -O2",
	}
}

// busyStacks matches what busy.c can have on a stack, of its own functions and signal frames.
const busyStacks = `((leaf )?on_signal )?(<SIGUSR1> )?` +
	`(((((leaf )?aligned )?variable |leaf )?large |(compare )?library |spawn )?round_trip )?main` + `|(leaf )?child|`

func ownFunctions(stack walked) walked {
	own, names := walked{Stack: stack.Stack}, strings.Fields("leaf aligned variable large compare library on_signal child spawn round_trip main")
	for _, call := range stack.calls {
		if call.Signal != "" || slices.Contains(names, call.Function) {
			own.calls = append(own.calls, call)
		}
	}
	return own
}

func TestBusyProgramAtRandomInstants(t *testing.T) {
	instants := 200
	if testbed.Thorough() {
		instants = 20000
	}
	for name, compiler := range busyBuilds() {
		t.Run(name, func(t *testing.T) {
			if name == "musl" {
				testbed.Tool(t, "musl-tools", "musl-gcc")
			}
			running := testbed.Native(t).Start(t, builtBy(busy, compiler))
			p, err := live.Open(running.Pid, process.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer p.Close()
			walker, pauses := unwind.New(p, nil), rand.New(rand.NewPCG(1, 2))
			places, lost, incomplete := map[uint64]bool{}, map[uint64]bool{}, 0
			// On a busy machine the program may not get to run between two instants.
			const fewestPlaces = 10
			looks := 0
			for ; looks < instants || len(places) < fewestPlaces && looks < 100*instants; looks++ {
				time.Sleep(time.Duration(pauses.IntN(200)) * time.Microsecond)
				for i, stack := range walkAll(t, p, walker) {
					own := ownFunctions(stack)
					switch {
					case stack.Err != nil && name != "tables":
						t.Logf("%q: %v", stack, stack.Err)
						lost[uint64(stack.Frames[0].Regs.PC)] = true
						incomplete++
					case stack.Err != nil || !own.matches("("+busyStacks+")") || (i == 0) != strings.HasSuffix(own.String(), "main"):
						t.Errorf("thread %d at %v has stack %q, error %v", i, stack.Frames[0].Regs.PC, stack, stack.Err)
					default:
						places[uint64(stack.Frames[0].Regs.PC)] = true
					}
				}
			}
			t.Logf("%d places, %d incomplete stacks", len(places), incomplete)
			// With no tables, the caller is lost in a stack probe's loop, which a short run may hit often.
			const probeInstructions = 5
			if incomplete > looks/100 && len(lost) > probeInstructions || len(places) < fewestPlaces {
				t.Errorf("%d stacks are incomplete; the program stood at %d places", incomplete, len(places))
			}
		})
	}
}
