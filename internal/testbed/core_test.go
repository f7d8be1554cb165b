package testbed

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func TestCoreThatFailsItsCheckIsNotKept(t *testing.T) {
	rt := Native(t)
	var runs, firstGood int
	// The folder's name makes the scenario a new one in every run of the test.
	s := Scenario{Args: []string{t.TempDir()}, Check: func(core *Core) error {
		if core.Pid < firstGood {
			return errors.New("too early")
		}
		return nil
	}}
	take := func(_, dir string) *Core {
		runs++
		check(t, os.Mkdir(dir, 0o755))
		return &Core{Pid: runs}
	}

	firstGood = 13
	if _, err := rt.cachedCore(t, "checked", s, take); err == nil || !strings.Contains(err.Error(), "too early") {
		t.Fatalf("after %d bad cores the error is %v", runs, err)
	}
	for range 2 {
		core, err := rt.cachedCore(t, "checked", s, take)
		check(t, err)
		if core.Pid != firstGood || runs != firstGood {
			t.Errorf("got the core of run %d after %d runs, want the first good one, made once", core.Pid, runs)
		}
	}
}
