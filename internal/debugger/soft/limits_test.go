package soft

import (
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// expectProblem checks that the last stop has a problem with some words, or for "" that it has none.
func (s *subject) expectProblem(want string) {
	s.t.Helper()
	if got := s.stop.Problem; !strings.Contains(got, want) || want == "" && got != "" {
		s.t.Errorf("the stop has the problem %q, want %q", got, want)
	}
}

func TestStepSaysWhenItCannotGoIn(t *testing.T) {
	s := build(t, testbed.Mono(t, "5.14"), testbed.EmbeddedPDB)
	s.launch("loop")
	s.set(s.at("call"), Terms{})
	s.runTo("call")
	s.stepTo(Into, "end-for")
	s.expectProblem("passed over")
	s.stepTo(Over, "for")
	s.expectProblem("")
}

func TestStepSaysWhenItLosesAnAwait(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := build(t, mono, testbed.MDB)
		s.launch("moved")
		s.set(s.at("before"), Terms{})
		s.runTo("before")
		s.stepTo(Over, "await")
		s.expectProblem("")
		s.stepTo(Over, "result")
		s.expectProblem("can't follow an await")
	})
}

func TestAnOldMonoSaysOnceThatItCanMissHits(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := build(t, mono, testbed.MDB)
		s.launch("threads")
		s.set("Shop.Main", Terms{})
		s.set(s.at("sum"), Terms{})
		s.runTo("main")
		s.expectProblem("")
		s.runTo("sum")
		if mono.Version == "6.12" {
			s.expectProblem("")
		} else {
			s.expectProblem("Hits may be missed")
		}
		s.runTo("sum")
		s.expectProblem("")
	})
}
