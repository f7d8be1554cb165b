package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// family is a kind of runtime.
type family string

const (
	hotspot family = "jdk"
	mono    family = "mono"
	native  family = "native"
)

// A Runtime is an installed JDK or Mono, or the bare system that runs C programs.
type Runtime struct {
	Name    string // "jdk-17", "mono-6.8" or "native"
	Version string // as given to JDK or Mono
	Major   int    // the first number of Version
	Home    string // the folder above bin
	// Binary is the file that holds the runtime's code: libjvm.so, or the stripped mono-sgen.
	Binary string

	family family
	root   sysroot // set if it runs on the C library of Debian unstable
}

// A release is a runtime that can be installed.
type release struct {
	family   family
	version  string
	conda    string // the conda-forge package; empty for Debian's, or unstable
	thorough bool   // used by make test-all alone
}

const (
	strippedJDK = "21-stripped"
	newGlibc    = "native-new-glibc"
	unstable    = "Debian unstable"
)

func releases() []release {
	return []release{
		{hotspot, "8", "openjdk=8.0.472", false},
		{hotspot, "11", "openjdk=11.0.30", false},
		{hotspot, "17", "", false},
		{hotspot, "21", "openjdk=21.0.10", false},
		{hotspot, "25", "openjdk=25.0.2=ha668962_0", false},
		{hotspot, "27", unstable, false},
		{mono, "5.14", "mono=5.14.0.177", false},
		{mono, "6.8", "", false},
		{mono, "6.12", "mono=6.12.0.199", false},
		{hotspot, "9", "openjdk=9.0.7", true},
		{hotspot, "10", "openjdk=10.0.2", true},
		{hotspot, "11.0.1", "openjdk=11.0.1", true},
		{hotspot, "20", "openjdk=20.0.2", true},
		{hotspot, "22", "openjdk=22.0.1", true},
		{hotspot, "23", "openjdk=23.0.2", true},
		{hotspot, "24", "openjdk=24.0.2", true},
		{hotspot, "26", unstable, true},
		{hotspot, "28", unstable, true},
		{hotspot, strippedJDK, "openjdk=21.0.10", true},
	}
}

func (r release) name() string { return string(r.family) + "-" + r.version }

// JDK returns JDK "8", "11", "17", "21", "25" or "27". Under Thorough a test may also ask for "9", "10", "11.0.1", "20",
// "22", "23", "24", "26", "28", "21-stripped", whose libjvm has no symbol table, or "7", which corewalk refuses.
func JDK(t testing.TB, version string) *Runtime {
	t.Helper()
	return need(t, "jdk-"+version)
}

// Mono returns Mono "5.14", "6.8" or "6.12", stripped.
func Mono(t testing.TB, version string) *Runtime {
	t.Helper()
	return need(t, "mono-"+version)
}

// Native returns the runtime of C scenarios.
func Native(t testing.TB) *Runtime {
	t.Helper()
	return need(t, string(native))
}

// NativeNewGlibc is Native on the C library of Debian unstable, glibc 2.43 or later, which is its Binary.
// Programs are built with the system's headers, and must be linked dynamically.
func NativeNewGlibc(t testing.TB) *Runtime {
	t.Helper()
	return need(t, newGlibc)
}

// NewestJDKs lists the versions from "26" on that a test should run: "27", or under Thorough all.
func NewestJDKs() []string {
	var versions []string
	for _, r := range releases() {
		if r.conda == unstable && (Thorough() || !r.thorough) {
			versions = append(versions, r.version)
		}
	}
	return versions
}

// EachJDK runs a subtest, named like "jdk-17", on each of JDK 8, 11, 17, 21 and 25, and on NewestJDKs.
func EachJDK(t *testing.T, test func(*testing.T, *Runtime)) {
	t.Helper()
	each(t, hotspot, false, test)
}

// EveryJDK is EachJDK, and under Thorough goes on to all the other JDKs.
func EveryJDK(t *testing.T, test func(*testing.T, *Runtime)) {
	t.Helper()
	each(t, hotspot, Thorough(), test)
}

// SkipMiddleJDK leaves a subtest of EachJDK or EveryJDK to make test-all, unless its JDK is 8, the newest, or one of
// those to keep. It is for a test whose subject is the same on the JDKs between, or is read on all of them by another test.
func SkipMiddleJDK(t *testing.T, jdk *Runtime, keep ...string) {
	t.Helper()
	if !Thorough() && !slices.Contains(slices.Concat([]string{"8"}, keep, NewestJDKs()), jdk.Version) {
		t.Skip("for make test-all")
	}
}

// EachMono runs a subtest, named like "mono-6.8", on each Mono.
func EachMono(t *testing.T, test func(*testing.T, *Runtime)) {
	t.Helper()
	each(t, mono, false, test)
}

func each(t *testing.T, wanted family, thorough bool, test func(*testing.T, *Runtime)) {
	t.Helper()
	for _, r := range releases() {
		if r.family == wanted && (thorough || !r.thorough || slices.Contains(NewestJDKs(), r.version)) {
			t.Run(r.name(), func(t *testing.T) { test(t, need(t, r.name())) })
		}
	}
}

func need(t testing.TB, name string) *Runtime {
	t.Helper()
	rt, err := Install(name)
	check(t, err)
	return rt
}

// Names lists the runtimes that make test uses, and under Thorough those of make test-all.
func Names() []string {
	names := []string{string(native), newGlibc}
	for _, r := range releases() {
		if Thorough() || !r.thorough {
			names = append(names, r.name())
		}
	}
	return names
}

// Install returns the runtime that has the given Name. It is for programs: tests use JDK, Mono and Native.
func Install(name string) (*Runtime, error) {
	if runtime.GOOS != "linux" {
		return nil, missing(name, errors.New("scenarios run on Linux"))
	}
	// Every runtime's scenarios may hold C, and gdb writes the cores that the kernel doesn't.
	for _, tool := range [][2]string{{"gcc", "gcc"}, {"libc6-dev", "/usr/include/stdio.h"}, {"gdb", "gdb"}} {
		if _, err := debianTool(tool[0], tool[1]); err != nil {
			return nil, err
		}
	}
	if name == string(native) {
		return &Runtime{Name: name, Home: "/usr", family: native}, nil
	}
	if name == newGlibc {
		rt := &Runtime{Name: name, Home: "/usr", family: native}
		return rt, rt.installNewGlibc()
	}
	all := append(releases(), release{hotspot, "7", "openjdk=7.0.161", true}) // which is in no list
	index := slices.IndexFunc(all, func(r release) bool { return r.name() == name })
	if index < 0 {
		return nil, fmt.Errorf("the testbed has no runtime %q", name)
	}
	r := all[index]
	rt := &Runtime{Name: name, Version: r.version, family: r.family}
	if _, err := fmt.Sscanf(r.version, "%d", &rt.Major); err != nil {
		return nil, err
	}
	if r.family == mono {
		return rt, rt.installMono(r.conda)
	}
	return rt, rt.installJDK(r.conda)
}

func (rt *Runtime) installJDK(conda string) error {
	var err error
	switch conda {
	case "":
		rt.Home = "/usr/lib/jvm/java-17-openjdk-" + runtime.GOARCH
		_, err = debianTool("openjdk-17-jdk-headless", rt.Bin("javac"))
	case unstable:
		err = rt.installUnstableJDK()
	default:
		// The dependencies serve graphics and fonts; a headless JVM needs only what the system has.
		rt.Home, err = condaInstall(rt.Name, "--no-deps", conda)
	}
	if err != nil {
		return err
	}
	if nested := filepath.Join(rt.Home, "lib", "jvm"); exists(nested) {
		rt.Home = nested
	}
	rt.Binary = filepath.Join(rt.Home, "lib", "server", "libjvm.so")
	if rt.Major == 8 {
		rt.Binary = filepath.Join(rt.Home, "jre", "lib", runtime.GOARCH, "server", "libjvm.so")
	}
	if rt.Version == strippedJDK {
		return rt.strip(rt.Binary)
	}
	return nil
}

func (rt *Runtime) installMono(conda string) error {
	var err error
	if conda == "" {
		rt.Home = "/usr"
		rt.Binary = rt.Bin("mono-sgen")
		_, err = debianTool("mono-devel", rt.Bin("ilasm")) // with the runtime, mcs and the embedding library
		return err
	}
	if rt.Home, err = condaInstall(rt.Name, conda); err != nil {
		return err
	}
	rt.Binary = rt.Bin("mono-sgen")
	return rt.strip(rt.Binary, filepath.Join(rt.Home, "lib", "libmonosgen-2.0.so.1.0.0"))
}

// strip replaces binaries by stripped ones, and moves the originals to where no search for symbols looks.
func (rt *Runtime) strip(binaries ...string) error {
	originals := filepath.Join(rt.Home, "unstripped")
	for _, binary := range binaries {
		original := filepath.Join(originals, filepath.Base(binary))
		err := once(original, func() error {
			// The file is a hard link into the package cache: replace it, never rewrite it.
			return execute("sh", "-c", `strip -o "$1.new" "$1" && mv "$1" "$2" && mv "$1.new" "$1"`, "sh", binary, original)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DebugFile returns a file with the symbols that were stripped from Binary, as an oracle for layouts.
// For Mono it has DWARF. Debian's lies under Unpacked(t, "mono-runtime-dbg").
func (rt *Runtime) DebugFile(t testing.TB) string {
	t.Helper()
	if original := filepath.Join(rt.Home, "unstripped", filepath.Base(rt.Binary)); exists(original) {
		return original
	}
	if rt.family != mono {
		return rt.Binary
	}
	return filepath.Join(Unpacked(t, "mono-runtime-dbg"), "usr/lib/debug", rt.Binary)
}

// Bin returns the path of one of the runtime's programs, such as "jhsdb" or "monodis".
func (rt *Runtime) Bin(program string) string { return filepath.Join(rt.Home, "bin", program) }

// Run runs one of the runtime's programs, or else one of the system's, in dir. It returns all that the
// program printed, and fails the test if the program fails.
func (rt *Runtime) Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	if exists(rt.Bin(program)) {
		program = rt.Bin(program)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + rt.Bin("") + ":/usr/bin:/bin", "RUNTIME_HOME=" + rt.Home, "LC_ALL=C.UTF-8",
		"MONO_DEBUG=no-gdb-backtrace",
	}
	text, err := output(cmd)
	check(t, err)
	return text
}

// identity changes when an update replaces the runtime, and with it the meaning of its cached cores.
func (rt *Runtime) identity() string {
	parts := []string{rt.Name, rt.Home}
	libc, _ := filepath.Glob("/usr/lib/*/libc.so.6") // the pattern is well formed
	for _, path := range append(libc, rt.Binary) {
		if info, err := os.Stat(path); err == nil {
			parts = append(parts, fmt.Sprint(info.Size(), info.ModTime().Unix()))
		}
	}
	return digest(parts...)
}
