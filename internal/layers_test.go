// Package internal_test holds the rules that span packages.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the subtrees of internal, lowest first. A package imports only from earlier rows and
// from its own subtree, so two subtrees in one row know nothing of each other.
var layers = [][]string{
	{"guard", "memo", "prefix", "pasted"},
	{"mem", "outfile"},
	{"arch"},
	{"model"},
	{"cil", "cgroup"},
	{"lang", "native"},
	{"locate", "filekind", "hprof"},
	{"process"},
	{"unwind"},
	{"spill"},
	{"heap"},
	{"vm"},
	{eachRuntime},
	{"source"},
	{"analysis"},
	{"report"},
	{"inspect", "symbols", "cil/lines", "cil/symbolicate"},
	{"render"},
	{"debugger", "explore"},
	{"cli"},
}

// eachRuntime stands for every folder below vm but libc and fatal, each as a subtree of its own.
const eachRuntime = "vm/*"

// narrowed lists all that a subtree may import, where that is less than the rows above it.
var narrowed = map[string][]string{
	"analysis": {"guard", "memo", "prefix", "mem", "arch", "model", "lang", "spill", "heap"},
	"report":   {"mem", "model"},
	"render":   {"model", "report"},
}

// place returns the deepest subtree that holds a package, and its row; or -1 for a package in none.
func place(pkg string) (subtree string, row int) {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		listed := pkg
		if path.Dir(pkg) == "vm" && pkg != "vm/libc" && pkg != "vm/fatal" {
			listed = eachRuntime
		}
		if row := slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, listed) }); row >= 0 {
			return pkg, row
		}
	}
	return "", -1
}

func mayImport(importer, imported string) bool {
	from, fromRow := place(importer)
	to, toRow := place(imported)
	switch {
	case toRow < 0:
		return false
	case from == to:
		return true
	case narrowed[from] != nil:
		return slices.Contains(narrowed[from], to)
	default:
		return toRow < fromRow
	}
}

// productFiles lists the Go files of the product, for every platform. Tests and their support are exempt.
func productFiles(t *testing.T) []string {
	t.Helper()
	var files []string
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "testbed" || entry.Name() == "testdata" || strings.HasSuffix(name, "test")):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			files = append(files, name)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, name := range productFiles(t) {
		pkg := path.Dir(name)
		if _, row := place(pkg); row < 0 {
			t.Errorf("%s is in no layer: give it a row here and in docs/architecture.md", name)
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "corewalk/internal/")
			if ours && !mayImport(pkg, imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
	}
}

func TestOnlyGuardStartsGoroutines(t *testing.T) {
	for _, name := range productFiles(t) {
		if path.Dir(name) == "guard" {
			continue
		}
		positions := token.NewFileSet()
		file, err := parser.ParseFile(positions, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			_, starts := node.(*ast.GoStmt)
			if selector, ok := node.(*ast.SelectorExpr); ok {
				from, _ := selector.X.(*ast.Ident)
				starts = selector.Sel.Name == "WaitGroup" || from != nil && from.Name == "errgroup"
			}
			if starts {
				t.Errorf("%v: use package guard, or a failure here is a traceback", positions.Position(node.Pos()))
			}
			return true
		})
	}
}

func TestLayerRule(t *testing.T) {
	for _, c := range []struct {
		importer, imported string
		want               bool
	}{
		{"unwind", "process/core", true},
		{"process/core", "unwind", false},
		{"native/cfi", "native", true},
		{"vm/mono/layout", "vm", true},
		{"vm", "vm/mono", false},
		{"vm/mono", "vm/hotspot", false},
		{"render/text", "report", true},
		{"render/text", "mem", false},
		{"cli", "testbed", false},
		{"vm/next", "vm/libc", true},
		{"vm/next", "vm/fatal/cxx", true},
		{"vm/fatal", "vm/mono", false},
		{"vm/next", "vm/mono", false},
		{"source/proc", "report", false},
		{"vm/hotspot", "report", false},
		{"heap", "report", false},
		{"analysis/waits", "vm", false},
	} {
		if got := mayImport(c.importer, c.imported); got != c.want {
			t.Errorf("mayImport(%s, %s) = %v", c.importer, c.imported, got)
		}
	}
}

// forbid fails for each line of the subtrees that matches a pattern.
func forbid(t *testing.T, pattern *regexp.Regexp, what string, subtrees ...string) {
	t.Helper()
	for _, name := range productFiles(t) {
		// The jstack format is one runtime's own.
		if subtree, _ := place(path.Dir(name)); !slices.Contains(subtrees, subtree) || path.Dir(name) == "render/jstack" {
			continue
		}
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for index, line := range strings.Split(string(source), "\n") {
			if pattern.MatchString(line) {
				t.Errorf("%s:%d names %s: %s", name, index+1, what, strings.TrimSpace(line))
			}
		}
	}
}

func TestProcessAndUnwindNameNoRuntime(t *testing.T) {
	// "Mono" counts as a word or as a part of an identifier, but not in "monotonic".
	forbid(t, regexp.MustCompile(`(?i:hotspot|jvm|jdk|java|coreclr)|[Mm]ono([^a-z]|$)|MONO([^A-Z]|$)`), "a runtime", "process", "unwind")
}

var runtimeClassOrLibrary = regexp.MustCompile(
	`\b(java|javax|jdk|sun)[./][a-z"]|\b(System|Mono|Microsoft)\.[A-Z"]|"(java|javax|jdk|sun|System|hotspot)"|\$\$Lambda|icall_|jni_|` +
		`libjvm|libjli|libjava|libmono|mono-(sgen|boehm)|mscorlib|coreclr`)

func TestOnlyRuntimesNameTheirClassesAndLibraries(t *testing.T) {
	forbid(t, runtimeClassOrLibrary, "a runtime's class or library", "model", "heap", "source", "analysis", "report", "inspect", "render", "explore", "cli")
	for text, want := range map[string]bool{
		`f.Class == "java.lang.Object"`: true, `prefix.Any(class, "System.")`: true, `case "libjvm":`: true, `name == "mono-sgen"`: true,
		"Shop.java:41": false, "Run it under Mono. Then": false,
	} {
		if runtimeClassOrLibrary.MatchString(text) != want {
			t.Errorf("%s: want a match: %v", text, want)
		}
	}
}
