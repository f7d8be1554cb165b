package symbols

import (
	"bytes"
	"encoding/base64"
	endian "encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/files"
	"corewalk/internal/locate"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func ask(t *testing.T, path, wanted string, folders ...string) []report.SymbolFile {
	t.Helper()
	answer := must[*report.Symbols](t)(Of([]string{path}, wanted, locate.Options{Symbols: folders}))
	if len(answer.Gaps) > 0 {
		t.Errorf("%s has gaps: %v", path, answer.Gaps)
	}
	return answer.Files
}

// brief puts what the tests compare on one line.
func brief(f report.SymbolFile) string {
	words := []string{f.Format, f.Kind, f.CPU}
	for word, has := range map[string]bool{
		"+exports": f.Has.Exports > 0, "+names": f.Has.SymbolTable, "+unwind": f.Has.UnwindTables, "+lines": f.Has.Lines,
		"+debug=" + filepath.Base(f.DebugFile): f.DebugFile != "", "+refused": len(f.Refused) > 0,
	} {
		if has {
			words = append(words, word)
		}
	}
	slices.Sort(words[3:])
	if f.Find != nil {
		words = append(words, string(f.Find.Breakable))
		for _, m := range f.Find.Matches {
			if words = append(words, m.Name); m.Line != 0 {
				words = append(words, fmt.Sprintf("%s:%d", m.File, m.Line))
			}
			if m.Inlined > 0 {
				words = append(words, "inlined")
			}
		}
	}
	return strings.Join(words, " ")
}

func expect(t *testing.T, path, wanted, want string, folders ...string) report.SymbolFile {
	t.Helper()
	answer := ask(t, path, wanted, folders...)[0]
	if got := brief(answer); !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got) {
		t.Errorf("%s --find %q:\n got %s\nwant %s", filepath.Base(path), wanted, got, want)
	}
	return answer
}

const elfScript = `
cat >lib.cc <<EOF
extern "C" int puts(const char *);
namespace shop {
static inline int twice(int n) { return 2 * puts("") * n; }
__attribute__((noipa)) static int hidden(int n) { return twice(n); }
int pay(int n) { return hidden(n) + 1; }
int pay(const char *s) { return puts(s) + 1; }
}
EOF
g++ -g -O2 -shared -fPIC -o full.so lib.cc
g++ -g -O1 -shared -fPIC -o other.so lib.cc
g++ -g -O2 -c lib.cc
objcopy --strip-debug full.so names.so
objcopy --strip-all full.so stripped.so
mkdir linked wrong away
objcopy --only-keep-debug full.so linked/lib.debug
objcopy --add-gnu-debuglink=linked/lib.debug stripped.so linked/lib.so
cp linked/lib.so wrong
objcopy --only-keep-debug other.so wrong/lib.debug
cp linked/lib.debug away/any-name
gcc -static -s -Wl,--build-id=none -o static hello.c`

func elfSamples(t testing.TB) string {
	testbed.Tool(t, "g++", "g++")
	return testbed.Native(t).Build(t, testbed.Scenario{Dir: "c/hello", Script: elfScript})
}

func TestELF(t *testing.T) {
	dir := elfSamples(t)
	const library = "elf library amd64 "
	for _, test := range [][3]string{
		{"full.so", "pay", library + "+exports +lines +names +unwind yes shop::pay(…) lib.cc:… shop::pay(…) lib.cc:…"},
		{"full.so", "twice", library + "+exports +lines +names +unwind yes twice inlined"},
		{"full.so", "absent", library + "+exports +lines +names +unwind no"},
		{"names.so", "shop::hidden(int)", library + "+exports +names +unwind yes shop::hidden(int)"},
		{"names.so", "twice", library + "+exports +names +unwind no"},
		{"stripped.so", "_ZN4shop3payEi", library + "+exports +unwind yes shop::pay(int)"},
		{"stripped.so", "hidden", library + "+exports +unwind no"},
		{"linked/lib.so", "hidden", library + "+debug=lib.debug +exports +unwind yes shop::hidden(int) lib.cc:4"},
		{"wrong/lib.so", "hidden", library + "+exports +refused +unwind no"},
		{"linked/lib.debug", "", "elf debug file amd64 +lines +names"},
		{"lib.o", "hidden", "elf object file amd64 +lines +names +unwind yes shop::hidden(int)"},
		{"static", "main", "elf executable amd64 +unwind no"},
	} {
		expect(t, filepath.Join(dir, test[0]), test[1], test[2])
	}
	stripped := filepath.Join(dir, "stripped.so")
	expect(t, stripped, "", library+"+debug=any-name +exports +unwind", filepath.Join(dir, "away"))

	answer := ask(t, stripped, "puts")[0]
	notes := testbed.Native(t).Run(t, dir, "readelf", "-n", stripped)
	if id := answer.BuildID; len(id) != 40 || !strings.Contains(notes, id) || !slices.Equal(answer.Expected, []string{"/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"}) {
		t.Errorf("build id %s, debug file expected at %v; readelf says %s", id, answer.Expected, notes)
	}
	if !strings.Contains(answer.Find.Summary, "another library") {
		t.Errorf("of an imported function: %s", answer.Find.Summary)
	}
}

// Debian's debug packages share their DWARF through dwz.
func TestDebianDebugPackage(t *testing.T) {
	mono := testbed.Mono(t, "6.8").Binary
	expect(t, mono, "mono_jit_compile_method_inner", "elf executable amd64 +exports +unwind no")
	expect(t, mono, "mono_jit_compile_method_inner", "elf executable amd64 +debug=… yes mono_jit_compile_method_inner mini.c:…", testbed.Unpacked(t, "mono-runtime-dbg"))
}

// crossCompiled returns a Go program for another system.
func crossCompiled(t *testing.T, system, cpu, linkerFlags string) string {
	dir := testbed.Cached(t, fmt.Sprintf("go-program-%s-%s-%x", system, cpu, linkerFlags), func(dir string) error {
		source := "package main\n\n//go:noinline\nfunc greet() { println() }\n\nfunc main() { greet() }\n"
		if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(source), 0o644); err != nil {
			return err
		}
		build := exec.Command("go", "build", "-ldflags="+linkerFlags, "-o", "program", "main.go")
		build.Dir, build.Env = dir, append(os.Environ(), "GOOS="+system, "GOARCH="+cpu, "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	})
	return filepath.Join(dir, "program")
}

func TestGoPrograms(t *testing.T) {
	const found = " yes main.greet main.go:4"
	for _, test := range [][4]string{
		{"darwin", "arm64", "", "mach-o executable arm64 …+lines +names…" + found},
		{"darwin", "arm64", "-w", "mach-o executable arm64 +names yes main.greet"},
		{"darwin", "arm64", "-s -w", "mach-o executable arm64 no"},
		{"windows", "amd64", "", "pe executable amd64 +lines +names +unwind" + found},
		{"windows", "amd64", "-s -w", "pe executable amd64 +unwind no"},
	} {
		expect(t, crossCompiled(t, test[0], test[1], test[2]), "main.greet", test[3])
	}
}

func goSample(t testing.TB, name string) []byte {
	root := must[[]byte](t)(exec.Command("go", "env", "GOROOT").Output())
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", "debug", name))
	if err != nil {
		testbed.Skip(t, "Go's sample "+name, err.Error())
	}
	if strings.HasSuffix(name, ".base64") {
		return must[[]byte](t)(base64.StdEncoding.DecodeString(string(data)))
	}
	return data
}

func place(t *testing.T, data []byte, elements ...string) string {
	path := filepath.Join(elements...)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMachO(t *testing.T) {
	sample := func(name string) []byte { return goSample(t, "macho/testdata/"+name+".base64") }
	dir := t.TempDir()
	expect(t, place(t, sample("gcc-386-darwin-exec"), dir, "small"), "_main", "mach-o executable 386 +exports +names yes main")
	expect(t, place(t, sample("clang-amd64-darwin-exec-with-rpath"), dir, "new"), "main", "mach-o executable amd64 +exports +unwind yes main")
	expect(t, place(t, sample("clang-amd64-darwin.obj"), dir, "object"), "printf", "mach-o object file amd64 +exports +unwind no")
	both := ask(t, place(t, sample("fat-gcc-386-amd64-darwin-exec"), dir, "fat"), "")
	if len(both) != 2 || both[0].CPU != "386" || both[1].CPU != "amd64" || !both[1].Universal || both[0].UUID == both[1].UUID {
		t.Errorf("a universal binary gives %+v", both)
	}

	// Go's dSYM is of another build than its executable, until it is given that one's UUID.
	program, debug := sample("gcc-amd64-darwin-exec"), sample("gcc-amd64-darwin-exec-debug")
	path := place(t, program, dir, "Shop.app", "Contents", "MacOS", "shop")
	if answer := ask(t, path, "")[0]; answer.UUID != "3B24B872-0E45-76D4-28AA-EE89B0C1215D" || !strings.HasSuffix(fmt.Sprint(answer.Expected), "shop.dSYM]") {
		t.Errorf("UUID %s, debug file expected at %v", answer.UUID, answer.Expected)
	}
	const inBundle = "Contents/Resources/DWARF/shop"
	place(t, debug, path+".dSYM", inBundle)
	expect(t, path, "", "mach-o executable amd64 +exports +names +refused +unwind")
	expect(t, path+".dSYM", "main", "mach-o debug file amd64 …+lines… yes main hello.c:3")
	command := []byte{byte(commandUUID), 0, 0, 0, 24, 0, 0, 0}
	_, old, _ := bytes.Cut(debug, command)
	_, uuid, _ := bytes.Cut(program, command)
	copy(old, uuid[:16])
	const withLines = "mach-o executable amd64 +debug=shop +exports +names +unwind yes main hello.c:3"
	expect(t, path, "main", withLines, filepath.Dir(place(t, debug, t.TempDir(), "shop")))
	place(t, debug, dir, "Shop.app.dSYM", inBundle)
	expect(t, path, "main", withLines)
}

func TestPE(t *testing.T) {
	dir := t.TempDir()
	for name, want := range map[string]string{
		"gcc-386-mingw-exec":            "pe executable 386 +lines +names +unwind yes main hello.c:…",
		"gcc-amd64-mingw-exec":          "pe executable amd64 +lines +names +unwind yes main…",
		"gcc-386-mingw-no-symbols-exec": "pe executable 386 +unwind no",
	} {
		expect(t, place(t, goSample(t, "pe/testdata/"+name), dir, name), "main", want)
	}
}

func TestWindowsLibraryAndItsPDB(t *testing.T) {
	testbed.Tool(t, "lld", "lld-link")
	dir := testbed.Native(t).Build(t, testbed.Scenario{Dir: "c/hello", Script: `
echo 'int hidden(void) { return 1; } int pay(void) { return hidden(); }' >shop.c
gcc -c -fno-pic -fno-asynchronous-unwind-tables -O2 shop.c && objcopy -O pe-x86-64 shop.o shop.obj
link() { lld-link /dll /noentry /debug /machine:x64 shop.obj "$@"; }
mkdir alone wrong
link /export:pay /export:hidden /out:wrong/shop.dll && link /export:pay /out:shop.dll
cp shop.dll alone && cp shop.dll wrong`})
	answer := expect(t, filepath.Join(dir, "shop.dll"), "pay", "pe library amd64 +debug=shop.pdb +exports yes pay")
	expect(t, filepath.Join(dir, "shop.dll"), "hidden", "pe library amd64 +debug=shop.pdb +exports unknown")
	expect(t, filepath.Join(dir, "wrong/shop.dll"), "hidden", "pe library amd64 +exports +refused no")
	expect(t, filepath.Join(dir, "alone/shop.dll"), "", "pe library amd64 +exports")
	if pdb := ask(t, filepath.Join(dir, "shop.pdb"), "")[0]; answer.PDBID != pdb.PDBID+" age 1" {
		t.Errorf("the library wants %s, and the PDB has %s", answer.PDBID, pdb.PDBID)
	}
}

func TestAssemblies(t *testing.T) {
	for symbols, want := range map[testbed.Symbols]string{
		testbed.NoSymbols:   "+names yes …Main(…)",
		testbed.MDB:         "+debug=sample.exe.mdb +names yes …Main(…) Sample.cs:…",
		testbed.PortablePDB: "+debug=sample.pdb +names yes …Main(…) Sample.cs:…",
		testbed.EmbeddedPDB: "+lines +names yes …Main(…) Sample.cs:…",
	} {
		path := ciltest.SamplePath(t, symbols)
		answer := expect(t, path, "Main", "assembly executable any "+want)
		expect(t, path, "NoSuchMethod", "assembly executable any … no")
		if listing := ciltest.Mono(t).Run(t, "", "monodis", "--module", path); !strings.Contains(strings.ToLower(listing), "{"+answer.MVID+"}") {
			t.Errorf("MVID %s, but monodis says %s", answer.MVID, listing)
		}
		if answer.DebugFile != "" {
			if alone := ask(t, answer.DebugFile, "")[0]; alone.MVID != answer.MVID && alone.PDBID != answer.PDBID {
				t.Errorf("%s has another identity: %+v", answer.DebugFile, alone)
			}
		}
	}
}

func TestCommand(t *testing.T) {
	dir := elfSamples(t)
	stripped, whole := filepath.Join(dir, "stripped.so"), ciltest.Read(t, filepath.Join(dir, "full.so"))
	cut := place(t, whole[:len(whole)/2], t.TempDir(), "cut.so")
	for _, test := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{stripped, "--find", "pay"}, 0, "Yes: a debugger can break on pay, but can't show its source"},
		{[]string{stripped, "--find", "Pay"}, 0, "Similar names: shop::pay"},
		{[]string{stripped, filepath.Join(dir, "lib.cc")}, 3, "lib.cc: it is not an ELF"},
		{[]string{cut, "--find", "hidden", "--format", "json"}, 3, `"unknown"`},
		{[]string{stripped, cut}, 3, "Fix: get another copy of the file"},
		{[]string{stripped, filepath.Join(dir, "lib.cc")}, 3, "Fix: leave it out"},
		{[]string{stripped, dir}, 3, "Fix: leave it out"},
		{[]string{stripped, filepath.Join(dir, "absent.so")}, 3, "Fix: check the path"},
		{[]string{dir}, 1, "not a regular file"},
		{[]string{stripped, "--find", ""}, 2, "needs the name"},
	} {
		result := testbed.Run(t, append([]string{"symbols"}, test.args...)...)
		if result.ExitCode != test.code || !strings.Contains(result.Stdout+result.Stderr, test.want) {
			t.Errorf("%v: %+v; want exit code %d and %q", test.args, result, test.code, test.want)
		}
	}
}

func FuzzExamine(f *testing.F) {
	for _, name := range []string{"clang-amd64-darwin-exec-with-rpath", "gcc-amd64-darwin-exec-debug", "fat-gcc-386-amd64-darwin-exec"} {
		f.Add(goSample(f, "macho/testdata/"+name+".base64"))
	}
	f.Add(goSample(f, "pe/testdata/gcc-386-mingw-exec"))
	f.Add(ciltest.Read(f, filepath.Join(elfSamples(f), "full.so")))
	f.Add(endian.LittleEndian.AppendUint32([]byte(windowsPDBMagic), 4))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := &examiner{wanted: "main", finder: locate.New(locate.Options{}), files: must[*files.Set](t)(files.NewSet())}
		defer s.finder.Close()
		if answers, err := s.examine("/nonexistent/file", data); len(answers) == 0 && err == nil {
			t.Error("neither an answer nor an error")
		}
	})
}
