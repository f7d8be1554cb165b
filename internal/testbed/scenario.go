package testbed

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A Scenario is a program and the way to run it.
//
// Its folder is built by these rules, and each run starts in a copy of the result, sources included:
//
//   - Java: all .java files, at any depth, are compiled with -g.
//   - C#: the .cs files at the top become NAME.exe, for a folder called NAME. Those in a subfolder SUB
//     become SUB.dll, and X.il becomes X.dll; the program may refer to them, or load them.
//   - In both, X.c at the top becomes libX.so, for System.loadLibrary("X") or [DllImport("X")].
//   - C: libX.c becomes libX.so, and the other .c files at the top become the program NAME, linked to them.
type Scenario struct {
	// Dir is a folder under testdata, such as "java/hello", or an absolute path. It may be empty with Command.
	Dir string

	CompilerFlags []string // for javac, which needs paths to be absolute, or for mcs or csc
	CFlags        []string // for gcc, after -g
	Symbols       Symbols  // for C#
	// Script is run by sh in the folder after the build, with the runtime's programs on PATH and its
	// Home in RUNTIME_HOME. It builds what the rules don't, such as an embedding host or a jar.
	Script string

	// Main is the class or assembly to run. By default it is the one class with a main method, or NAME.exe.
	Main  string
	Flags []string // for java, after -Xmx64m, or for mono
	Args  []string // for the program
	Env   []string // KEY=value; the environment is otherwise empty, but for MONO_DEBUG=no-gdb-backtrace
	// Command replaces Main and Flags. Its first word is a program in the folder, of the runtime, or of the system.
	Command []string
	// NoReady is for a program that never prints READY: Start returns as soon as it runs.
	NoReady bool

	// Jcmd lists commands, such as "GC.class_histogram -all", whose answers Idle records after jstack's.
	Jcmd []string
	// NoThreadDump keeps Idle from asking for a thread dump, which leaves traces in the runtime:
	// HotSpot starts its attach listener, and Mono decodes the AOT frames that it walks.
	NoThreadDump bool
	// Gcore has gdb write the core, in place of the kernel.
	Gcore bool
	// Signal ends an idle program. By default it is SIGABRT, or for Mono SIGXFSZ, which it does not handle.
	Signal syscall.Signal

	// Check says what a new core of Idle or Crash lacks of the state that the tests need. Such a core is not
	// cached, and the scenario is run again. It is for a state that the program can't wait for by itself.
	Check func(*Core) error
}

// Symbols chooses a C# compiler and its symbol format.
type Symbols string

// The csc in question is Mono 6.12's, whichever Mono runs the program.
const (
	MDB         Symbols = ""         // mcs, NAME.exe.mdb
	NoSymbols   Symbols = "none"     // mcs
	PortablePDB Symbols = "portable" // csc, NAME.pdb
	EmbeddedPDB Symbols = "embedded" // csc
)

// With returns the scenario with more arguments for the program.
func (s Scenario) With(args ...string) Scenario {
	s.Args = slices.Concat(s.Args, args)
	return s
}

// WithFlags returns the scenario with more flags for the runtime.
func (s Scenario) WithFlags(flags ...string) Scenario {
	s.Flags = slices.Concat(s.Flags, flags)
	return s
}

// Line returns the number of the one source line that has the comment "// @marker".
func (s Scenario) Line(t testing.TB, marker string) int {
	t.Helper()
	pattern := regexp.MustCompile(`//.*@` + regexp.QuoteMeta(marker) + `(\s|$)`)
	var found []int
	for _, name := range filesUnder(s.source(), "") {
		text, err := os.ReadFile(filepath.Join(s.source(), name))
		check(t, err)
		for index, line := range strings.Split(string(text), "\n") {
			if pattern.MatchString(line) {
				found = append(found, index+1)
			}
		}
	}
	if len(found) != 1 {
		t.Fatalf("%s has %d lines marked @%s, want 1", s.Dir, len(found), marker)
	}
	return found[0]
}

func (s Scenario) source() string {
	if filepath.IsAbs(s.Dir) {
		return s.Dir
	}
	return filepath.Join(checkout, "testdata", s.Dir)
}

func (s Scenario) name() string { return filepath.Base(cmp.Or(s.Dir, "command")) }

// commandLine is what runs the scenario in dir, a copy of its build.
func (rt *Runtime) commandLine(t testing.TB, s Scenario, dir string) []string {
	switch {
	case len(s.Command) > 0:
		program := s.Command[0]
		for _, candidate := range []string{rt.Bin(program), filepath.Join(dir, program)} {
			if info, err := os.Stat(candidate); err == nil && !info.IsDir() {
				program = candidate
			}
		}
		return slices.Concat([]string{program}, s.Command[1:], s.Args)
	case rt.family == hotspot:
		java := []string{rt.Bin("java"), "-Xmx64m", "-cp", dir, "-Djava.library.path=" + dir}
		if s.byGDB() { // gdb writes out every reserved page
			java = append(java, "-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=32m")
		}
		return slices.Concat(java, s.Flags, []string{s.mainClass(t)}, s.Args)
	case rt.family == mono:
		return slices.Concat([]string{rt.Bin("mono")}, s.Flags, []string{cmp.Or(s.Main, s.name()+".exe")}, s.Args)
	default:
		return slices.Concat([]string{filepath.Join(dir, s.name())}, s.Args)
	}
}

func (rt *Runtime) environment(s Scenario) []string {
	var env []string
	if rt.family == mono {
		env = append(env, "MONO_DEBUG=no-gdb-backtrace")
	}
	if s.byGDB() { // each arena reserves 64 MB
		env = append(env, "MALLOC_ARENA_MAX=2")
	}
	if s.byGDB() && rt.family == hotspot && rt.root != "" {
		env = append(env, "LD_PRELOAD="+oldGuards())
	}
	return append(env, s.Env...)
}

func (s Scenario) mainClass(t testing.TB) string {
	if s.Main != "" {
		return s.Main
	}
	var classes []string
	for _, name := range filesUnder(s.source(), ".java") {
		text, err := os.ReadFile(filepath.Join(s.source(), name))
		check(t, err)
		if !strings.Contains(string(text), "static void main(") {
			continue
		}
		class := strings.TrimSuffix(filepath.Base(name), ".java")
		if match := regexp.MustCompile(`(?m)^package (\S+);`).FindSubmatch(text); match != nil {
			class = string(match[1]) + "." + class
		}
		classes = append(classes, class)
	}
	if len(classes) != 1 {
		t.Fatalf("%s has main methods in %v: set Main", s.Dir, classes)
	}
	return classes[0]
}

// filesUnder lists the files at any depth whose names end in suffix, relative to dir.
func filesUnder(dir, suffix string) []string {
	var names []string
	// A folder that can't be read lists nothing, and the caller says what it missed.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
		return err
	})
	return names
}
