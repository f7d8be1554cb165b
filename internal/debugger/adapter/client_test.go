package adapter_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// facts are what testdata/dap/client.js needs to know of a scenario.
type facts struct {
	Dir    string         `json:"dir"`
	Source string         `json:"source"`
	Lines  map[string]int `json:"lines"`
	Mono   string         `json:"mono,omitempty"`
	Port   int            `json:"port,omitempty"`
	Target string         `json:"target,omitempty"`
}

func factsOf(t *testing.T, scenario testbed.Scenario, dir, source, markers string) facts {
	t.Helper()
	f := facts{Dir: dir, Source: filepath.Join(dir, source), Lines: map[string]int{}}
	for marker := range strings.FieldsSeq(markers) {
		f.Lines[marker] = scenario.Line(t, marker)
	}
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// drive runs one part of the script that uses Microsoft's client.
func drive(t *testing.T, part string, f facts) {
	t.Helper()
	scripts := filepath.Join(testbed.Root(), "testdata", "dap")
	manifest, err := os.ReadFile(filepath.Join(scripts, "package.json"))
	must(t, err)
	node := testbed.Tool(t, "nodejs", "node")
	packages := testbed.Cached(t, fmt.Sprintf("dap-client-%.6x", sha256.Sum256(manifest)), func(dir string) error {
		must(t, os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644))
		install := exec.CommandContext(t.Context(), testbed.Tool(t, "npm", "npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund")
		install.Dir = dir
		if output, err := install.CombinedOutput(); err != nil {
			return fmt.Errorf("npm install: %w\n%s", err, output)
		}
		return nil
	})
	text, err := json.Marshal(f)
	must(t, err)
	client := exec.CommandContext(t.Context(), node, filepath.Join(scripts, "client.js"), testbed.Corewalk(t), part, string(text))
	client.Env = []string{"PATH=/usr/bin:/bin", "NODE_PATH=" + filepath.Join(packages, "node_modules"), "TMPDIR=" + os.TempDir()}
	if output, err := client.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", part, err, output)
	}
}

func debuggee(t *testing.T, mono *testbed.Runtime, symbols testbed.Symbols) (testbed.Scenario, facts) {
	t.Helper()
	scenario := testbed.Scenario{Dir: "csharp/debuggee", Symbols: symbols}
	f := factsOf(t, scenario, mono.Build(t, scenario), "Debuggee.cs", "comment for call add sum values main twice throw tick echo")
	f.Mono = mono.Bin("mono")
	return scenario, f
}

func TestLaunch(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, symbols := range []testbed.Symbols{testbed.MDB, testbed.PortablePDB} {
			_, f := debuggee(t, mono, symbols)
			drive(t, "breakpoints", f)
		}
	})
	_, f := debuggee(t, testbed.Mono(t, "6.12"), testbed.PortablePDB)
	for _, part := range []string{"values", "pending", "exceptions", "environment"} {
		drive(t, part, f)
	}
}

func TestAttachToAnAgent(t *testing.T) {
	mono := testbed.Mono(t, "6.8")
	scenario, f := debuggee(t, mono, testbed.MDB)
	f.Port = testbed.ReservePort(t)
	agent := fmt.Sprintf("--debugger-agent=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:%d", f.Port)
	process := mono.Start(t, scenario.With("serve").WithFlags("--debug", agent))
	drive(t, "attach", f)
	process.WaitFor(t, fmt.Sprint("tick ", strings.Count(process.Output(), "tick")+3))
}
