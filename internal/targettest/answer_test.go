//go:build linux

package targettest

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/testbed"
)

// The secrets of the vault scenarios.
const (
	environmentSecret = "planted-environment-secret"
	heapSecret        = "unrelated-heap-secret"
	argumentSecret    = "planted-argument-secret"
)

// vault returns the scenario of 25 threads for a runtime. Its mode is "crash" or "wait".
func vault(rt *testbed.Runtime, mode string) testbed.Scenario {
	s := testbed.Scenario{Dir: "csharp/vault", Args: []string{mode, argumentSecret}, Env: []string{"VAULT_KEY=" + environmentSecret}, NoThreadDump: true}
	if isJDK(rt) {
		s.Dir, s.Flags = "java/vault", []string{"-Dvault.password=" + argumentSecret}
	}
	return s
}

func isJDK(rt *testbed.Runtime) bool { return strings.HasPrefix(rt.Name, "jdk") }

// bothRuntimes runs a test on Debian's JDK and Debian's Mono.
func bothRuntimes(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	t.Run("jdk", func(t *testing.T) { test(t, testbed.JDK(t, "17")) })
	t.Run("mono", func(t *testing.T) { test(t, testbed.Mono(t, "6.8")) })
}

// answer holds the keys that these tests look at.
type answer struct {
	Verdict struct{ Kind, Signal, Address string }
	Threads []thread
	Gaps    []struct{ What, Why, Fix string }
}

type thread struct {
	TID      int
	Name     string
	Complete bool
	Frames   []frame
}

type frame struct {
	Kind, PC, Class, Function, File string
	Line                            int
	Inlined                         bool
	Locals                          []struct{ Name, Value, Address string }
}

func ask(t *testing.T, args ...string) answer {
	t.Helper()
	return testbed.JSON[answer](t, args...)
}

// outline returns the stacks without what only a native library's file can tell.
func (a answer) outline() (lines []string) {
	for _, th := range a.Threads {
		lines = append(lines, fmt.Sprintf("thread %d, complete %v", th.TID, th.Complete))
		for _, f := range th.Frames {
			if f.Class != "" {
				lines = append(lines, fmt.Sprintf("%s %s.%s %s:%d", f.PC, f.Class, f.Function, f.File, f.Line))
			} else if !f.Inlined {
				lines = append(lines, f.PC)
			}
		}
	}
	return lines
}

// requireVault fails unless the answer is whole and shows every clerk at work.
func (a answer) requireVault(t *testing.T) {
	t.Helper()
	clerks := 0
	for _, th := range a.Threads {
		serves := slices.ContainsFunc(th.Frames, func(f frame) bool { return strings.EqualFold(f.Function, "serve") && f.Line > 0 })
		if serves && strings.HasPrefix(th.Name, "clerk-") {
			clerks++
		}
	}
	if clerks != 25 || len(a.Gaps) > 0 {
		t.Fatalf("%d clerks of 25, with gaps %+v", clerks, a.Gaps)
	}
}

// sameAnswer compares two outputs in JSON, but for the kind of target and for warnings of unproven copies.
func sameAnswer(t *testing.T, what string, want, got testbed.Result) {
	t.Helper()
	decode := func(result testbed.Result) (keys map[string]any) {
		if err := json.Unmarshal([]byte(result.Stdout), &keys); err != nil {
			t.Fatalf("%s: exit code %d: %s", what, result.ExitCode, result.Stderr)
		}
		delete(keys["target"].(map[string]any), "kind")
		if warnings, _ := keys["warnings"].([]any); len(warnings) == 1 && strings.Contains(fmt.Sprint(warnings), "another build") {
			delete(keys, "warnings")
		}
		return keys
	}
	if diff := cmp.Diff(decode(want), decode(got)); diff != "" || want.ExitCode != got.ExitCode {
		t.Errorf("%s: exit code %d, want %d\n%.3000s", what, got.ExitCode, want.ExitCode, diff)
	}
}

func succeed(t *testing.T, args ...string) {
	t.Helper()
	if result := testbed.Run(t, args...); result.ExitCode != 0 {
		t.Fatalf("corewalk %q: exit code %d\n%s%s", args, result.ExitCode, result.Stdout, result.Stderr)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func decode(t *testing.T, result testbed.Result) (a answer) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &a); err != nil {
		t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	return a
}
