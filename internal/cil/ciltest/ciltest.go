// Package ciltest gives tests real assemblies, and Mono.Cecil's reading of them.
package ciltest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/testbed"
)

// Mono returns the Mono whose tools and class libraries the tests use.
func Mono(t testing.TB) *testbed.Runtime {
	t.Helper()
	return testbed.Mono(t, "6.12")
}

// Sample is a program that uses most of what C# compilers emit.
func Sample(symbols testbed.Symbols) testbed.Scenario {
	return testbed.Scenario{Dir: "cil/sample", Symbols: symbols}
}

// SamplePath builds the sample, and returns the path of its assembly.
func SamplePath(t testing.TB, symbols testbed.Symbols) string {
	t.Helper()
	return filepath.Join(Mono(t).Build(t, Sample(symbols)), "sample.exe")
}

// Read returns a file's bytes.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Open opens the assembly at path.
func Open(t testing.TB, path string) *cil.Image {
	t.Helper()
	img, err := cil.Open(Read(t, path))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return img
}

// Named returns the first row of a table that has the given name.
func Named(t testing.TB, img *cil.Image, table cil.Table, name string) cil.Token {
	t.Helper()
	r := img.Reader()
	for token := range r.Tokens(table) {
		if r.Name(token) == name {
			return token
		}
	}
	t.Fatalf("no %v is named %q", table, name)
	return 0
}

// MonoLibraries returns the folder of Mono's class libraries and tools.
func MonoLibraries(t testing.TB) string {
	t.Helper()
	return filepath.Join(Mono(t).Home, "lib", "mono")
}

// DotNetLibraries returns the folder of the .NET shared framework.
func DotNetLibraries(t testing.TB) string {
	t.Helper()
	return testbed.CondaTool(t, "dotnet-runtime=10", "lib/dotnet/shared")
}

// Files lists the regular files under dir that have one of the extensions. There must be some.
func Files(t testing.TB, dir string, extensions ...string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && slices.Contains(extensions, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s has %d files of %v: %v", dir, len(paths), extensions, err)
	}
	return paths
}

// Cecil returns a function that gives Mono.Cecil's reading of the i-th assembly.
// The question is "symbols" or "code"; testdata/cil/cecil has the formats.
func Cecil(t testing.TB, question string, assemblies []string) func(i int) string {
	t.Helper()
	mono := Mono(t)
	// This tool has Cecil built in, and is the only place where Mono ships Cecil's .mdb reader.
	tools := filepath.Join(MonoLibraries(t), "4.5")
	oracle := mono.Build(t, testbed.Scenario{
		Dir: "cil/cecil", CompilerFlags: []string{"-r:" + filepath.Join(tools, "mono-symbolicate.exe")},
		Script: `cp "$RUNTIME_HOME/lib/mono/4.5/mono-symbolicate.exe" .`,
	})
	const batchSize = 60 // keeps each run short, and its answers small
	out, current := t.TempDir(), -1
	return func(i int) string {
		if first := i - i%batchSize; first != current {
			current = first
			batch := assemblies[first:min(first+batchSize, len(assemblies))]
			mono.Run(t, oracle, "mono", append([]string{"cecil.exe", question, out}, batch...)...)
		}
		return string(Read(t, filepath.Join(out, strconv.Itoa(i%batchSize))))
	}
}

// SameLines fails the test at the first line in which got differs from want.
func SameLines(t testing.TB, what, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got+"\nEND", "\n"), strings.Split(want+"\nEND", "\n")
	i := 0
	for gotLines[i] == wantLines[i] {
		i++
	}
	t.Errorf("%s, line %d, after\n%s\n got: %s\nwant: %s", what, i+1, strings.Join(gotLines[max(i-4, 0):i], "\n"), gotLines[i], wantLines[i])
}
