package mono

import (
	"math/rand/v2"
	"testing"
	"time"

	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

func walkAll(p *process.Process, s *Snapshot, threads []process.Thread) []vm.Stack {
	walker, stacks := unwind.New(p), make([]vm.Stack, len(threads))
	for i := range threads {
		stacks[i] = vm.Stack{Thread: &threads[i], Stack: walker.Walk(&threads[i], s.Guide(&threads[i]))}
	}
	return stacks
}

// The program collects all the time, so many instants find threads that have been asked to stop.
func TestCollectionsAreNoStall(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		p, err := live.Open(mono.Start(t, testbed.Scenario{Dir: "csharp/locks", Args: []string{"busy"}}).Pid, process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		runtime, err := Open(p)
		for random, i := rand.New(rand.NewPCG(1, 2)), 0; i < 200 && err == nil; i++ {
			time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
			err = p.Pause(func(threads []process.Thread) error {
				s := runtime.Snapshot(threads).(*Snapshot)
				stacks := walkAll(p, s, threads)
				if stall := s.Stall(stacks); stall != nil || s.Diagnose(stacks, nil) != nil {
					t.Errorf("a healthy process has a stall or a crash: %+v", stall)
				}
				return nil
			})
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
