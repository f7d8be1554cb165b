package testbed

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

//go:embed javac/Javac.java
var javacSource []byte

// A javac is a JDK's compiler that keeps running until the test process ends, since a scenario takes
// far less time to compile than a new javac takes to warm up.
type javac struct {
	mutex    sync.Mutex
	requests io.Writer // nil until it is started
	answers  *bufio.Reader
}

// compilers maps a JDK's Home to its *javac.
var compilers sync.Map

// compileJava compiles the Java sources under dir, if there are any, into dir.
func (rt *Runtime) compileJava(t testing.TB, dir string, flags []string) {
	t.Helper()
	sources := filesUnder(dir, ".java")
	if len(sources) == 0 {
		return
	}
	args := slices.Concat([]string{"-g", "-encoding", "UTF-8", "-d", dir, "-cp", dir}, flags)
	for _, source := range sources {
		args = append(args, filepath.Join(dir, source))
	}
	shared, _ := compilers.LoadOrStore(rt.Home, new(javac))
	compiler := shared.(*javac)
	compiler.mutex.Lock()
	defer compiler.mutex.Unlock()
	if compiler.requests == nil {
		compiler.start(t, rt)
	}
	check(t, compiler.run(args))
}

func (c *javac) start(t testing.TB, jdk *Runtime) {
	t.Helper()
	classes := Cached(t, "javac-"+digest(jdk.identity(), string(javacSource)), func(dir string) error {
		check(t, os.WriteFile(filepath.Join(dir, "Javac.java"), javacSource, 0o644))
		jdk.Run(t, dir, "javac", append(quickJVM(), "Javac.java")...)
		return nil
	})
	cmd := exec.CommandContext(context.Background(), jdk.Bin("java"),
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms32m", "-XX:-UsePerfData", "-cp", classes, "Javac")
	cmd.Dir, cmd.Env = classes, []string{"LC_ALL=C.UTF-8"}
	requests, err := cmd.StdinPipe()
	check(t, err)
	answers, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr = cmd.Stdout
	check(t, cmd.Start())
	c.requests, c.answers = requests, bufio.NewReader(answers)
}

func (c *javac) run(args []string) error {
	// If the compiler has died, the read says how.
	_, _ = io.WriteString(c.requests, strings.Join(args, "\x00")+"\n")
	messages, err := c.answers.ReadString(0)
	if err != nil {
		c.requests = nil
		return fmt.Errorf("javac ended (%w) in %q:\n%s", err, args, messages)
	}
	if status, _ := c.answers.ReadString('\n'); status != "0\n" {
		return fmt.Errorf("javac %q failed:\n%s", args, strings.TrimSuffix(messages, "\x00"))
	}
	return nil
}
