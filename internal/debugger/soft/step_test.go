package soft

import (
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func TestStepsLandOnTheRightLines(t *testing.T) {
	eachBuild(t, func(_ *testing.T, s *subject) {
		s.launch("loop")
		s.set(s.at("total"), Terms{})
		s.runTo("total")
		s.stepTo(Over, "for", "call")
		s.stepTo(Into, "add", "sum")
		s.stepTo(Over, "return")
		s.stepTo(Out, "call")
		s.stepTo(Over, "end-for", "for", "call", "end-for")
		s.expect("total", "1", "i", "1")

		s.set(s.at("print"), Terms{})
		s.runTo("print")
		s.stepTo(Into, "after-print", "add-text") // through the framework, with or without its symbols
		s.expect("calls", "10")
	})
}

func TestStepOntoABreakpointCountsOnce(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("loop")
		s.set(s.at("call"), Terms{Temporary: true})
		s.set(s.at("add"), Terms{})
		s.set(s.at("sum"), Terms{})
		s.runTo("call")
		for _, step := range []struct {
			depth  Depth
			marker string
		}{{Into, "add"}, {Over, "sum"}} {
			s.must(s.Step(s.stop.Thread.ID, 0, step.depth))
			s.expectStop(model.StopBreakpoint, step.marker)
		}
		s.runTo("add")
		s.runTo("sum")
		s.expect("b", "1")
		for _, b := range s.Breakpoints() {
			if b.Hits != 2 {
				t.Errorf("%s has %d hits in two calls", b.Location, b.Hits)
			}
		}
	})
}

func TestStepIntoACallback(t *testing.T) {
	eachBuild(t, func(_ *testing.T, s *subject) {
		s.launch("moved")
		s.set(s.at("foreach"), Terms{Temporary: true})
		s.runTo("foreach")
		s.stepTo(Into, "foreach", "lambda")
		s.expect("item", "1")
	})
}

func TestStepOverAwait(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := build(t, mono, testbed.PortablePDB)
		s.launch("moved")
		s.set(s.at("before"), Terms{})
		s.runTo("before")
		s.stepTo(Over, "await", "awaited")
	})
}

func TestStepOutOfAnOlderFrame(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("loop")
		s.set(s.at("sum"), Terms{Temporary: true})
		s.runTo("sum")
		s.must(s.Step(s.stop.Thread.ID, 1, Out))
		if stop := s.await().Stop; stop == nil || stop.Thread.Frames[0].Function != "Main" {
			t.Errorf("got %+v, want a stop in Main", stop)
		}
	})
}
