package show_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// These types spell the JSON keys anew, so that the tests also hold the schema.

type address uint64

func (a *address) UnmarshalText(text []byte) error {
	number, err := strconv.ParseUint(string(text), 0, 64)
	*a = address(number)
	return err
}

func (a address) String() string { return fmt.Sprintf("%#x", uint64(a)) }

type variable struct {
	Name, Role, Type, Value, Unavailable string
	Address                              address
	Length, Omitted                      int
	DeclaredIn                           string `json:"declared_in"`
	Removed                              bool
	Fields                               []variable
}

type frame struct {
	Kind, Class, Function, Compiler string
	PC                              address
	Offset, Line                    int
	Inlined, Deoptimized            bool
	Locals                          []variable
}

type thread struct {
	Name    string
	TID     int
	Address address
	Frames  []frame
}

type stacks struct {
	Threads []thread
	Notes   []string
}

// mode is a way to run a scenario's methods.
type mode struct {
	name, compiler string
	flags          []string
}

var (
	interpreted = mode{"interpreted", "", []string{"-Xint"}}
	c1          = mode{"c1", "C1", []string{"-XX:TieredStopAtLevel=1"}}
	c2          = mode{"c2", "C2", []string{"-XX:-TieredCompilation"}}
)

func compileCommand(command, method string) string {
	return "-XX:CompileCommand=" + command + "," + method
}

func (m mode) values() testbed.Scenario {
	flags := []string{"-XX:CompileCommand=quiet", "-Xbatch", "-XX:+UseSerialGC", compileCommand("exclude", "Values::drive")}
	for _, method := range []string{"pause", "use", "primitives", "references", "outer", "removed", "merged", "dead", "deoptimized", "trapped", "locked", "handled"} {
		flags = append(flags, compileCommand("dontinline", "Values::"+method))
	}
	return testbed.Scenario{Dir: "java/values", NoThreadDump: true, Flags: append(flags, m.flags...)}
}

func (m mode) stopped() testbed.Scenario {
	flags := []string{"-XX:CompileCommand=quiet", "-Xcomp", "-XX:+UseSerialGC", compileCommand("compileonly", "Stopped*::hot*"), compileCommand("dontinline", "Stopped::hotSlow")}
	return testbed.Scenario{Dir: "java/stopped", Flags: append(flags, m.flags...)}
}

// eachMode runs a subtest for each JDK and mode.
func eachMode(t *testing.T, modes []mode, test func(*testing.T, *testbed.Runtime, mode)) {
	t.Helper()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, m := range modes {
			t.Run(m.name, func(t *testing.T) { test(t, jdk, m) })
		}
	})
}

// eachStop is eachMode for the stopped scenario. The short form has C2 on every JDK, and all modes on the oldest and newest.
func eachStop(t *testing.T, test func(*testing.T, *testbed.Runtime, mode)) {
	t.Helper()
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, m := range allModes() {
			if m.name == c2.name || jdk.Major == 8 || jdk.Major == 25 || testbed.Thorough() {
				t.Run(m.name, func(t *testing.T) { test(t, jdk, m) })
			}
		}
	})
}

// setup is a JDK with a mode and more flags.
type setup struct {
	version string
	mode
	more string
}

// eachSetup runs a subtest for each setup, or in the short form for the first two.
func eachSetup(t *testing.T, test func(*testing.T, *testbed.Runtime, setup), setups ...setup) {
	t.Helper()
	if !testbed.Thorough() {
		setups = setups[:2]
	}
	for _, s := range setups {
		t.Run(s.version+"/"+s.name+s.more, func(t *testing.T) { test(t, testbed.JDK(t, s.version), s) })
	}
}

// scenario is the values scenario with another collector.
func (s setup) scenario() testbed.Scenario {
	return s.values().WithFlags("-XX:-UseSerialGC").WithFlags(strings.Fields(s.more)...)
}

func allModes() []mode { return []mode{interpreted, c1, c2} }

func withLocals(t *testing.T, target string) stacks {
	t.Helper()
	return testbed.JSON[stacks](t, "stacks", "--locals", target)
}

func (s stacks) thread(t *testing.T, name string) thread {
	t.Helper()
	i := slices.IndexFunc(s.Threads, func(th thread) bool { return th.Name == name })
	if i < 0 {
		t.Fatalf("no thread is named %q", name)
	}
	return s.Threads[i]
}

// find returns a thread's youngest frame in a function, and its number.
func (s stacks) find(t *testing.T, threadName, function string) (frame, int) {
	t.Helper()
	th := s.thread(t, threadName)
	i := slices.IndexFunc(th.Frames, func(f frame) bool { return f.Function == function })
	if i < 0 {
		t.Fatalf("no frame of %s in %+v", function, th)
	}
	return th.Frames[i], i
}

func named(t *testing.T, variables []variable, name string) variable {
	t.Helper()
	i := slices.IndexFunc(variables, func(v variable) bool { return v.Name == name })
	if i < 0 {
		t.Fatalf("no %s in %+v", name, variables)
	}
	return variables[i]
}

var addresses = regexp.MustCompile(`@0x[0-9a-f]+`)

// spell gives each variable as "type name = value", with no addresses, and "?" for a value that is unavailable.
func spell(variables []variable) []string {
	lines := make([]string, len(variables))
	for i, v := range variables {
		if v.Unavailable != "" {
			v.Value += "?"
		}
		lines[i] = v.Type + " " + v.Name + " = " + addresses.ReplaceAllString(v.Value, "@")
	}
	return lines
}

func expect(t *testing.T, what string, variables []variable, want ...string) {
	t.Helper()
	if got := spell(variables); !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q\n in %+v", what, got, want, variables)
	}
}
