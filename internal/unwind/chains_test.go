package unwind_test

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
)

var chains = testbed.Scenario{Dir: "c/chains", CFlags: []string{"-O2", "-pthread"}}

// builtBy returns a scenario whose program is compiled anew by a command.
func builtBy(s testbed.Scenario, compiler string) testbed.Scenario {
	name := strings.TrimPrefix(s.Dir, "c/")
	s.Script = fmt.Sprintf("%s -pthread -o %s %s.c", compiler, name, name)
	return s
}

type walked struct {
	unwind.Stack
	calls []model.Frame
}

// String lists the calls, with ? for one that has no name.
func (w walked) String() string {
	var names []string
	for _, call := range w.calls {
		switch {
		case call.Kind == model.FrameSignal:
			names = append(names, "<"+call.Signal+">")
		case call.Function == "":
			names = append(names, "?")
		default:
			names = append(names, call.Function)
		}
	}
	return strings.Join(names, " ")
}

// expect checks a complete stack against a pattern, in which … stands for a few frames of the C library.
func (w walked) expect(t *testing.T, pattern string) {
	t.Helper()
	if !w.matches(pattern) || w.Err != nil {
		t.Errorf("stack is %q, error %v; want %q", w, w.Err, pattern)
	}
}

func (w walked) matches(pattern string) bool {
	pattern = strings.ReplaceAll(pattern+" ", "… ", `([^ <]+ ){0,8}`)
	return regexp.MustCompile("^" + pattern + "$").MatchString(w.String() + " ")
}

func (w walked) signals() (signals []arch.Signal) {
	for _, frame := range w.Frames {
		if frame.Signal != nil {
			signals = append(signals, frame.Signal.Signal)
		}
	}
	return signals
}

func open(t testing.TB, path string) *process.Process {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

// walkAll returns each thread's stack. In a core, the thread that died comes first.
func walkAll(t testing.TB, p *process.Process, walker *unwind.Walker) (stacks []walked) {
	t.Helper()
	err := p.Pause(func(threads []process.Thread) error {
		for i := range threads {
			stacks = append(stacks, walked{Stack: walker.Walk(&threads[i], nil)})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range stacks {
		stacks[i].calls = walker.Describe(stacks[i].Stack)
	}
	return stacks
}

func crash(t *testing.T, s testbed.Scenario) []walked {
	t.Helper()
	p := open(t, testbed.Native(t).Crash(t, s).Path)
	return walkAll(t, p, unwind.New(p, nil))
}

const (
	toStart   = "inner middle outer main … (_start|\\?)"
	inHandler = "… abort give_up on_info "
)

// hardening returns the flags with which distributions guard the stack and the flow of control.
func hardening() string {
	if runtime.GOARCH == "arm64" {
		return " -fstack-clash-protection -mbranch-protection=standard"
	}
	return " -fstack-clash-protection -fcf-protection"
}

func TestChains(t *testing.T) {
	const noTables = " -O2 -fno-asynchronous-unwind-tables"
	for name, compiler := range map[string]string{
		"optimized":     "gcc -g -O2",
		"plain":         "gcc -O0",
		"static":        "gcc -O2 -static",
		"debug_frame":   "gcc -g" + noTables,
		"no tables":     "gcc" + noTables,
		"stack probes":  "gcc" + hardening() + noTables,
		"musl":          "musl-gcc -O2",
		"musl, static":  "musl-gcc -static" + noTables,
		"DWARF 4, gzip": "gcc -O2 -gdwarf-4 -gz",
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(compiler, "musl") {
				testbed.Tool(t, "musl-tools", "musl-gcc")
			}
			stacks := crash(t, builtBy(chains, compiler).With("nested"))
			stacks[0].expect(t, inHandler+"<SIGSEGV> (store )?poke on_info_poke <SIGUSR1> … send_usr1 "+toStart)
			if len(stacks) != 3 {
				t.Fatalf("%d threads, want 3", len(stacks))
			}
			for _, stack := range stacks[1:] {
				stack.expect(t, `… pause rest worker [^ ]+ (\?|_*clone3?|thread_start)`)
			}
		})
	}
}

// With no symbols either, the frames must lie where those of the same build with symbols do.
func TestStrippedWithoutTables(t *testing.T) {
	testbed.Tool(t, "musl-tools", "musl-gcc")
	const compiler = "musl-gcc -static -no-pie -O2 -fno-asynchronous-unwind-tables"
	named := crash(t, builtBy(chains, compiler).With("nested"))
	for i, stack := range crash(t, builtBy(chains, compiler+" -s").With("nested")) {
		samePC := func(a, b model.Frame) bool { return a.PC == b.PC }
		if !slices.EqualFunc(stack.calls, named[i].calls, samePC) || stack.Err != nil {
			t.Errorf("thread %d has frames %v, error %v; want %v", i, stack.calls, stack.Err, named[i].calls)
		}
	}
}

func TestWaysToDie(t *testing.T) {
	for mode, pattern := range map[string]string{
		"abort":     "… abort give_up " + toStart,
		"vdso":      "… clock_gettime read_clock " + toStart,
		"null":      inHandler + `<SIGSEGV> \? ` + toStart,
		"wild":      `[^ ]+ ` + toStart,
		"coroutine": `store poke inner middle outer coroutine (\?|__start_context)`,
	} {
		t.Run(mode, func(t *testing.T) { crash(t, chains.With(mode))[0].expect(t, pattern) })
	}
}

func TestSignalFrames(t *testing.T) {
	fault := func(access arch.Access) arch.Signal {
		return arch.Signal{Number: 11, Name: "SIGSEGV", Code: 1, Fault: true, Addr: 0x10, HasAddr: true, Access: access}
	}
	null := fault(arch.AccessExecute)
	null.Addr = 0
	plain := fault(arch.AccessWrite)
	plain.Code = 0
	for mode, want := range map[string]arch.Signal{
		"handled": fault(arch.AccessWrite),
		"read":    fault(arch.AccessRead),
		"null":    null,
		// These handlers get no siginfo: the signal mask and the CPU's record tell the signal.
		"plain":      plain,
		"stale-sent": {Number: 12, Name: "SIGUSR2"},
		// Nothing tells this signal, and the earlier fault must not be taken for it.
		"stale-fault": {},
	} {
		t.Run(mode, func(t *testing.T) {
			dumped := testbed.Native(t).Crash(t, chains.With(mode))
			if dumped.ByGDB && (mode == "plain" || mode == "stale-sent") {
				t.Skip("gdb records no signal mask")
			}
			p := open(t, dumped.Path)
			stack := walkAll(t, p, unwind.New(p, nil))[0]
			if got := stack.signals(); len(got) != 1 || got[0] != want || stack.Err != nil {
				t.Errorf("signals are %+v, error %v; want %+v", got, stack.Err, want)
			}
		})
	}
}

func TestSourceLines(t *testing.T) {
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4 -gz", "-gdwarf-2", "-g -gdwarf64", "-g -flto", "-g -ffunction-sections -Wl,--gc-sections"} {
		t.Run(flags, func(t *testing.T) {
			calls := crash(t, builtBy(chains, "gcc -O2 "+flags).With("poke"))[0].calls
			for i, name := range []string{"store", "poke", "inner", "middle", "outer", "main"} {
				call, line := calls[i], chains.Line(t, name)
				if call.Function != name || call.File != "chains.c" || call.Line != line || call.Inlined != (i == 0) || call.Module != "chains" {
					t.Errorf("call %d is %+v, want %s at line %d", i, call, name, line)
				}
			}
		})
	}
}

func TestStackOverflowIsWhole(t *testing.T) {
	stack := crash(t, chains.With("overflow"))[0]
	depth := len(stack.calls)
	stack.calls = slices.CompactFunc(stack.calls, func(a, b model.Frame) bool { return a.Function == "recurse" && b.Function == "recurse" })
	stack.expect(t, inHandler+"<SIGSEGV> recurse "+toStart)
	if depth < 100000 {
		t.Errorf("only %d frames", depth)
	}
}

func TestSmashedStackEndsAtTheDamage(t *testing.T) {
	stack := crash(t, chains.With("smash"))[0]
	if stack.String() != "store poke smash" || stack.Err == nil || !strings.Contains(stack.Err.Error(), "0x41414141") {
		t.Errorf("stack is %q, error %v", stack, stack.Err)
	}
	if fix, _ := model.FixOf(stack.Err); !strings.Contains(string(fix), "-fsanitize=address") {
		t.Errorf("the fix is %q", fix)
	}
}

func BenchmarkCrowd(b *testing.B) {
	p := open(b, testbed.Native(b).Crash(b, chains.With("poke", "2000")).Path)
	for b.Loop() {
		walkAll(b, p, unwind.New(p, nil))
	}
}
