package hangtest

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func dutiesOf(t *testing.T, target string) map[string]model.Duty {
	t.Helper()
	duties := map[string]model.Duty{}
	for _, thread := range testbed.JSON[report.Triage](t, target).Threads {
		duties[thread.Label()] = thread.Duty
	}
	return duties
}

func TestStuckMonoFinalizerIsNotIdle(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, how := range []string{"event", "task", "sleep", "native"} {
			core := mono.Idle(t, waitsScenario("csharp", "finalizer", how)).Path
			wantLines(t, testbed.Run(t, core), `"Finalizer" #2 .*, running a finalizer`, `\d+ +Waits.Connection.Finalize\(\) +Waits.cs:\d+`)
		}
		if duties := dutiesOf(t, mono.Idle(t, waitsScenario("csharp", "healthy")).Path); duties[`"Finalizer"`] != model.DutyIdle || duties[`"worker"`] != "" {
			t.Errorf("a healthy program's duties are %v", duties)
		}
	})
}

func TestStuckJavaFinalizerIsNotIdle(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		wantLines(t, testbed.Run(t, jdk.Idle(t, javaCycles(jdk)).Path),
			`"Finalizer" +running a finalizer, waiting in CountDownLatch.await, from Waits\$Connection.finalize .*`)
		duties := dutiesOf(t, jdk.Idle(t, waitsScenario("java", "healthy")).Path)
		for _, name := range []string{`"Finalizer"`, `"Reference Handler"`, `"VM Thread"`, `"Signal Dispatcher"`} {
			if duties[name] != model.DutyIdle {
				t.Errorf("%s is not idle in a healthy program: %v", name, duties)
			}
		}
	})
}

func TestThreadInExitHandlersIsNotIdle(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		core := jdk.Idle(t, waitsScenario("java", "exit")).Path
		wantLines(t, testbed.Run(t, core), `"VM Thread" .*, running exit handlers`, `\d+ +flush_cache +libwaits.so +waits.c:\d+`)
		page := filepath.Join(t.TempDir(), "page.html")
		testbed.Run(t, "report", core, "-o", page)
		if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "running exit handlers") {
			t.Errorf("the page does not show the exit handlers: %v", err)
		}
	})
}

func TestUnreadThreadIsNotIdle(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Idle(t, waitsScenario("java", "healthy")).Path
	threads := testbed.JSON[report.Triage](t, core).Threads
	unread := threads[slices.IndexFunc(threads, func(thread report.Thread) bool { return thread.Name == "Finalizer" })]
	sp := testbed.JSON[report.FrameDetail](t, "frame", core, "Finalizer", "0").SP
	damaged := withoutSegmentAt(t, core, sp)
	wantLines(t, testbed.Run(t, damaged), unread.Label()+` +.*stack is lost`)
	if duty := dutiesOf(t, damaged)[unread.Label()]; duty != "" {
		t.Errorf("its duty is %q", duty)
	}
}

// withoutSegmentAt returns a copy of a 64-bit core that lacks the contents of the mapping at an address.
func withoutSegmentAt(t *testing.T, core string, addr report.Addr) string {
	t.Helper()
	const headerSize, segmentSize, fileSizeField = 64, 56, 32
	path := filepath.Join(t.TempDir(), "core")
	testbed.Native(t).Run(t, ".", "cp", "--sparse=always", core, path)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	headers, err := elf.NewFile(file)
	if err != nil {
		t.Fatal(err)
	}
	i := slices.IndexFunc(headers.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && uint64(addr)-p.Vaddr < p.Memsz })
	if _, err := file.WriteAt(make([]byte, 8), int64(headerSize+i*segmentSize+fileSizeField)); err != nil || i < 0 {
		t.Fatalf("segment %d: %v", i, err)
	}
	return path
}
