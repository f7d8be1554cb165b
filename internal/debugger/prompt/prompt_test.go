package prompt_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"corewalk/internal/debugger/prompt"
	"corewalk/internal/testbed"
)

var debuggee = testbed.Scenario{Dir: "csharp/debuggee"}

func program(t *testing.T) string {
	t.Helper()
	return filepath.Join(testbed.Mono(t, "6.8").Build(t, debuggee), "debuggee.exe")
}

func piped(t *testing.T, input string, args ...string) testbed.Result {
	t.Helper()
	return testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Stdin = strings.NewReader(input) }, append([]string{"debug"}, args...)...)
}

func expectInOrder(t *testing.T, output string, parts ...string) {
	t.Helper()
	rest := output
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q at its place in:\n%s", part, output)
		}
	}
}

func TestCommandsFromAPipe(t *testing.T) {
	sum, call := debuggee.Line(t, "sum"), debuggee.Line(t, "call")
	result := piped(t, fmt.Sprintf(`b %d if b == 3
info breakpoints Shop.Add
i b Loop
run
bt full
p a * 100 + b
p nobody
n
up
list
thread apply all bt 1
clear Add
finish
c
`, sum), program(t), "loop")
	expectInOrder(t, result.Stdout,
		fmt.Sprintf("Breakpoint 1 at Acme.Shop.Add(int, int), Debuggee.cs:%d, if b == 3", sum), "Breakpoint 1 at", "Loop has no breakpoint",
		`Breakpoint 1 hit in thread "main"`, fmt.Sprintf("▶ %d", sum), "int sum = a + b;",
		"Acme.Shop.Add(int, int)", "int a = 3", "Acme.Shop.Loop()", "int total = 3", "Acme.Shop.Main(string[])",
		"a * 100 + b = 303", "return sum;", "#1  Acme.Shop.Loop()", fmt.Sprintf("▶ %d", call), "Console.WriteLine",
		`"main" #1`, "Deleted breakpoint 1", "total 10", "#0  Acme.Shop.Main", "exited with code 3")
	if result.ExitCode != 0 || result.Stderr != "column 1: there is no variable \"nobody\" here, nor such a field\n" {
		t.Errorf("exit code %d, stderr %q", result.ExitCode, result.Stderr)
	}
}

func TestCommandsFromAFileSavedOnWindows(t *testing.T) {
	script := filepath.Join(t.TempDir(), "commands")
	if err := os.WriteFile(script, []byte("\xef\xbb\xbf# look at Main\r\n\r\n  START\rp\targs[0]\r\nc"), 0o600); err != nil {
		t.Fatal(err)
	}
	result := piped(t, "hello\n", "--batch", "-x", script, program(t), "echo")
	expectInOrder(t, result.Stdout, "Acme.Shop.Main", `args[0] = "echo"`, "heard hello", "exited with code 3")
	if result.ExitCode != 0 || result.Stderr != "READY for input\n" {
		t.Errorf("exit code %d, stderr %q", result.ExitCode, result.Stderr)
	}
}

func TestAShortFirstCommandIsNotHeldBack(t *testing.T) {
	in, driver := io.Pipe()
	defer driver.Close()
	go func() { _, _ = io.WriteString(driver, "c\n") }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if line, err := prompt.NewPipe(in).Line(ctx); line != "c" {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{nil, 2, "either a program or --attach"},
		{[]string{"--attach", "55555"}, 2, "HOST:PORT"},
		{[]string{"absent.exe"}, 1, "no such file"},
		{[]string{"--batch", "-e", "bt", "-e", "run", program(t)}, 1, "has not started"},
		{[]string{"--batch", "-e", "frobnicate", program(t)}, 1, "no command"},
	} {
		if result := piped(t, "", c.args...); result.ExitCode != c.code || !strings.Contains(result.Stderr, c.want) || strings.Contains(result.Stdout, "exited") {
			t.Errorf("%q: got %+v, want exit code %d and %q", c.args, result, c.code, c.want)
		}
	}
}
