// Package rendertest gives the renderers' tests answers to print, and golden files to compare with.
// Such a file checks layout, never truth.
package rendertest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Golden compares got with testdata/NAME, or with -update writes it there.
func Golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.MkdirAll("testdata", 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; run with -update if that is meant (-want +got):\n%s", path, diff)
	}
}

func native(module, function, file string, line int) report.Frame {
	return report.Frame{Kind: report.FrameNative, PC: 0x7f0000001000, Module: module, Function: function, File: file, Line: line, FoundBy: report.FoundByCFI}
}

func java(class, function, file string, line int) report.Frame {
	return report.Frame{Kind: report.FrameInterpreted, PC: 0x7f0000002000, Class: class, Function: function,
		File: file, Line: line, NativeMethod: line == 0, FoundBy: report.FoundByRuntime}
}

func waiting() []report.Frame {
	return []report.Frame{native("libc.so.6", "pthread_cond_wait", "", 0), native("libjvm.so", "PlatformEvent::park", "", 0)}
}

func start() []report.Frame {
	return []report.Frame{{Kind: report.FrameNative, PC: 0x7f0000089abc, Module: "libc.so.6", ModuleOffset: 0x89abc, FoundBy: report.FoundByCFI}}
}

func crashedThread() report.Thread {
	poke, checkout, main := native("libshop.so", "poke", "/src/shop.c", 12), java("Shop", "checkout", "Shop.java", 41), java("Shop", "main", "Shop.java", 9)
	poke.AtFault = true
	checkout.Kind, checkout.Inlined, checkout.Compiler = report.FrameJIT, true, "C2"
	main.Kind, main.Compiler = report.FrameJIT, "C2"
	return report.Thread{TID: 4712, ID: 1, Name: "main", State: report.StateNative, Priority: 5, Address: 0x7f0000019340, Complete: true,
		Frames: slices.Concat([]report.Frame{
			native("libc.so.6", "raise", "", 0), native("libc.so.6", "abort", "", 0), native("libjvm.so", "os::abort", "", 0),
			native("libjvm.so", "VMError::report_and_die", "", 0), native("libjvm.so", "JVM_handle_linux_signal", "", 0),
			{Kind: report.FrameSignal, PC: 0x7f0000003000, Signal: "SIGSEGV", SignalNumber: 11, FoundBy: report.FoundByCFI},
			poke, native("libshop.so", "Java_Shop_charge", "/src/shop.c", 20), java("Shop", "charge", "Shop.java", 0), checkout, main,
		}, start())}
}

// Hostile is a thread name that a terminal or a page must show as text.
const Hostile = "注文\x1b[2J\u009b</script><img src=x onerror=alert(1)>"

func otherThreads() []report.Thread {
	park := java("jdk.internal.misc.Unsafe", "park", "Unsafe.java", 0)
	park.Module = "java.base@21.0.10"
	taking := slices.Concat(waiting(), []report.Frame{native("libjvm.so", "Unsafe_Park", "", 0), park,
		java("java.util.concurrent.LinkedBlockingQueue", "take", "LinkedBlockingQueue.java", 435),
		java("com.acme.Worker", "run", "Worker.java", 12)}, start())
	var threads []report.Thread
	for i := range 6 {
		threads = append(threads, report.Thread{TID: 4720 + i, ID: int64(20 + i), Name: fmt.Sprint("pool-1-worker-", i+8), Daemon: true,
			State: report.StateWaiting, RuntimeState: "WAITING (parking)", Priority: 5, Complete: true, Frames: taking})
	}
	cycle := []report.Frame{java("com.acme.Parser", "term", "Parser.java", 30), java("com.acme.Parser", "sum", "Parser.java", 21)}
	threads = append(threads, report.Thread{TID: 4730, ID: 30, Name: Hostile, State: report.StateRunning, Priority: 5,
		Problem: "address 0x10 is not mapped", Frames: slices.Repeat(cycle, 4)})
	for i := range 2 {
		threads = append(threads, report.Thread{TID: 4740 + i, Name: fmt.Sprint("GC Thread#", i), State: report.StateNative,
			Internal: true, Duty: report.DutyIdle, InSystemCall: true, Complete: true, Frames: slices.Concat(waiting(), start())})
	}
	return threads
}

// Crash returns the triage of a JVM that died in native code.
func Crash() *report.Triage {
	return &report.Triage{
		Header: report.NewHeader([]report.Gap{{What: "part of the stack of #30", Why: "address 0x10 is not mapped", Fix: "get the whole core"}}),
		Target: report.Target{Kind: report.TargetCore, PID: 4711, Arch: "amd64", OS: "linux",
			Runtime: &report.Runtime{Name: "hotspot", Version: "21.0.10", Product: "OpenJDK 64-Bit Server VM", Build: "21.0.10+7"}},
		Verdict: report.Verdict{Kind: report.VerdictCrash, Summary: "null write in poke, called from Shop.checkout (Shop.java:41)",
			Cause: "null_pointer", Signal: "SIGSEGV", Address: new(report.Addr(0x10)), Access: "write", TID: 4712},
		Program: &report.Program{Main: "shop.jar", Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}, UptimeSeconds: 11_520, Collector: "G1",
			Heap: &report.HeapUsage{Used: 12 << 20, Max: 64 << 20}},
		Threads: append([]report.Thread{crashedThread()}, otherThreads()...),
	}
}

// Busy returns the triage of a live JVM in which one thread spins.
func Busy() *report.Triage {
	answer := Crash()
	answer.Target.Kind, answer.Threads = report.TargetProcess, otherThreads()
	answer.Verdict = report.Verdict{Kind: report.VerdictNone, Summary: "the process is alive"}
	answer.Threads[6].CPUPercent, answer.Threads[7].CPUPercent = 97, 2
	return answer
}

// Stacks returns the stacks of Crash.
func Stacks() *report.Stacks {
	crash := Crash()
	return &report.Stacks{Header: crash.Header, Target: crash.Target, Threads: crash.Threads, Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)}
}
