package provenance_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func layers(launch ...string) testbed.Scenario {
	return testbed.Scenario{
		Dir: "java/layers", Command: append([]string{"java", "-Xmx64m"}, launch...), NoThreadDump: true,
		Script: `mkdir deployed; mv net io deployed
			jar cf app.jar com/example/app; jar cf core.jar com/example/core; jar cf libraries.jar org
			jar cfe shaded.jar com.example.app.Main com org; rm -r com org`,
	}
}

func checkPlaces(t *testing.T, target string) {
	t.Helper()
	at := func(call, class, method, marker string) string {
		return fmt.Sprintf("in %s, from %s.%s (%[2]s.java:%[4]d)", call, class, method, layers().Line(t, marker))
	}
	want := map[string]string{
		"main-class":        at("Pool.borrow", "Main", "order", "order"),
		"other-module":      at("Pool.borrow", "Repository", "load", "load"),
		"web-folder":        at("Driver.query", "Page", "run", "page"),
		"nested-folder":     at("Driver.query", "Page", "run", "page"),
		"plugin":            at("Driver.query", "Job", "step", "step"),
		"dependencies-only": fmt.Sprintf("in Semaphore.acquireUninterruptibly, from Pool.await (Facade.java:%d)", layers().Line(t, "await")),
	}
	got := map[string]string{}
	for _, thread := range testbed.JSON[report.Stacks](t, "stacks", target).Threads {
		if want[thread.Name] != "" {
			got[thread.Name] = digest.Where(&thread)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", target, diff)
	}
}

func TestOwnFrame(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for name, scenario := range map[string]testbed.Scenario{
			"class path": layers("-cp", "app.jar:core.jar:libraries.jar", "com.example.app.Main", "argument"),
			"shaded jar": layers("-jar", "shaded.jar"),
		} {
			t.Run(name, func(t *testing.T) {
				core := jdk.Idle(t, scenario).Path
				pack := testbed.Pack(t, core)
				checkPlaces(t, core)
				checkPlaces(t, pack)
				if memory := memoryOf(t, pack); bytes.Contains(memory, []byte("secret")) || bytes.Contains(memory, []byte("s\x00e\x00c\x00r\x00e\x00t")) {
					t.Error("the pack holds the path of a jar")
				}
			})
		}
	})
}

func TestOwnFrameOfLiveCompiledCode(t *testing.T) {
	scenario := layers("-Xcomp", "-XX:TieredStopAtLevel=1", "-jar", "shaded.jar")
	checkPlaces(t, strconv.Itoa(testbed.JDK(t, "17").Start(t, scenario).Pid))
}

func memoryOf(t *testing.T, pack string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(pack)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	memory, err := fs.ReadFile(archive, "memory")
	if err != nil {
		t.Fatal(err)
	}
	return memory
}
