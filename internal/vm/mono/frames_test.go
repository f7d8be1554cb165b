package mono_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/mono"
)

const longName = "a thread with a long name, größer als 16"

func frames(symbols testbed.Symbols) testbed.Scenario { return mono.Frames(symbols) }

func wantParked(t *testing.T, s testbed.Scenario, got answer, kind string) {
	t.Helper()
	park := at(t, s, kind+" Acme.Frames.Park()", "park")
	outer := kind + " Acme.Frames.Outer(int)"
	wantFrames(t, got.thread(t, longName), park, at(t, s, outer, "innermost"), at(t, s, outer, "recurse"), at(t, s, outer, "recurse"))
	wantFrames(t, got.thread(t, "generic"), park, at(t, s, kind+" Acme.Box<string>.Lid.Open<Uri>(string, Uri, int[][], out double)", "open"))
	wantFrames(t, got.thread(t, "struct"), park, at(t, s, kind+" Acme.Box<long>.Lid.Open<byte>(long, byte, int[][], out double)", "open"))
	wantFrames(t, got.thread(t, "library"), park, "* System.Collections.Generic.List<string>.Sort(Comparison<string>)*", at(t, s, kind+" *", "sort"))
	wantFrames(t, got.thread(t, "callback"), park, "* (native-to-managed) *", at(t, s, "native relay", "callback"),
		kind+" (managed-to-native) Acme.Frames.relay(*", at(t, s, kind+" *", "relay"))
	wantFrames(t, got.thread(t, "finally"), park, at(t, s, kind+" Acme.Frames.Cleans()", "try"))
	wantFrames(t, got.thread(t, "initializer"), park, at(t, s, kind+" Acme.Slow..cctor()", "initializer"))
	wantFrames(t, got.thread(t, "bytes"), at(t, s, kind+" Acme.Plugin.Run()", "plugin"), kind+" Acme.Frames.FromBytes()*")
	wantFrames(t, got.tid(t, got.Target.PID), at(t, s, kind+" Acme.Frames.Main(string[])", "main"))
}

func wantCompiled(t *testing.T, s testbed.Scenario, got answer) {
	t.Helper()
	wantParked(t, s, got, "jit")
	wantFrames(t, got.thread(t, "library"), "aot System.Threading.Thread.Sleep(int)*", "aot System.Collections.Generic.ArraySortHelper<string>.IntroSort(*")
	wantFrames(t, got.thread(t, "initializer"), "jit Acme.Slow..cctor()*", "stub generic_trampoline_delegate")
	wantFrames(t, got.thread(t, "dynamic"), "jit Acme.Frames.Park()*", "jit (dynamic-method) Acme.Frames.Survivor()")
	wantFrames(t, got.thread(t, "domain"), at(t, s, "jit Acme.Frames.InDomain()", "domain"), "jit (xdomain-invoke) System.AppDomain.DoCallBack(*")
}

func TestFramesOfACore(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := frames(testbed.MDB)
		got := whole(t, "triage", mono.Idle(t, s).Path)
		wantCompiled(t, s, got)
		pack := filepath.Join(t.TempDir(), "pack")
		testbed.Run(t, "pack", mono.Idle(t, s).Path, "-o", pack)
		if diff := cmp.Diff(got.Threads, whole(t, "triage", pack).Threads); diff != "" {
			t.Errorf("a pack differs from its core:\n%s", diff)
		}
		wantText(t, "runtime", got.Target.Runtime.Name+" "+got.Target.Runtime.Version, "mono "+mono.Version+".*")
		wantText(t, "verdict", string(got.Verdict.Kind), "none")
		if th := got.thread(t, "generic"); th.State != model.StateWaiting || !th.Daemon || th.ID != 4 || th.Internal {
			t.Errorf("the second thread that was started is %+v", th)
		}
		if !got.thread(t, "Finalizer").Internal {
			t.Error("the finalizer is not marked as the runtime's own")
		}
	})
}

func TestFramesOfALiveProcess(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := frames(testbed.PortablePDB)
		process := mono.Start(t, s)
		wantCompiled(t, s, whole(t, "stacks", strconv.Itoa(process.Pid)))
	})
}

func TestEmbeddedPDB(t *testing.T) {
	s := frames(testbed.EmbeddedPDB)
	wantCompiled(t, s, whole(t, "stacks", testbed.Mono(t, "6.8").Idle(t, s).Path))
}

func TestPrecompiledProgram(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := frames(testbed.MDB)
		s.Script += "; mono --aot frames.exe"
		got := whole(t, "stacks", mono.Idle(t, s).Path)
		wantParked(t, s, got, "*")
		wantFrames(t, got.thread(t, "finally"), at(t, s, "aot Acme.Frames.Cleans()", "try"))
	})
}

func TestInterpretedFrames(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := frames(testbed.MDB).WithFlags("--interpreter", "--debug").With("interpreted")
		wantParked(t, s, whole(t, "stacks", mono.Idle(t, s).Path), "interpreted")
	})
}

func TestRunningInterpreter(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := testbed.Scenario{Dir: "csharp/spin", Flags: []string{"--interpreter", "--debug"}, NoThreadDump: true}
		busy := whole(t, "stacks", mono.Idle(t, s).Path).thread(t, "busy")
		wantFrames(t, busy, "interpreted Spin.Loop(int)*", at(t, s, "interpreted Spin.Start()", "start"))
		// The loop need not have its place in a register at every instant, but a line that is given is right.
		if loop := busy.Frames[slices.IndexFunc(busy.Frames, func(f report.Frame) bool { return f.Managed() })]; loop.Line != 0 {
			wantText(t, "the running frame", spell(loop), at(t, s, "interpreted Spin.Loop(int)", "loop"))
		}
	})
}

func TestDelegateTrampoline(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := testbed.Scenario{Dir: "csharp/spin", Args: []string{"trampoline"}, NoThreadDump: true}
		busy := whole(t, "stacks", mono.Idle(t, s).Path).thread(t, "busy")
		wantFrames(t, busy, "stub delegate_invoke_impl_has_target", at(t, s, "jit Spin.InTrampoline()", "call"))
		wantText(t, "state", string(busy.State), "running")
	})
}

// TestAgreesWithThreadDump compares every method and IL offset with what Mono prints on SIGQUIT.
func TestAgreesWithThreadDump(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, flags := range [][]string{nil, {"--debug"}} {
			s := frames(testbed.MDB).WithFlags(flags...)
			s.NoThreadDump = false
			core := mono.Idle(t, s)
			got, dumped := whole(t, "stacks", core.Path), parseThreadDump(core.ThreadDump)
			if len(dumped) < 11 {
				t.Fatalf("only %d threads in\n%s", len(dumped), core.ThreadDump)
			}
			for name, want := range dumped {
				if diff := cmp.Diff(want, asInThreadDump(got.thread(t, name))); diff != "" {
					t.Errorf("%q with flags %v (-Mono +corewalk):\n%s", name, flags, diff)
				}
			}
		}
	})
}

// parseThreadDump returns the frames of each named thread, as asInThreadDump writes them.
func parseThreadDump(dump string) map[string][]string {
	header := regexp.MustCompile(`^"([^<].*)"`)
	frame := regexp.MustCompile(`^  at (?:\(wrapper ([\w-]+)\) )?\S.*?\.(\.?[^. ]+?)(?:<[\w., ]+>)? \(.*\) (?:\[0x([0-9a-f]+)\]|<0x)`)
	threads, name := map[string][]string{}, ""
	for line := range strings.Lines(dump) {
		if strings.HasPrefix(line, `"`) {
			name = ""
		}
		if match := header.FindStringSubmatch(line); match != nil {
			name = match[1]
		} else if match := frame.FindStringSubmatch(line); match != nil && name != "" {
			offset, _ := strconv.ParseInt(match[3], 16, 32)
			threads[name] = append(threads[name], dumpFrame(match[1], strings.TrimPrefix(match[2], "."), int(offset)))
		}
	}
	return threads
}

func asInThreadDump(thread *report.Thread) (frames []string) {
	for _, f := range thread.Frames {
		offset := -1
		if f.Offset != nil {
			offset = *f.Offset
		}
		if f.Managed() {
			frames = append(frames, dumpFrame(f.Wrapper, strings.TrimPrefix(f.Function, "."), offset))
		}
	}
	return frames
}

func dumpFrame(wrapper, function string, offset int) string {
	if wrapper != "" {
		return wrapper + " " + function
	}
	return fmt.Sprintf("%s+%#x", function, offset)
}

func host(library string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/embedded", Command: []string{"embedder"}, NoThreadDump: true, Script: `
		gcc -g -o embedder host/host.c -DRUNTIME_HOME="\"$RUNTIME_HOME\"" -I$RUNTIME_HOME/include/mono-2.0 ` + library}
}

func TestEmbeddingHost(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := host("-L$RUNTIME_HOME/lib -Wl,-rpath,$RUNTIME_HOME/lib -l:libmonosgen-2.0.so.1")
		got := whole(t, "triage", mono.Crash(t, s.With("crash")).Path)
		wantText(t, "version", got.Target.Runtime.Version, mono.Version+".*")
		wantText(t, "summary", got.Verdict.Summary, "null write in serve, called from Embedded.Main (Embedded.cs:*")
		wantFrames(t, got.tid(t, got.Verdict.TID), "signal SIGSEGV", at(t, s, "native serve", "fault"),
			at(t, s, "jit Embedded.Main()", "serve"), "native mono_runtime_invoke", "native main:*")
	})
}

const staticRuntime = "$RUNTIME_HOME/lib/libmonosgen-2.0.a -L$RUNTIME_HOME/lib -Wl,-rpath,$RUNTIME_HOME/lib -l:libz.so.1 -lm"

// A host that links the runtime statically, and is stripped, has not one of Mono's symbols.
func TestStaticHost(t *testing.T) {
	s := host("-s " + staticRuntime)
	got := whole(t, "stacks", testbed.Mono(t, "6.12").Idle(t, s).Path)
	wantFrames(t, got.tid(t, got.Target.PID), at(t, s, "jit Embedded.Main()", "serve"))
	for _, frame := range got.tid(t, got.Target.PID).Frames {
		if frame.Module == "embedder" && frame.Origin == model.OriginRuntime {
			t.Errorf("nothing shows that %s is the runtime's", spell(frame))
		}
	}
}
