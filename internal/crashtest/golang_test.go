package crashtest

import (
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

const outOfRange = `Go panic "runtime error: index out of range [41] with length 3" in main.pick (panics.go:{go-index})`

var goDeaths = map[string]death{
	"nil":       {model.CauseNullPointer, `Go panic (nil pointer dereference) in main.weightOf (panics.go:{go-nil})`},
	"wild":      {model.CauseFault, `Go fatal error (bad memory access) in main.wild (…)`},
	"string":    {model.CauseException, `Go panic "the depot is string" in main.fail (panics.go:{go-fail})`},
	"error":     {model.CauseException, `Go panic "refused: no error" in main.fail (…)`},
	"number":    {model.CauseException, `Go panic main.code -41 in main.fail (…)`},
	"struct":    {model.CauseException, `Go panic main.crate in main.fail (…)`},
	"index":     {model.CauseException, outOfRange},
	"twice":     {model.CauseException, outOfRange},
	"goroutine": {model.CauseException, outOfRange},
	"unlock":    {model.CauseAssertion, `Go fatal error "sync: unlock of unlocked mutex" in main.unlock (panics.go:{go-unlock})`},
	"overflow":  {model.CauseStackOverflow, `Go fatal error "stack overflow" in main.descend (…)`},
	"c":         {model.CauseNullPointer, `null write in …stamp…`},
}

// buildGo uses the flags of the other tests of Go, so that they share what is compiled.
func buildGo(t *testing.T, flags string) string {
	t.Helper()
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	if err != nil || runtime.GOARCH != "amd64" {
		testbed.Skip(t, "Go for x86-64", fmt.Sprint(err))
	}
	root, cache, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	return buildFatal(t, fmt.Sprintf("cd go; GO111MODULE=off CGO_ENABLED=1 GOCACHE='%s' '%s/bin/go' build -trimpath %s -o ../built", cache, root, flags))
}

func TestGoLibraryStripped(t *testing.T) {
	t.Parallel()
	library := buildGo(t, "-buildmode=c-shared -ldflags='-s -w'")
	wantDeaths(t, testbed.Native(t), library, goDeaths)
	onHosts(t, func(t *testing.T, rt *testbed.Runtime) {
		wantDeaths(t, rt, library, goDeaths, "nil")
		if testbed.Thorough() {
			wantDeaths(t, rt, library, goDeaths, "unlock")
		}
		// Only this leaves a log. Go passes the fault on to the JVM's handler, while Mono's may exit with no core.
		if strings.HasPrefix(rt.Name, "jdk") {
			wantDeaths(t, rt, library, goDeaths, "c")
		}
	})
	verdict := triage(t, testbed.Native(t).Crash(t, loading(library, "nil"))).Verdict
	if verdict.Signal != "SIGSEGV" || verdict.Address == nil || *verdict.Address != 8 {
		t.Errorf("want the fault at the field's offset: %+v", verdict)
	}
	if verdict = triage(t, testbed.Native(t).Crash(t, loading(library, "twice"))).Verdict; !strings.HasSuffix(verdict.Assertion, "length 3\npanic: second") {
		t.Errorf("want both panics in order: %q", verdict.Assertion)
	}
}

func TestGoProgram(t *testing.T) {
	t.Parallel()
	if !testbed.Thorough() {
		t.Skip("it compiles Go's runtime once more")
	}
	program := buildGo(t, "")
	deaths := map[string]death{"map": {model.CauseAssertion, `Go fatal error "concurrent map writes" in main.scribble (panics.go:{go-map})`}}
	maps.Copy(deaths, goDeaths)
	for way, want := range deaths {
		t.Run(way, func(t *testing.T) {
			s := testbed.Scenario{Command: []string{program, way}, Env: []string{"GOTRACEBACK=crash"}}
			want.check(t, triage(t, testbed.Native(t).Crash(t, s)), "")
		})
	}
}
