package testbed

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	coverageDir = os.Getenv("COREWALK_COVERAGE")
	// corewalkBinary is the path that Corewalk has found, or that was given for a machine with no Go.
	corewalkBinary = os.Getenv("COREWALK_BINARY")
	corewalkMutex  sync.Mutex
)

// Corewalk returns the path of the corewalk binary, built once for each state of the sources.
func Corewalk(t testing.TB) string {
	t.Helper()
	corewalkMutex.Lock()
	defer corewalkMutex.Unlock()
	if corewalkBinary == "" {
		corewalkBinary = buildCorewalk(t)
	}
	return corewalkBinary
}

func buildCorewalk(t testing.TB) string {
	parts := append([]string{runtime.Version()}, buildFlags()...)
	for _, tree := range []string{"cmd", "internal"} {
		parts = append(parts, digestTree(t, filepath.Join(checkout, tree), func(path string) bool {
			return !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata/")
		}))
	}
	modules, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	check(t, err)
	dir := filepath.Join(cacheDir, "builds", digest(append(parts, string(modules))...))
	path := filepath.Join(dir, "corewalk")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	check(t, once(dir, func() error {
		evict(filepath.Dir(dir))
		args := slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, buildFlags(), []string{"./cmd/corewalk"})
		cmd := exec.CommandContext(context.Background(), "go", args...)
		cmd.Dir = checkout
		if !UnderRaceDetector() { // which needs cgo
			cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		}
		_, err := output(cmd)
		return err
	}))
	return path
}

// buildFlags instrument the binary as make race and make cover do the tests.
func buildFlags() (flags []string) {
	if UnderRaceDetector() {
		flags = append(flags, "-race")
	}
	if coverageDir != "" {
		flags = append(flags, "-cover")
	}
	return flags
}

// UnderRaceDetector reports whether the test, and so the binary that it runs, is built with -race.
func UnderRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// CorewalkEnv returns the environment in which tests run corewalk. No setting of the developer's is in it.
func CorewalkEnv() []string {
	env := []string{"PATH=/usr/bin:/bin"}
	if UnderRaceDetector() {
		// A race ends the run, so that no test can take the answer and miss the report.
		env = append(env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	}
	if coverageDir != "" {
		env = append(env, "GOCOVERDIR="+coverageDir)
	}
	return env
}

// A Result is what a run of corewalk gave.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Run runs corewalk in an empty environment, so that no setting of the developer's changes its answer.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return RunWith(t, func(*exec.Cmd) {}, args...)
}

// RunWith is Run, after adjust has set the command's environment, folder or stdin.
func RunWith(t testing.TB, adjust func(*exec.Cmd), args ...string) Result {
	t.Helper()
	program := Corewalk(t)
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = CorewalkEnv(), &stdout, &stderr
	adjust(cmd)
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || !exit.Exited()) {
		t.Fatalf("corewalk %q: %v\n%s", args, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// JSON runs corewalk with --format json and decodes its answer, whole or partial, into a T.
func JSON[T any](t testing.TB, args ...string) T {
	t.Helper()
	result := Run(t, slices.Concat(args, []string{"--format=json"})...)
	var answer T
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil {
		t.Fatalf("corewalk %q: exit code %d, %v\n%s", args, result.ExitCode, err, result.Stderr)
	}
	return answer
}

// Pack returns the path of a pack of a target. The pack must be made with no gap.
func Pack(t testing.TB, target string) string {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "pack")
	if result := Run(t, "pack", target, "-o", pack); result.ExitCode != 0 {
		t.Fatalf("pack: %+v", result)
	}
	return pack
}
