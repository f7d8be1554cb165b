package cli

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"corewalk/internal/testbed"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"corewalk": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/script. There, "exits N ARGS..." runs corewalk and checks its exit code,
// and "crash NAME ARGS..." copies the core of the verdict scenario to NAME.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			code := 0
			if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("corewalk", args[1:]...)); ok {
				code = exit.ExitCode()
			}
			if strconv.Itoa(code) != args[0] {
				ts.Fatalf("exit code %d, want %s", code, args[0])
			}
		},
		"crash": func(ts *testscript.TestScript, _ bool, args []string) {
			owner, _ := ts.Value(testKey{}).(testing.TB)
			core := testbed.Native(owner).Crash(owner, testbed.Scenario{Dir: "c/verdict", Args: args[1:]})
			ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(core.Path)), 0o600))
		},
	}, Setup: func(env *testscript.Env) error {
		env.Values[testKey{}] = env.T()
		return nil
	}})
}

type testKey struct{}

func runWith(run func(*cobra.Command) error) (code exitCode, stderr string) {
	var messages strings.Builder
	cmd := &cobra.Command{SilenceErrors: true, SilenceUsage: true, RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd) }}
	cmd.SetArgs([]string{})
	cmd.SetOut(io.Discard)
	cmd.SetErr(&messages)
	return execute(cmd), messages.String()
}

func TestPanicIsOneLine(t *testing.T) {
	code, stderr := runWith(func(*cobra.Command) error { panic("two\nlines") })
	if code != exitFailed || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, "internal error") {
		t.Errorf("exit code %d, stderr %q", code, stderr)
	}
}

func TestClosedPipeIsQuiet(t *testing.T) {
	code, stderr := runWith(func(*cobra.Command) error { return &os.PathError{Op: "write", Err: syscall.EPIPE} })
	if code != exitAnswered || stderr != "" {
		t.Errorf("exit code %d, stderr %q", code, stderr)
	}
}

func TestInterruptEndsEvenACommandThatIgnoresIt(t *testing.T) {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for name, wait := range map[string]func(*cobra.Command){
		"heeds":   func(cmd *cobra.Command) { <-cmd.Context().Done() },
		"ignores": func(*cobra.Command) { <-t.Context().Done() },
	} {
		code, stderr := runWith(func(cmd *cobra.Command) error {
			if err := self.Signal(os.Interrupt); err != nil {
				return err
			}
			wait(cmd)
			return cmd.Context().Err()
		})
		if code != exitFailed || stderr != "corewalk: interrupted\n" {
			t.Errorf("%s: exit code %d, stderr %q", name, code, stderr)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || cmd.Short == "" {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(NewCommand())
}

func TestColorNeedsATerminalAndNoObjection(t *testing.T) {
	core := testbed.Native(t).Crash(t, testbed.Scenario{Dir: "c/verdict", Args: []string{"abort"}})
	script := testbed.Tool(t, "bsdutils", "script")
	for setting, want := range map[string]bool{"TERM=xterm": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		cmd := exec.CommandContext(t.Context(), script, "-qec", "corewalk "+core.Path, os.DevNull)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), setting}
		out, err := cmd.Output()
		if err != nil || strings.Contains(string(out), "\x1b[") != want {
			t.Errorf("with %s: error %v, output %q", setting, err, out)
		}
	}
}
