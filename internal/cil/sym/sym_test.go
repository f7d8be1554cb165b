package sym_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/sym"
	"corewalk/internal/testbed"
)

func openBoth(t testing.TB, path string) (*cil.Image, sym.File) {
	t.Helper()
	img := ciltest.Open(t, path)
	symbols, _, err := sym.Find(img, sym.Beside(path), os.ReadFile)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return img, symbols
}

// describe prints an assembly's symbols as the Cecil oracle does.
func describe(t *testing.T, path string) string {
	t.Helper()
	img, symbols := openBoth(t, path)
	var out strings.Builder
	for method := range img.Tokens(cil.TableMethodDef) {
		body, bodyErr := img.Body(method)
		if errors.Is(bodyErr, cil.ErrNoBody) {
			continue
		}
		points, pointsErr := symbols.Points(method)
		scopes, scopesErr := symbols.Scopes(method)
		if err := errors.Join(bodyErr, pointsErr, scopesErr); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		fmt.Fprintln(&out, "method", method)
		for _, p := range points {
			if p.Hidden {
				fmt.Fprintln(&out, p.Offset, "hidden")
			} else {
				fmt.Fprintf(&out, "%d %s:%d,%d-%d,%d\n", p.Offset, p.File, p.Line, p.Column, p.EndLine, p.EndColumn)
			}
		}
		out.WriteString(describeLocals(scopes, len(body.Code)))
	}
	return out.String()
}

func describeLocals(scopes sym.Scopes, codeSize int) string {
	var lines []string
	for _, s := range scopes {
		for _, l := range s.Locals {
			state := map[bool]string{true: "hidden", false: "shown"}[l.Hidden]
			lines = append(lines, fmt.Sprintf("local %d %s %d-%d %s\n", l.Slot, l.Name, s.Start, min(s.End, codeSize), state))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func agreeWithCecil(t *testing.T, assemblies []string) {
	t.Helper()
	cecil := ciltest.Cecil(t, "symbols", assemblies)
	methods := 0
	for i, path := range assemblies {
		want := cecil(i)
		methods += strings.Count(want, "method 0x")
		ciltest.SameLines(t, path, describe(t, path), want)
	}
	t.Logf("%d methods of %d assemblies", methods, len(assemblies))
}

func TestEveryPDBOfMonoAgreesWithCecil(t *testing.T) {
	t.Parallel()
	var assemblies []string
	for _, path := range ciltest.Files(t, ciltest.MonoLibraries(t), ".dll", ".exe") {
		if _, err := os.Stat(sym.Beside(path)[0]); err == nil {
			assemblies = append(assemblies, path)
		}
	}
	if pdbs := ciltest.Files(t, ciltest.MonoLibraries(t), ".pdb"); len(assemblies) < len(pdbs) {
		t.Fatalf("only %d assemblies for %d PDBs", len(assemblies), len(pdbs))
	}
	agreeWithCecil(t, assemblies)
}

func formats() map[sym.Format]testbed.Symbols {
	return map[sym.Format]testbed.Symbols{sym.MDB: testbed.MDB, sym.PortablePDB: testbed.PortablePDB, sym.EmbeddedPDB: testbed.EmbeddedPDB}
}

func TestEachCompilerAgreesWithCecil(t *testing.T) {
	t.Parallel()
	assemblies := []string{ciltest.SamplePath(t, testbed.PortablePDB), ciltest.SamplePath(t, testbed.EmbeddedPDB)}
	for _, version := range []string{"5.14", "6.8", "6.12"} {
		assemblies = append(assemblies, filepath.Join(testbed.Mono(t, version).Build(t, ciltest.Sample(testbed.MDB)), "sample.exe"))
	}
	agreeWithCecil(t, assemblies)
}

func TestPositionsAndLocalsFollowTheSource(t *testing.T) {
	for format, symbols := range formats() {
		t.Run(string(format), func(t *testing.T) {
			img, file := openBoth(t, ciltest.SamplePath(t, symbols))
			if file.Format() != format {
				t.Errorf("format is %q", file.Format())
			}
			total := ciltest.Named(t, img, cil.TableMethodDef, "Total")
			points, _ := file.Points(total)
			scopes, _ := file.Scopes(total)
			for marker, want := range map[string][]string{"total": {"total"}, "add": {"total", "i", "square"}} {
				line := ciltest.Sample(symbols).Line(t, marker)
				offset := points[slices.IndexFunc(points, func(p sym.Point) bool { return p.Line == line })].Offset
				if p, ok := points.At(offset + 1); !ok || p.Line != line || filepath.Base(p.File) != "Sample.cs" {
					t.Errorf("the middle of line %d is at %+v", line, p)
				}
				var got []string
				for _, local := range scopes.At(offset) {
					got = append(got, local.Name)
				}
				if !slices.Equal(got, want) {
					t.Errorf("locals at line %d are %v, want %v", line, got, want)
				}
			}
			if !slices.ContainsFunc(points, func(p sym.Point) bool { return p.Line == 900 && filepath.Base(p.File) == "Other.cs" }) {
				t.Errorf("no point follows the #line directive: %+v", points)
			}
		})
	}
}

func TestSymbolsOfAnotherBuildAreRefused(t *testing.T) {
	for symbols, suffix := range map[testbed.Symbols]string{testbed.MDB: "sample.exe.mdb", testbed.PortablePDB: "sample.pdb"} {
		other := ciltest.Sample(symbols)
		other.CompilerFlags = []string{"-optimize"}
		stale := filepath.Join(ciltest.Mono(t).Build(t, other), suffix)
		img, right := openBoth(t, ciltest.SamplePath(t, symbols))
		_, _, err := sym.Find(img, []string{"absent.pdb", stale}, os.ReadFile)
		if !errors.Is(err, sym.ErrOtherBuild) {
			t.Fatalf("%s: got %v, want a mismatch", suffix, err)
		}
		if !strings.Contains(err.Error(), stale) || !strings.Contains(err.Error(), "needs") || !strings.Contains(err.Error(), right.ID().GUID.String()) {
			t.Errorf("%q should name the file and the identity that is needed", err)
		}
	}
}

func TestNoSymbols(t *testing.T) {
	path := ciltest.SamplePath(t, testbed.NoSymbols)
	if _, _, err := sym.Find(ciltest.Open(t, path), sym.Beside(path), os.ReadFile); !errors.Is(err, sym.ErrNone) {
		t.Errorf("got %v, want ErrNone", err)
	}
}

func readAll(file sym.File, err error) {
	for row := 1; err == nil && row < 80; row++ {
		points, _ := file.Points(cil.TableMethodDef.Token(row))
		points.At(9)
		_, _ = file.Scopes(cil.TableMethodDef.Token(row))
	}
}

func FuzzMDB(f *testing.F) {
	f.Add(ciltest.Read(f, ciltest.SamplePath(f, testbed.MDB)+".mdb"))
	f.Fuzz(func(_ *testing.T, data []byte) { readAll(sym.Parse(data)) })
}

func FuzzPDB(f *testing.F) {
	f.Add(ciltest.Read(f, sym.Beside(ciltest.SamplePath(f, testbed.PortablePDB))[0]))
	f.Add(ciltest.Read(f, ciltest.SamplePath(f, testbed.EmbeddedPDB)))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if img, err := cil.Open(data); err == nil {
			readAll(sym.Embedded(img))
		}
		readAll(sym.Parse(data))
	})
}
