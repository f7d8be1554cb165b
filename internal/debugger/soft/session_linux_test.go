package soft

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

// serve starts the scenario with an agent that listens, and attaches to it.
func (s *subject) serve(suspend string) (*testbed.Process, string) {
	s.t.Helper()
	process, address, err := s.tryToServe(suspend, patience)
	s.must(err)
	return process, address
}

func (s *subject) tryToServe(suspend string, patience time.Duration) (process *testbed.Process, address string, err error) {
	s.t.Helper()
	address = fmt.Sprint("127.0.0.1:", testbed.ReservePort(s.t))
	scenario := s.scenario.With("serve").WithFlags("--debug", "--debugger-agent=transport=dt_socket,server=y,suspend="+suspend+",address="+address)
	scenario.NoReady = suspend == "y"
	process = s.mono.Start(s.t, scenario)
	for {
		if s.Session, err = Attach(s.t.Context(), address, patience); !errors.Is(err, syscall.ECONNREFUSED) || !process.Alive() {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	if err == nil {
		s.t.Cleanup(s.Close)
	}
	return process, address, err
}

// serveImpatiently returns a program that runs under a session with as little patience as this machine allows.
func (s *subject) serveImpatiently() *testbed.Process {
	s.t.Helper()
	for little := time.Second; ; little *= 2 {
		process, _, err := s.tryToServe("n", little)
		if err == nil {
			err = s.Continue()
		}
		if err == nil || little > patience {
			s.must(err)
			return process
		}
		process.Kill()
	}
}

func (s *subject) expectToRunOn(process *testbed.Process) {
	s.t.Helper()
	process.WaitFor(s.t, fmt.Sprint("tick ", strings.Count(process.Output(), "tick")+3))
}

func TestAttachAndLeaveRunning(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, suspend := range []string{"y", "n"} {
			s := build(t, mono, testbed.PortablePDB)
			process, address := s.serve(suspend)
			if s.Started() != (suspend == "n") {
				t.Errorf("suspend=%s: started is %v", suspend, s.Started())
			}
			s.set("Add(int, int)", Terms{})
			s.set(s.at("sleep"), Terms{Disabled: true})
			s.runTo("add")
			s.Close()
			s.expectToRunOn(process)
			if suspend == "n" { // such an agent takes one debugger after another
				var err error
				s.Session, err = Attach(t.Context(), address, patience)
				s.must(err)
				s.set(s.at("tick"), Terms{})
				s.runTo("tick")
			}
		}
	})
}

func TestPauseAndStepFromASleep(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := build(t, mono, testbed.MDB)
		process, _ := s.serve("n")
		for asleep := false; !asleep; {
			s.must(s.Continue())
			if _, err := s.Thread(mainThread); !errors.Is(err, ErrRunning) {
				t.Fatalf("the stack of a running thread: %v", err)
			}
			time.Sleep(5 * time.Millisecond)
			s.must(s.Pause())
			stop := s.await().Stop
			asleep = stop.Thread.State == model.StateWaiting && stop.Thread.Frames[s.OwnFrame(stop.Thread.ID)].Line == s.line("sleep")
		}
		s.stepTo(Over, "tick")

		s.must(s.Continue())
		s.set("Add(int, int)", Terms{}) // while it runs
		s.expectStop(model.StopBreakpoint, "add")
		s.Close()
		s.expectToRunOn(process)
	})
}

func TestQuittingEndsALaunchedProgram(t *testing.T) {
	s := build(t, testbed.Mono(t, "6.8"), testbed.MDB)
	s.launch("serve")
	s.set(s.at("tick"), Terms{})
	s.runTo("tick")
	commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", s.PID()))
	s.must(err)
	match := regexp.MustCompile(`transport=dt_socket,address=127\.0\.0\.1:(\d+)\x00`).FindSubmatch(commandLine)
	if match == nil {
		t.Fatalf("Mono runs as %q, which is no call back on loopback", commandLine)
	}
	var port int
	_, err = fmt.Sscan(string(match[1]), &port)
	s.must(err)
	sockets, err := os.ReadFile("/proc/net/tcp")
	s.must(err)
	if listening := fmt.Sprintf(":%04X 00000000:0000 0A", port); strings.Contains(string(sockets), listening) {
		t.Errorf("port %d still takes connections", port)
	}
	s.Close()
	if err := syscall.Kill(s.PID(), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("after Close, signalling the program gives %v", err)
	}
}

func TestAPeerThatDiesOrStalls(t *testing.T) {
	for signal, want := range map[syscall.Signal]string{syscall.SIGKILL: "crashed or been killed", syscall.SIGSTOP: "has not answered"} {
		s := build(t, testbed.Mono(t, "6.8"), testbed.MDB)
		var process *testbed.Process
		if signal == syscall.SIGSTOP {
			process = s.serveImpatiently()
		} else {
			process, _ = s.serve("n")
			s.must(s.Continue())
		}
		process.Signal(t, signal)
		if end := s.await().End; end == nil || end.Err == nil || !strings.Contains(end.Err.Error(), want) {
			t.Errorf("after %v: got %+v, want an error with %q", signal, end, want)
		}
		if err := s.Continue(); !errors.Is(err, ErrEnded) {
			t.Errorf("after %v, Continue gives %v", signal, err)
		}
	}

	s := build(t, testbed.Mono(t, "6.8"), testbed.MDB)
	s.launch("serve")
	s.must(syscall.Kill(s.PID(), syscall.SIGKILL))
	if end := s.await().End; end == nil || end.Err == nil || !strings.Contains(end.Err.Error(), "killed") {
		t.Errorf("a launched program that is killed gives %+v", end)
	}
}

func TestLaunchFailures(t *testing.T) {
	dir := build(t, testbed.Mono(t, "6.8"), testbed.MDB).dir
	exe, mute := filepath.Join(dir, "debuggee.exe"), filepath.Join(t.TempDir(), "mute")
	if err := os.WriteFile(mute, []byte("#!/bin/sh\nsleep 60\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for want, program := range map[string]Program{
		"no such file":              {Path: "absent.exe", Dir: dir},
		"not a .NET assembly":       {Path: "Debuggee.cs", Dir: dir},
		"is a library":              {Path: "Plugin.dll", Dir: dir},
		"can't find Mono":           {Path: exe, Runtime: filepath.Join(dir, "absent")},
		"does not exist":            {Path: exe, Dir: filepath.Join(dir, "absent")},
		"before its debugger agent": {Path: exe, Runtime: "false"},
		"no debugger agent called":  {Path: exe, Runtime: mute},
	} {
		wait := patience
		if program.Runtime == mute {
			wait = 50 * time.Millisecond
		}
		if _, err := Launch(t.Context(), program, wait); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
