package mono

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/names"
)

func openCore(t testing.TB, path string) *Runtime {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	runtime, err := Open(p)
	if err != nil {
		t.Fatal(err)
	}
	return runtime.(*Runtime)
}

// TestEveryAOTMethod decodes each method of the images of mscorlib and of a program, and compares its name with the symbol
// that the AOT compiler wrote for debuggers, in which all punctuation is underscores.
func TestEveryAOTMethod(t *testing.T) {
	t.Parallel()
	punctuation := regexp.MustCompile(`[^A-Za-z0-9]+`)
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		scenario := testbed.Scenario{Dir: "csharp/crashes", Args: []string{"filter"}, NoThreadDump: true, Script: "mono --aot=hybrid crashes.exe"}
		runtime, gaps := openCore(t, mono.Idle(t, scenario).Path), &model.Gaps{}
		methods, instances, wrappers, wrong := 0, 0, 0, 0
		for unit := range code.NewMap(runtime.roots, runtime.newLoader(gaps)).Precompiled() {
			method, err := unit.Method()
			ilMap, ilErr := unit.ILMap()
			if err != nil || ilErr != nil {
				t.Fatalf("%v: %v, %v", unit.Code, err, ilErr)
			}
			for _, point := range ilMap.Statements {
				if point.Native > int(unit.Code.Size()) {
					t.Fatalf("%s has a sequence point outside its code: %+v", method.FullName(), point)
				}
			}
			if methods++; method.Wrapper != names.NoWrapper {
				wrappers++
			}
			if slices.ContainsFunc(slices.Concat(method.Class.Args, method.Args), func(arg *names.Type) bool { return arg.Shape == names.Named }) {
				instances++
			}
			symbol, _ := runtime.engine.Process.ModuleAt(unit.Code.Start).SymbolAt(unit.Code.Start)
			if !spells(punctuation, symbol.Name, method) {
				if wrong++; wrong < 5 {
					t.Errorf("%s (%v) is %s", method.CSharp(nil), method.Wrapper, symbol.Name)
				}
			}
		}
		if len(gaps.List()) > 0 || methods < 20_000 || instances == 0 || wrappers == 0 || wrong > 0 {
			t.Errorf("%d methods, %d with a class as argument, %d wrappers, %d wrong: %v", methods, instances, wrappers, wrong, gaps.List())
		}
	})
}

// spells reports whether a symbol has a method's name and the classes among its generic arguments.
func spells(punctuation *regexp.Regexp, symbol string, method *names.Method) bool {
	parts := []string{method.Name}
	if method.Wrapper != names.NoWrapper && method.Token.IsNull() {
		parts = []string{strings.Replace(method.Wrapper.String(), "other", "wrapper", 1)}
	}
	for _, arg := range slices.Concat(method.Class.Args, method.Args) {
		if arg.Shape == names.Named && arg.Path.Namespace != "System" { // where some have keywords
			parts = append(parts, arg.Path.String())
		}
	}
	symbol = punctuation.ReplaceAllString(symbol, "")
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(symbol, punctuation.ReplaceAllString(part, "")) })
}
