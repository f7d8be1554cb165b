package core

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

func open(t testing.TB, path string, options process.Options) *process.Process {
	t.Helper()
	p, err := Open(path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func threadsOf(p *process.Process) (threads []process.Thread) {
	_ = p.Pause(func(all []process.Thread) error { threads = all; return nil })
	return threads
}

func module(t testing.TB, p *process.Process, name string) *process.Module {
	t.Helper()
	i := slices.IndexFunc(p.Modules, func(m *process.Module) bool { return m.Name == name })
	if i < 0 {
		t.Fatalf("no module %s", name)
	}
	return p.Modules[i]
}

func functionAt(p *process.Process, pc mem.Addr) string {
	if m := p.ModuleAt(pc); m != nil {
		symbol, _ := m.SymbolAt(pc)
		return symbol.Bare()
	}
	return ""
}

func reason(err error) mem.Reason {
	if fault, ok := errors.AsType[*mem.Fault](err); ok {
		return fault.Reason
	}
	return 0xff
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func crashScenario() testbed.Scenario {
	return testbed.Scenario{Dir: "c/modules", Args: []string{"crash"}}
}

func TestCrash(t *testing.T) {
	for name, byGDB := range map[string]bool{"kernel": false, "gdb": true} {
		t.Run(name, func(t *testing.T) {
			scenario := crashScenario()
			scenario.Gcore = byGDB
			crash := testbed.Native(t).Crash(t, scenario)
			p := open(t, crash.Path, process.Options{})
			thread := threadsOf(p)[0]
			if fatal := thread.Fatal; fatal == nil || fatal.Name != "SIGSEGV" || fatal.Addr != 0x10 || functionAt(p, thread.Regs.PC) != "hidden_step" {
				t.Errorf("signal %+v in %q", fatal, functionAt(p, thread.Regs.PC))
			}
			if p.PID != thread.TID || p.Executable.Name != "modules" || functionAt(p, p.Entry()) != "_start" || len(p.Gaps) > 0 {
				t.Errorf("pid %d, executable %s, gaps %v", p.PID, p.Executable.Name, p.Gaps)
			}
			if code, _ := p.MappingAt(thread.Regs.PC); !code.Execute || code.Write || filepath.Base(code.Path) != "libpart.so" {
				t.Errorf("the code's mapping is %+v", code)
			}
			part, r := module(t, p, "libpart.so"), p.Memory.Reader()
			motto, _ := part.Export("part_motto")
			calls, _ := part.Export("part_calls")
			if text, count := r.CString(motto, 99), r.U32(calls); text != "constants lie in the file" || count != 42 {
				t.Errorf("motto %q, count %d, error %v", text, count, r.Err())
			}
			if _, err := p.Memory.Ptr(0x10); reason(err) != mem.Unmapped {
				t.Errorf("null pointer: %v", err)
			}
		})
	}
}

func TestGcoreOfAHealthyProcessHasNoFatalSignal(t *testing.T) {
	p := open(t, testbed.Native(t).Idle(t, testbed.Scenario{Dir: "c/modules", Gcore: true}).Path, process.Options{})
	if fatal := threadsOf(p)[0].Fatal; fatal != nil {
		t.Errorf("fatal signal %+v", fatal)
	}
}

func TestSymbols(t *testing.T) {
	p := open(t, testbed.Native(t).Crash(t, crashScenario()).Path, process.Options{})
	part := module(t, p, "libpart.so")
	if _, exported := part.Export("hidden_step"); exported {
		t.Error("a static function is exported")
	}
	if hidden, _ := part.Lookup("hidden_step"); functionAt(p, hidden+1) != "hidden_step" {
		t.Error("a static function is not found in the symbol table")
	}
	if jab, _ := part.Export("part_jab"); functionAt(p, jab) != "part_poke" {
		t.Errorf("of three aliases, %s was chosen", functionAt(p, jab))
	}
	for _, name := range []string{"read", "raise", "free", "pthread_cond_wait", "nanosleep"} {
		if addr, _ := module(t, p, "libc.so.6").Export(name); functionAt(p, addr+1) != name {
			t.Errorf("%s is called %q", name, functionAt(p, addr+1))
		}
	}
	if header, ok := part.EHFrameHeader(); !ok || functionAt(p, header.Start) != "" {
		t.Errorf("the unwind tables, which no symbol covers, are called %q", functionAt(p, header.Start))
	}
	vdso := module(t, p, process.VDSOName)
	if addr, ok := vdso.Export("__vdso_clock_gettime"); ok && functionAt(p, addr) != "clock_gettime" || vdso.Status().Symbols != process.SymbolsDynamic {
		t.Errorf("the vDSO's function is called %q", functionAt(p, addr))
	}
}

func TestRuntimesAreIdentified(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		p := open(t, jdk.Idle(t, testbed.Scenario{Dir: "java/hello"}).Path, process.Options{})
		for _, m := range p.Modules {
			if status := m.Status(); status.Missing != nil || status.Proof == process.ProofLayout {
				t.Errorf("%s: %+v", m.Name, status)
			}
		}
		if addr, _ := module(t, p, "libjvm.so").Export("JVM_Sleep"); addr != 0 && functionAt(p, addr) != "JVM_Sleep" {
			t.Errorf("JVM_Sleep is called %q", functionAt(p, addr))
		}
		if _, ok := module(t, p, "libjvm.so").Export("gHotSpotVMStructs"); !ok {
			t.Error("gHotSpotVMStructs is not exported")
		}
	})
}

func TestOtherFilesAreNamed(t *testing.T) {
	dir, build := t.TempDir(), testbed.Native(t).Build(t, crashScenario())
	for want, path := range map[string]string{
		"a folder":         dir,
		"an empty file":    write(t, dir+"/empty", nil),
		"hs_err":           write(t, dir+"/log", []byte("#\r\n# A fatal error has been detected by the Java Runtime Environment:\r\n")),
		"HPROF":            write(t, dir+"/heap", []byte("JAVA PROFILE 1.0.2\x00")),
		"a thread dump":    write(t, dir+"/dump", []byte("4711:\n2025-01-01\nFull thread dump OpenJDK\n")),
		"a text file":      write(t, dir+"/notes", []byte("hello\n")),
		"an executable":    build + "/modules",
		"a shared library": build + "/libpart.so",
		"a device":         os.DevNull,
		"no such file":     dir + "/absent",
	} {
		if _, err := Open(path, process.Options{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
