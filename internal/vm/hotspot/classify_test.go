package hotspot

import (
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
)

// launchedBy runs one program under java, under a copy of that called shop, or in a host that embeds the JVM.
func launchedBy(t *testing.T, jdk *testbed.Runtime, program ...string) string {
	t.Helper()
	return jdk.Idle(t, testbed.Scenario{
		Dir: "java/embedded", Command: program, NoThreadDump: true,
		Env: []string{"LD_LIBRARY_PATH=" + filepath.Dir(jdk.Binary) + ":" + filepath.Join(jdk.Home, "lib")},
		Script: `cp "$RUNTIME_HOME/bin/java" shop && gcc -g -o embedder host/host.c -I"$RUNTIME_HOME/include" -I"$RUNTIME_HOME/include/linux" ` +
			`-L"$RUNTIME_HOME/lib" -L"$RUNTIME_HOME/lib/server" -Wl,--no-as-needed -ljvm -ljli`,
	}).Path
}

func openCore(t *testing.T, path string) *process.Process {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func originOfExecutable(t *testing.T, p *process.Process) model.Origin {
	t.Helper()
	runtime, err := Open(p)
	if err != nil {
		t.Fatal(err)
	}
	call := model.Frame{Kind: model.FrameNative, Origin: model.OriginApplication}
	runtime.Classify(&call, p.Executable)
	return call.Origin
}

func TestLauncherUnderAnotherName(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	threadsOf := func(target string) string {
		_, threads, found := strings.Cut(testbed.Run(t, "triage", target).Stdout, "\nOther threads")
		if !found {
			t.Fatalf("the triage of %s lists no threads", target)
		}
		return strings.ReplaceAll(threads, target, "")
	}
	renamed := launchedBy(t, jdk, "shop", "-Xmx64m", "Embedded")
	if origin := originOfExecutable(t, openCore(t, renamed)); origin != model.OriginRuntime {
		t.Errorf("the launcher's code has the origin %q", origin)
	}
	want := threadsOf(launchedBy(t, jdk, "java", "-Xmx64m", "Embedded"))
	for _, target := range []string{renamed, testbed.Pack(t, renamed)} {
		if got := threadsOf(target); got != want {
			t.Errorf("%s has the threads%s\nand under java%s", target, got, want)
		}
	}
}

func TestHostKeepsItsOwnFrames(t *testing.T) {
	p := openCore(t, launchedBy(t, testbed.JDK(t, "17"), "embedder"))
	if origin := originOfExecutable(t, p); origin != model.OriginApplication {
		t.Errorf("the code of a host that uses JNI has the origin %q", origin)
	}
	// No JDK of the tests has a static library, so the VM's own module plays a host that has linked one.
	p.Executable, _ = findLibrary(p)
	p.Executable.Name = "embedder"
	if origin := originOfExecutable(t, p); origin != model.OriginApplication {
		t.Errorf("the code of a host that links the VM statically has the origin %q", origin)
	}
}
