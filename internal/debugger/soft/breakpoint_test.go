package soft

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func TestBreakpointsAreHitUntilRemoved(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("loop")
		method, line := s.set("Shop.Add(int, int)", Terms{}), s.set(s.at("return"), Terms{})
		s.runTo("add")
		if !slices.Equal(s.stop.Breakpoints, []int{method.ID}) {
			t.Errorf("hit %v, want %d", s.stop.Breakpoints, method.ID)
		}
		var stack []string
		for _, frame := range s.stop.Thread.Frames {
			stack = append(stack, frame.Class+" "+frame.Function+" "+frame.Signature)
		}
		if want := []string{
			"Acme.Shop Add Acme.Shop.Add(int, int)", "Acme.Shop Loop Acme.Shop.Loop()", "Acme.Shop Main Acme.Shop.Main(string[])",
		}; !slices.Equal(stack, want) || s.stop.Thread.Frames[1].Line != s.line("call") {
			t.Errorf("the stack is %q, called from line %d", stack, s.stop.Thread.Frames[1].Line)
		}
		s.runTo("return")
		s.must(s.Remove(method.ID))
		s.runTo("return")
		s.runTo("return")
		s.expectVariables("int a = 1", "int b = 2", "int sum = 3")
		if i, err := s.evaluate(1, "i"); i.Shown().Text != "2" {
			t.Errorf("the caller's i = %s (%v)", i.Shown().Text, err)
		}

		for text, want := range map[string]int{"Add": 1, "Add(int,int)": 1, "Add(string, ref int)": 0, "Loop": 0, s.at("return"): 1, s.at("sum"): 0} {
			location, err := ParseLocation(text)
			s.must(err)
			if got := s.BreakpointsAt(location); len(got) != want {
				t.Errorf("%s has %d breakpoints, want %d", text, len(got), want)
			}
		}
		if list := s.Breakpoints(); len(list) != 1 || list[0].Hits != 3 {
			t.Errorf("the breakpoints are %+v", list)
		}
		s.must(s.Remove(line.ID))
		s.runToEnd(3)
	})
}

func TestConditionsAndHitCounts(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("loop")
		s.set(s.at("comment"), Terms{Temporary: true})
		s.set(s.at("sum"), Terms{Condition: "b > 0 && b % 2 == 0", HitCondition: "2"})
		s.set(s.at("return"), Terms{Disabled: true})
		s.set(s.at("print"), Terms{Condition: "totl == 10"})
		s.runTo("for")
		s.runTo("sum")
		s.expect("b", "4")
		s.runTo("print")
		if !strings.Contains(s.stop.Problem, `no variable "totl"`) {
			t.Errorf("a mistyped condition gave the problem %q", s.stop.Problem)
		}
		s.runToEnd(3)
	})
}

func TestEveryGenericInstance(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("generics")
		s.set("Box<T>.Put", Terms{})
		for _, want := range [][3]string{
			{"Acme.Box<int>.Put<string>(int, string)", "1", `"one"`},
			{"Acme.Box<string>.Put<double>(string, double)", `"two"`, "2"},
			{"Acme.Box<Order>.Put<Color>(Order, Color)", "null", "Blue"},
		} {
			s.runTo("put")
			s.expect("content", want[1], "label", want[2])
			if got := s.stop.Thread.Frames[0].Signature; got != want[0] {
				t.Errorf("stopped in %s, want %s", got, want[0])
			}
		}
		s.runToEnd(3)
	})
}

func TestEveryAppDomain(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("domains")
		b := s.set(s.at("visit"), Terms{})
		for i, domain := range []string{"root", "first", "second", "root again"} {
			s.runTo("visit")
			s.expect("domain", strconv.Quote(domain))
			if hits := s.Breakpoints()[0].Hits; hits != i+1 || s.stop.Thread.ID != mainThread {
				t.Errorf("in %s: %d hits, in thread %d", domain, hits, s.stop.Thread.ID)
			}
		}
		s.must(s.Remove(b.ID))
		s.set("Visit", Terms{}) // some of the classes that have run are gone
		s.runToEnd(3)
	})
}

func TestPendingUntilTheAssemblyLoads(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		symbols := "Plugin.dll.mdb"
		if s.scenario.Symbols == testbed.PortablePDB {
			symbols = "Plugin.pdb"
		}
		// An assembly that is loaded from bytes has no file, like one on another machine.
		for _, args := range [][]string{{"plugin"}, {"bytes", filepath.Join(s.dir, symbols)}} {
			s.launch(args...)
			s.changes = nil
			for _, text := range []string{"Plugin.Twice(int)", "Plugin/Plugin.cs:" + strconv.Itoa(s.line("doubled"))} {
				if b := s.set(text, Terms{}); len(b.Places) > 0 || b.Problem == "" {
					t.Errorf("%s is not pending: %+v", text, b)
				}
			}
			s.runTo("twice")
			s.runTo("doubled")
			s.expect("number", "21")
			if len(s.changes) != 2 || s.changes[1].Places[0].Line != s.line("doubled") {
				t.Errorf("%s: the news of breakpoints is %+v", args[0], s.changes)
			}
			s.runToEnd(3)
		}
	})
}

func TestCodeThatTheCompilerMoved(t *testing.T) {
	eachBuild(t, func(_ *testing.T, s *subject) {
		s.launch("moved")
		s.set(s.at("yield"), Terms{Condition: "n == 2"})
		s.set(s.at("lambda"), Terms{HitCondition: "2"})
		s.set("Shop.Later", Terms{})
		s.set(s.at("awaited"), Terms{})
		s.runTo("yield")
		s.expectVariables("int count = 2", "int n = 2")
		s.runTo("lambda")
		s.expectVariables("int item = 4", "int offset = 15", "int scale = 10")
		s.runTo("later")
		s.runTo("awaited")
		s.expectVariables("int before = 56", "int start = 55")
		s.runToEnd(3)
	})
}

func TestThreadsThatStopTogetherTakeTurns(t *testing.T) {
	// Before 6.12, Mono itself can pass over a breakpoint while another thread's stop is under way.
	s := build(t, testbed.Mono(t, "6.12"), testbed.PortablePDB)
	s.launch("threads")
	s.set(s.at("sum"), Terms{Condition: "a >= 20"})
	// Each of the four threads counts a from 0 to 24. A stop for which Mono has lost the stack may stand for any value.
	next, lost := map[string]int{}, map[string]int{}
	for n := range 4 {
		next["worker-"+strconv.Itoa(n)] = 20
	}
	advance := func(thread string, a int) {
		if skipped := a - next[thread]; skipped < 0 || skipped > lost[thread] {
			t.Errorf("%s came to a = %d after %d unreadable stops, want %d", thread, a, lost[thread], next[thread])
		}
		next[thread], lost[thread] = a+1, 0
	}
	for s.must(s.Continue()); s.await().Stop != nil; s.must(s.Continue()) {
		thread := s.stop.Thread
		if errors.Is(thread.Err, errStackLost) && thread.Frames[0].Function == "Add" && thread.Frames[0].Line <= 0 && strings.Contains(s.stop.Problem, errStackLost.Error()) {
			lost[thread.Name]++
			continue
		}
		value, err := s.evaluate(0, "a")
		a, notNumber := strconv.Atoi(value.Shown().Text)
		if err != nil || notNumber != nil || s.stop.Problem != "" || thread.Frames[0].Line != s.line("sum") {
			t.Fatalf("a = %+v (%v) at %+v", value, err, s.stop)
		}
		advance(thread.Name, a)
	}
	for thread := range next {
		advance(thread, 25)
	}
	if *s.end != (End{ExitCode: 3}) {
		t.Errorf("the end is %+v", s.end)
	}
}

func TestMethodsWithoutSymbols(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := build(t, mono, testbed.NoSymbols)
		s.launch("loop")
		s.set("Add(int, int)", Terms{HitCondition: "3"})
		s.must(s.Continue())
		if event := s.await(); event.Stop == nil || event.Stop.Thread.Frames[0].Function != "Add" {
			t.Fatalf("got %+v", event)
		}
		s.expect("a", "1", "b", "2")
		s.set("System.Console.WriteLine(string)", Terms{})
		s.must(s.Continue())
		s.await()
		s.expect("value", `"total 10"`)
	})
}

func TestSymbolsThatMonoCannotRead(t *testing.T) {
	s := build(t, testbed.Mono(t, "5.14"), testbed.EmbeddedPDB)
	s.launch("loop")
	s.set(s.at("sum"), Terms{Condition: "b == 2"})
	s.runTo("sum")
	s.stepTo(Over, "return")
	s.expectVariables("int a = 1", "int b = 2", "int sum = 3")
}

func TestRestartKeepsBreakpoints(t *testing.T) {
	s := build(t, testbed.Mono(t, "6.8"), testbed.MDB)
	s.launch("loop")
	s.set("Loop", Terms{})
	s.set("Put", Terms{})
	s.must(s.Continue())
	s.await()
	s.must(s.Restart(t.Context(), []string{"generics"}))
	s.runTo("put")
	if list := s.Breakpoints(); list[0].Hits != 0 || list[1].Hits != 1 {
		t.Errorf("the breakpoints are %+v", list)
	}
}

func TestExceptions(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("exceptions")
		s.must(s.Catch(Catches{Unhandled: true, Thrown: true, Types: []string{"InvalidOperationException"}}))
		for _, want := range []model.Stop{
			{Reason: model.StopThrown, Exception: &model.Exception{Type: "System.InvalidOperationException", Message: "caught"}},
			{Reason: model.StopUnhandled, Exception: &model.Exception{Type: "System.InvalidOperationException", Message: "fatal"}},
		} {
			s.must(s.Continue())
			s.expectStop(want.Reason, "throw")
			s.expect("why == $exception._message", "true")
			if *s.stop.Exception != *want.Exception {
				t.Errorf("stopped for %v, want %v", s.stop.Exception, want.Exception)
			}
			if want.Reason == model.StopThrown {
				s.stepTo(Over, "catch")
			}
		}
		s.runToEnd(1)

		s.launch("exceptions") // by default, only the unhandled one stops it
		s.must(s.Continue())
		s.expectStop(model.StopUnhandled, "throw")
		s.expect("why", `"fatal"`)
	})
}

func TestUnhandledInAStartedThread(t *testing.T) {
	eachBuild(t, func(_ *testing.T, s *subject) {
		s.launch("thread-fails")
		s.must(s.Continue())
		s.expectStop(model.StopUnhandled, "throw")
		s.expect("why", `"fatal"`)
	})
}
