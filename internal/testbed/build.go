package testbed

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// recipe is part of every cache key. Raise it when a change to this package outdates builds or cores.
const recipe = "1"

// Build compiles a scenario, and returns the read-only folder that holds its sources and binaries.
func (rt *Runtime) Build(t testing.TB, s Scenario) string {
	t.Helper()
	var sources string
	if s.Dir != "" {
		sources = digestTree(t, s.source(), func(string) bool { return true })
	}
	key := digest(recipe, rt.identity(), sources, digest(s.CompilerFlags...), digest(s.CFlags...), string(s.Symbols), s.Script)
	dir := filepath.Join(coresDir, "build", s.name()+"-"+rt.Name+"-"+key)
	check(t, once(dir, func() error {
		check(t, os.Mkdir(dir, 0o755))
		if s.Dir != "" {
			check(t, os.CopyFS(dir, os.DirFS(s.source())))
		}
		for _, step := range rt.buildSteps(t, s, dir) {
			rt.Run(t, dir, step[0], step[1:]...)
		}
		if rt.family == hotspot {
			rt.compileJava(t, dir, s.CompilerFlags)
		}
		if s.Script != "" {
			rt.Run(t, dir, "sh", "-ec", s.Script)
		}
		return nil
	}))
	return dir
}

// buildSteps lists the commands that build the sources in dir, but for those in Java.
func (rt *Runtime) buildSteps(t testing.TB, s Scenario, dir string) [][]string {
	cFiles, _ := fs.Glob(os.DirFS(dir), "*.c") // the pattern is well formed
	if rt.family == native {
		return cSteps(s, cFiles, rt.root.linkerFlags())
	}
	include := filepath.Join(rt.Home, "include")
	var steps [][]string
	for _, file := range cFiles {
		headers := []string{"-I" + filepath.Join(include, "mono-2.0")}
		if rt.family == hotspot {
			headers = []string{"-I" + include, "-I" + filepath.Join(include, "linux")}
		}
		steps = append(steps, append(sharedLibraryStep(s, file, "lib"+strings.TrimSuffix(file, ".c")+".so"), headers...))
	}
	if rt.family == mono {
		return append(steps, csharpSteps(s, s.Symbols.compiler(t), dir)...)
	}
	return steps
}

// quickJVM holds the flags that suit a JDK tool's short run.
func quickJVM() []string { return []string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"} }

func sharedLibraryStep(s Scenario, source, library string) []string {
	return slices.Concat([]string{"gcc", "-g", "-pthread", "-shared", "-fPIC", "-o", library, source}, s.CFlags)
}

func cSteps(s Scenario, files, linkerFlags []string) [][]string {
	var steps [][]string
	var sources, libraries []string
	for _, file := range files {
		if !strings.HasPrefix(file, "lib") {
			sources = append(sources, file)
			continue
		}
		library := strings.TrimSuffix(file, ".c") + ".so"
		steps = append(steps, sharedLibraryStep(s, file, library))
		libraries = append(libraries, "-L.", "-l:"+library, "-Wl,-rpath,$ORIGIN")
	}
	if len(sources) == 0 {
		return steps
	}
	return append(steps, slices.Concat([]string{"gcc", "-g", "-pthread", "-o", s.name()}, sources, libraries, linkerFlags, s.CFlags))
}

func csharpSteps(s Scenario, compiler []string, dir string) [][]string {
	compiler = slices.Concat(compiler, []string{"-unsafe"}, s.CompilerFlags)

	var steps [][]string
	var references []string
	for _, file := range filesUnder(dir, ".il") {
		library := strings.TrimSuffix(path.Base(file), ".il") + ".dll"
		steps = append(steps, []string{"ilasm", "-dll", "-output:" + library, file})
		references = append(references, "-r:"+library)
	}
	byFolder := map[string][]string{}
	for _, file := range filesUnder(dir, ".cs") {
		folder, _, _ := strings.Cut(path.Dir(file), "/")
		byFolder[folder] = append(byFolder[folder], file)
	}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if folder != "." {
			steps = append(steps, slices.Concat(compiler, []string{"-target:library", "-out:" + folder + ".dll"}, byFolder[folder]))
			references = append(references, "-r:"+folder+".dll")
		}
	}
	if sources := byFolder["."]; len(sources) > 0 {
		steps = append(steps, slices.Concat(compiler, references, []string{"-out:" + s.name() + ".exe"}, sources))
	}
	return steps
}

func (s Symbols) compiler(t testing.TB) []string {
	switch s {
	case MDB:
		return []string{"mcs", "-debug"}
	case NoSymbols:
		return []string{"mcs"}
	default:
		return []string{Mono(t, "6.12").Bin("csc"), "-nologo", "-debug:" + string(s)}
	}
}
