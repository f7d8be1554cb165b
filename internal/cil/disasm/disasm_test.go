package disasm_test

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/disasm"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func disassemble(t testing.TB, img *cil.Image, options disasm.Options) (string, []model.Gap) {
	t.Helper()
	var out strings.Builder
	gaps, err := disasm.Write(t.Context(), &out, img, options)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), gaps
}

// whole disassembles a sound assembly with its symbols, if it has any.
func whole(t testing.TB, path string) string {
	t.Helper()
	img := ciltest.Open(t, path)
	symbols, _, _ := sym.Find(img, sym.Beside(path), os.ReadFile)
	text, gaps := disassemble(t, img, disasm.Options{Symbols: symbols})
	if len(gaps) > 0 {
		t.Errorf("%s: %+v", path, gaps)
	}
	return text
}

// reassemble returns the path of a copy that was made by il and then ilasm.
func reassemble(t *testing.T, path string) string {
	t.Helper()
	dir := t.TempDir()
	if gaps, err := disasm.SaveResources(t.Context(), ciltest.Open(t, path), dir, false); err != nil || len(gaps) > 0 {
		t.Fatal(gaps, err)
	}
	ciltest.Write(t, filepath.Join(dir, "copy.il"), []byte(whole(t, path)))
	ciltest.Mono(t).Run(t, dir, "ilasm", "-"+filepath.Ext(path)[1:], "-output:"+filepath.Base(path), "copy.il")
	return filepath.Join(dir, filepath.Base(path))
}

func TestProgramsRunAfterReassembly(t *testing.T) {
	t.Parallel()
	optimized := ciltest.Sample(testbed.EmbeddedPDB)
	optimized.CompilerFlags = []string{"-optimize", "-resource:Sample.cs,Acme.notes.txt"}
	for name, c := range map[string]struct {
		scenario      testbed.Scenario
		program, want string
	}{
		"mcs":           {ciltest.Sample(testbed.MDB), "sample.exe", "finally filtered"},
		"csc":           {ciltest.Sample(testbed.PortablePDB), "sample.exe", "finally filtered"},
		"csc optimized": {optimized, "sample.exe", "Acme.notes.txt"},
		"ilasm":         {unusual(), "unusual.dll", "fault caught"},
	} {
		t.Run(name, func(t *testing.T) {
			mono := ciltest.Mono(t)
			original := filepath.Join(mono.Build(t, c.scenario), c.program)
			want := mono.Run(t, t.TempDir(), "mono", original)
			if !strings.Contains(want, c.want) {
				t.Fatalf("the original prints:\n%s", want)
			}
			ciltest.SameLines(t, "output", mono.Run(t, t.TempDir(), "mono", reassemble(t, original)), want)
		})
	}
}

// unusual uses what no C# compiler emits.
func unusual() testbed.Scenario { return testbed.Scenario{Dir: "cil/unusual"} }

// Each marked line of the source must come out as it went in.
func TestUnusualSyntax(t *testing.T) {
	dir := ciltest.Mono(t).Build(t, unusual())
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	text := squeeze(whole(t, filepath.Join(dir, "unusual.dll")))
	marked := regexp.MustCompile(`(?m)^(.*) // same$`).FindAllStringSubmatch(string(ciltest.Read(t, filepath.Join(dir, "unusual.il"))), -1)
	if len(marked) < 20 {
		t.Fatalf("only %d lines are marked", len(marked))
	}
	for _, line := range marked {
		if !strings.Contains(text, squeeze(line[1])) {
			t.Errorf("the output lacks: %s", squeeze(line[1]))
		}
	}
}

// A real library's declarations must survive ilasm: signatures, flags, layouts, marshalling and constants.
func TestLibraryDeclarationsSurviveReassembly(t *testing.T) {
	t.Parallel()
	declaration := regexp.MustCompile(`(?m)^ *\.(class|field|method|property|event|override|param|pack|size|custom) .*`)
	incidental := regexp.MustCompile(` *//.*|D_[0-9a-f]{8}`)
	declarations := func(path string) string {
		lines := declaration.FindAllString(incidental.ReplaceAllString(whole(t, path), ""), -1)
		slices.Sort(lines)
		return strings.Join(lines, "\n")
	}
	for _, name := range []string{"Mono.Posix.dll", "System.Xml.Linq.dll"} {
		path := filepath.Join(ciltest.MonoLibraries(t), "4.5", name)
		ciltest.SameLines(t, name, declarations(reassemble(t, path)), declarations(path))
	}
}

func TestDamageIsReportedInPlace(t *testing.T) {
	path := ciltest.SamplePath(t, testbed.NoSymbols)
	sound := whole(t, path)
	for name, c := range map[string]struct {
		damage func(p *ciltest.Patcher, method cil.Token)
		why    string
	}{
		"opcode":    {func(p *ciltest.Patcher, m cil.Token) { p.Code(m)[0] = 0x24 }, "not an opcode"},
		"signature": {func(p *ciltest.Patcher, m cil.Token) { p.Signature(m)[2] = 0x7f }, "not an element type"},
		"address":   {func(p *ciltest.Patcher, m cil.Token) { p.Set(m, 0, 0xfffff0) }, "in no section"},
		"name":      {func(p *ciltest.Patcher, m cil.Token) { p.Set(m, 3, 0xfff0) }, "string 0xfff0"},
	} {
		t.Run(name, func(t *testing.T) {
			p := ciltest.Patch(t, path)
			method := ciltest.Named(t, p.Image, cil.TableMethodDef, "Total")
			c.damage(p, method)
			text, gaps := disassemble(t, p.Reopen(t), disasm.Options{})
			if !slices.ContainsFunc(gaps, func(g model.Gap) bool {
				return strings.Contains(g.What, method.String()) && strings.Contains(g.Why.Error(), c.why)
			}) {
				t.Errorf("gaps are %+v", gaps)
			}
			_, rest, _ := strings.Cut(text, "// "+method.String())
			if own, _, _ := strings.Cut(rest, ".method"); !strings.Contains(own, "// DAMAGED: ") {
				t.Errorf("the method prints as:%s", own)
			}
			if got, want := strings.Count(text, ".method "), strings.Count(sound, ".method "); got != want {
				t.Errorf("%d methods print, want %d", got, want)
			}
		})
	}
}

// No compiler on Linux writes these tables, so one is planted in a method's code.
func TestNativeEntryTables(t *testing.T) {
	p := ciltest.Patch(t, ciltest.SamplePath(t, testbed.NoSymbols))
	const fatHeader, oneSlotFromUnmanaged = 12, 0x0005_0001
	host, target := ciltest.Named(t, p.Image, cil.TableMethodDef, "Main"), ciltest.Named(t, p.Image, cil.TableMethodDef, "Total")
	table := p.Reader().MethodDef(host).RVA + fatHeader
	if _, err := binary.Encode(p.Code(host), binary.LittleEndian, []uint32{uint32(table + 8), oneSlotFromUnmanaged, uint32(target)}); err != nil {
		t.Fatal(err)
	}
	p.VTableFixups = cil.Directory{RVA: table, Size: 8}
	text, _ := disassemble(t, p.Image, disasm.Options{})
	if !regexp.MustCompile(`(?s)\.vtfixup \[1\] int32 fromunmanaged at D_.* Total\([^}]*\.vtentry 1 : 1`).MatchString(text) {
		t.Errorf("the table or its entry is missing:\n%.3000s", text)
	}
}

func TestNamesCannotControlATerminal(t *testing.T) {
	p := ciltest.Patch(t, ciltest.SamplePath(t, testbed.NoSymbols))
	p.Replace(t, "Guarded\x00", "\x1b[2J\n'\x9b\x00")
	if text, _ := disassemble(t, p.Reopen(t), disasm.Options{}); strings.Contains(text, "\x1b") || !strings.Contains(text, `'\033[2J\n\'\233'`) {
		t.Errorf("the name is not escaped")
	}
}

func TestResourcesStayInTheirFolder(t *testing.T) {
	scenario := ciltest.Sample(testbed.MDB)
	scenario.CompilerFlags = []string{"-resource:Sample.cs,../escape"}
	dir := t.TempDir()
	img := ciltest.Open(t, filepath.Join(ciltest.Mono(t).Build(t, scenario), "sample.exe"))
	gaps, err := disasm.SaveResources(t.Context(), img, filepath.Join(dir, "out"), false)
	if _, statErr := os.Stat(filepath.Join(dir, "escape")); err != nil || len(gaps) != 1 || statErr == nil {
		t.Errorf("gaps %+v, error %v, and the file outside: %v", gaps, err, statErr)
	}
}

func TestResourceThatCannotBeWrittenIsNoDamage(t *testing.T) {
	scenario := ciltest.Sample(testbed.MDB)
	scenario.CompilerFlags = []string{"-resource:Sample.cs,taken"}
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "taken"), 0o700); err != nil {
		t.Fatal(err)
	}
	img := ciltest.Open(t, filepath.Join(ciltest.Mono(t).Build(t, scenario), "sample.exe"))
	gaps, err := disasm.SaveResources(t.Context(), img, dir, true)
	if err != nil || len(gaps) != 1 || !strings.Contains(string(gaps[0].Fix()), "folder that can be written") {
		t.Errorf("gaps %+v, error %v", gaps, err)
	}
}

func TestSelfReferenceEnds(t *testing.T) {
	p := ciltest.Patch(t, ciltest.SamplePath(t, testbed.NoSymbols))
	for spec := range p.Tokens(cil.TableTypeSpec) {
		if blob := p.Signature(spec); len(blob) >= 5 {
			self := byte(spec.Row()<<2 | 2)
			copy(blob, []byte{byte(cil.KindOptionalMod), self, byte(cil.KindOptionalMod), self, byte(cil.KindI4)})
		}
	}
	gaps, err := disasm.Write(t.Context(), io.Discard, p.Reopen(t), disasm.Options{})
	if len(gaps) == 0 && !errors.Is(err, cil.ErrTooCostly) {
		t.Errorf("got no gap, and %v", err)
	}
}

func FuzzDisassemble(f *testing.F) {
	f.Add(ciltest.Read(f, ciltest.SamplePath(f, testbed.NoSymbols)))
	f.Add(ciltest.Read(f, filepath.Join(ciltest.Mono(f).Build(f, unusual()), "unusual.dll")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if img, err := cil.Open(data); err == nil {
			if _, err := disasm.Write(t.Context(), io.Discard, img, disasm.Options{}); err != nil && !errors.Is(err, cil.ErrTooCostly) {
				t.Fatal(err)
			}
		}
	})
}
