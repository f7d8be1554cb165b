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

	"corewalk/internal/arch"
	"corewalk/internal/inspect"
	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/vm/libc"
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

func native(module, function, file string, line int) *model.Frame {
	frame := &model.Frame{Kind: model.FrameNative, Origin: model.OriginApplication, PC: 0x7f0000001000, Module: module, Function: function, File: file, Line: line, FoundBy: model.FoundByCFI}
	libc.Classify(frame)
	if module == "libjvm.so" {
		frame.Origin = model.OriginRuntime
	}
	return frame
}

func method(class, function, file string, line int) *model.Frame {
	frame := &model.Frame{Kind: model.FrameInterpreted, Origin: model.OriginApplication, PC: 0x7f0000002000, Class: class, Function: function,
		File: file, Line: line, NativeMethod: line == 0, FoundBy: model.FoundByRuntime}
	java.Classify(frame)
	return frame
}

func waiting() []*model.Frame {
	return []*model.Frame{native("libc.so.6", "pthread_cond_wait", "", 0), native("libjvm.so", "PlatformEvent::park", "", 0)}
}

func start() []*model.Frame {
	return []*model.Frame{{Kind: model.FrameNative, Origin: model.OriginSystem, PC: 0x7f0000089abc, Module: "libc.so.6", ModuleOffset: 0x89abc, FoundBy: model.FoundByCFI}}
}

func crashedThread() *model.Thread {
	poke, checkout, main := native("libshop.so", "poke", "/src/shop.c", 12), method("Shop", "checkout", "Shop.java", 41), method("Shop", "main", "Shop.java", 9)
	checkout.Kind, checkout.Inlined, checkout.Compiler = model.FrameJIT, true, "C2"
	main.Kind, main.Compiler = model.FrameJIT, "C2"
	return &model.Thread{TID: 4712, ID: 1, Name: "main", State: model.StateNative, Priority: 5, Address: 0x7f0000019340, AtFault: new(6),
		Frames: slices.Concat([]*model.Frame{
			native("libc.so.6", "raise", "", 0), native("libc.so.6", "abort", "", 0), native("libjvm.so", "os::abort", "", 0),
			native("libjvm.so", "VMError::report_and_die", "", 0), native("libjvm.so", "JVM_handle_linux_signal", "", 0),
			{Kind: model.FrameSignal, PC: 0x7f0000003000, Signal: "SIGSEGV", SignalNumber: 11, FoundBy: model.FoundByCFI},
			poke, native("libshop.so", "Java_Shop_charge", "/src/shop.c", 20), method("Shop", "charge", "Shop.java", 0), checkout, main,
		}, start())}
}

var errUnmapped = model.Because("address 0x10 is not mapped", "get the whole core")

// Hostile is a thread name that a terminal or a page must show as text.
const Hostile = "注文\x1b[2J\u009b</script><img src=x onerror=alert(1)>"

func otherThreads() []*model.Thread {
	park := method("jdk.internal.misc.Unsafe", "park", "Unsafe.java", 0)
	park.Module = "java.base@21.0.10"
	taking := slices.Concat(waiting(), []*model.Frame{native("libjvm.so", "Unsafe_Park", "", 0), park,
		method("java.util.concurrent.LinkedBlockingQueue", "take", "LinkedBlockingQueue.java", 435),
		method("com.acme.Worker", "run", "Worker.java", 12)}, start())
	var threads []*model.Thread
	for i := range 6 {
		threads = append(threads, &model.Thread{TID: 4720 + i, ID: int64(20 + i), Name: fmt.Sprint("pool-1-worker-", i+8), Daemon: true,
			State: model.StateWaiting, RuntimeState: "WAITING (parking)", Priority: 5, Frames: taking})
	}
	cycle := []*model.Frame{method("com.acme.Parser", "term", "Parser.java", 30), method("com.acme.Parser", "sum", "Parser.java", 21)}
	threads = append(threads, &model.Thread{TID: 4730, ID: 30, Name: Hostile, State: model.StateRunning, Priority: 5,
		Err: errUnmapped, Frames: slices.Repeat(cycle, 4)})
	for i := range 2 {
		threads = append(threads, &model.Thread{TID: 4740 + i, Name: fmt.Sprint("GC Thread#", i), State: model.StateNative,
			Internal: true, Duty: model.DutyIdle, InSystemCall: true, Frames: slices.Concat(waiting(), start())})
	}
	return threads
}

func snapshot(kind model.TargetKind, threads []*model.Thread) *model.Snapshot {
	runtime := &model.Runtime{Name: "hotspot", Version: "21.0.10", Product: "OpenJDK 64-Bit Server VM", Build: "21.0.10+7",
		Terms: model.Terms{Title: "HotSpot", Noun: "JVM", Code: "Java code", Caller: "Java"}}
	return &model.Snapshot{
		Target: model.Target{Kind: kind, PID: 4711, Arch: "amd64", OS: "linux", Runtime: runtime}, Threads: threads,
		Program: &model.Program{Main: "shop.jar", Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}, UptimeSeconds: 11_520, Collector: "G1",
			Heap: &model.HeapUsage{Used: 12 << 20, Max: 64 << 20}},
		Gaps: []model.Gap{{What: "part of the stack of #30", Why: errUnmapped}},
	}
}

// Crash returns the triage of a JVM that died in native code.
func Crash() *report.Triage {
	crashed := snapshot(model.TargetCore, append([]*model.Thread{crashedThread()}, otherThreads()...))
	crashed.Crash = &model.Crash{Cause: model.CauseNullPointer, Thread: crashed.Threads[0],
		Signal: arch.Signal{Name: "SIGSEGV", Fault: true, Addr: 0x10, HasAddr: true, Access: arch.AccessWrite}}
	return inspect.ReportTriage(crashed)
}

// Busy returns the triage of a live JVM in which one thread spins.
func Busy() *report.Triage {
	busy := snapshot(model.TargetProcess, otherThreads())
	busy.Threads[6].CPUPercent, busy.Threads[7].CPUPercent = 97, 2
	return inspect.ReportTriage(busy)
}

// Stacks returns the stacks of Crash.
func Stacks() *report.Stacks {
	crash := Crash()
	return &report.Stacks{Header: crash.Header, Target: crash.Target, Threads: crash.Threads, Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)}
}
