package soft

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// serve starts the scenario with an agent that listens, and attaches to it.
func (s *subject) serve(suspend string, patience time.Duration) (*testbed.Process, string) {
	s.t.Helper()
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp4", "127.0.0.1:0")
	s.must(err)
	address := listener.Addr().String()
	s.must(listener.Close())
	scenario := s.scenario.With("serve").WithFlags("--debug", "--debugger-agent=transport=dt_socket,server=y,suspend="+suspend+",address="+address)
	scenario.NoReady = suspend == "y"
	process := s.mono.Start(s.t, scenario)
	for {
		if s.Session, err = Attach(s.t.Context(), address, patience); !errors.Is(err, syscall.ECONNREFUSED) || !process.Alive() {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	s.must(err)
	s.t.Cleanup(s.Close)
	return process, address
}

func (s *subject) expectToRunOn(process *testbed.Process) {
	s.t.Helper()
	process.WaitFor(s.t, fmt.Sprint("tick ", strings.Count(process.Output(), "tick")+3))
}

func TestAttachAndLeaveRunning(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, suspend := range []string{"y", "n"} {
			s := build(t, mono, testbed.PortablePDB)
			process, address := s.serve(suspend, patience)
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
		process, _ := s.serve("n", patience)
		for asleep := false; !asleep; {
			s.must(s.Continue())
			if _, err := s.Thread(mainThread); !errors.Is(err, ErrRunning) {
				t.Fatalf("the stack of a running thread: %v", err)
			}
			time.Sleep(5 * time.Millisecond)
			s.must(s.Pause())
			stop := s.await().Stop
			asleep = stop.Thread.State == report.StateWaiting && stop.Thread.Frames[s.OwnFrame(stop.Thread.ID)].Line == s.line("sleep")
		}
		s.stepTo(Over, "tick")

		s.must(s.Continue())
		s.set("Add(int, int)", Terms{}) // while it runs
		s.expectStop(report.StopBreakpoint, "add")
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
	for _, c := range []struct {
		signal   syscall.Signal
		patience time.Duration
		want     string
	}{{syscall.SIGKILL, patience, "crashed or been killed"}, {syscall.SIGSTOP, 3 * time.Second, "has not answered"}} {
		s := build(t, testbed.Mono(t, "6.8"), testbed.MDB)
		process, _ := s.serve("n", c.patience)
		s.must(s.Continue())
		process.Signal(t, c.signal)
		if end := s.await().End; end == nil || end.Err == nil || !strings.Contains(end.Err.Error(), c.want) {
			t.Errorf("after %v: got %+v, want an error with %q", c.signal, end, c.want)
		}
		if err := s.Continue(); !errors.Is(err, ErrEnded) {
			t.Errorf("after %v, Continue gives %v", c.signal, err)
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
