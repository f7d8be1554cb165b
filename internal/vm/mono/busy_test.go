package mono

import (
	"math/rand/v2"
	"testing"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/testbed"
)

// Busy is a program whose threads contend for locks and collect all the time, so that many instants
// find some blocked, or asked to stop.
func Busy(flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/locks", Args: []string{"busy"}, Flags: flags}
}

// AtManyInstants calls look at random moments, and returns how often.
func AtManyInstants(look func()) int {
	random, instants := rand.New(rand.NewPCG(1, 2)), 50
	if testbed.Thorough() {
		instants = 1000
	}
	for range instants {
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		look()
	}
	return instants
}

func TestCollectionsAreNoStall(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		p, err := live.Open(mono.Start(t, Busy()).Pid, process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		runtime, err := Open(p)
		if err != nil {
			t.Fatal(err)
		}
		AtManyInstants(func() {
			if err := p.Pause(func(threads []process.Thread) error {
				s := runtime.Snapshot(threads, &model.Gaps{})
				stacks := walkAll(p, s, threads)
				if stall, crash := s.Stall(stacks), s.Diagnose(stacks, nil); stall != nil || crash != nil {
					t.Errorf("a healthy process has the stall %+v, or the crash %+v", stall, crash)
				}
				return nil
			}); err != nil {
				t.Fatal(err)
			}
		})
	})
}
