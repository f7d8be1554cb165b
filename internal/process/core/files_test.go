package core

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

// moved is a core whose library has left its old path.
type moved struct {
	*testbed.Core
	oldPath string
	library []byte
}

func moveLibrary(t *testing.T, scenario testbed.Scenario) moved {
	t.Helper()
	core := testbed.Native(t).Start(t, scenario).Core(t)
	m := moved{Core: core, oldPath: filepath.Join(core.Dir, "libpart.so")}
	m.library = read(t, m.oldPath)
	if err := os.Remove(m.oldPath); err != nil {
		t.Fatal(err)
	}
	return m
}

func (m moved) part(t *testing.T, options process.Options) (*process.Process, *process.Module) {
	t.Helper()
	p := open(t, m.Path, options)
	return p, module(t, p, "libpart.so")
}

func TestAnotherBuildIsRefused(t *testing.T) {
	for _, buildID := range []string{"sha1", "none"} {
		t.Run("build-id="+buildID, func(t *testing.T) {
			scenario := testbed.Scenario{Dir: "c/modules", CFlags: []string{"-Wl,--build-id=" + buildID}}
			m := moveLibrary(t, scenario)
			other := scenario
			other.CFlags = []string{scenario.CFlags[0], "-DLONGER"}
			for want, library := range map[string][]byte{
				"another build": read(t, testbed.Native(t).Build(t, other)+"/libpart.so"),
				"truncated":     m.library[:5000],
				"not an ELF":    []byte("text"),
			} {
				write(t, m.oldPath, library)
				p, part := m.part(t, process.Options{})
				if err := part.Missing(); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) {
					t.Errorf("want %q, got %v", want, err)
				}
				if _, err := p.Memory.Bytes(part.Code()[0].Start, 1); reason(err) != mem.FileMissing {
					t.Errorf("%s: reading the code gave %v", want, err)
				}
			}
			write(t, m.oldPath, m.library)
			if _, part := m.part(t, process.Options{}); part.Missing() != nil {
				t.Errorf("the right file: %v", part.Missing())
			}
		})
	}
}

func TestSysrootAndSymbolFolders(t *testing.T) {
	m := moveLibrary(t, testbed.Scenario{Dir: "c/modules", CFlags: []string{"-Wl,--build-id=none"}})
	outside := write(t, t.TempDir()+"/libpart.so", m.library)
	linked := func(target string) string {
		root := t.TempDir()
		write(t, root+"/store/real.so", m.library)
		link := write(t, root+m.oldPath, nil)
		if err := errors.Join(os.Remove(link), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		return root
	}
	renamed := t.TempDir()
	write(t, renamed+"/deep/down/other-name", m.library)
	for name, test := range map[string]struct {
		options process.Options
		found   bool
	}{
		"nowhere":              {process.Options{}, false},
		"absolute link":        {process.Options{Sysroot: linked("/store/real.so")}, true},
		"link above the root":  {process.Options{Sysroot: linked(strings.Repeat("../", 30) + "store/real.so")}, true},
		"link out of the root": {process.Options{Sysroot: linked(outside)}, false},
		"link to itself":       {process.Options{Sysroot: linked(m.oldPath)}, false},
		"symbols by name":      {process.Options{Symbols: []string{filepath.Dir(outside)}}, true},
		"symbols renamed":      {process.Options{Symbols: []string{renamed}}, true},
	} {
		if _, part := m.part(t, test.options); (part.Missing() == nil) != test.found {
			t.Errorf("%s: %v", name, part.Missing())
		}
	}
}

const splitDebug = "objcopy --only-keep-debug --compress-debug-sections libpart.so part.debug && strip libpart.so"

// staticFunction says what is known of a function that only a symbol table or DWARF has.
func staticFunction(part *process.Module) (named bool, line int) {
	addr, named := part.Lookup("hidden_step")
	if calls := part.CallsAt(addr); len(calls) > 0 {
		line = calls[0].Line
	}
	return named, line
}

func TestSeparateDebugInformation(t *testing.T) {
	testbed.Tool(t, "xz-utils", "xz")
	for name, test := range map[string]struct {
		flags, script    string
		withFolder       bool
		named, withLines bool
	}{
		"stripped":           {script: splitDebug},
		"by build id":        {script: splitDebug, withFolder: true, named: true, withLines: true},
		"by debug link":      {flags: "=none", script: splitDebug + " && objcopy --add-gnu-debuglink=part.debug libpart.so", named: true, withLines: true},
		"changed debug file": {flags: "=none", script: splitDebug + " && objcopy --add-gnu-debuglink=part.debug libpart.so && echo >>part.debug"},
		"MiniDebugInfo":      {script: splitDebug + " && strip -g part.debug && xz part.debug && objcopy --add-section .gnu_debugdata=part.debug.xz libpart.so", named: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := crashScenario()
			scenario.CFlags, scenario.Script = []string{"-Wl,--build-id" + test.flags}, test.script
			crash := testbed.Native(t).Crash(t, scenario)
			var options process.Options
			if test.withFolder {
				options.Symbols = []string{crash.Dir}
			}
			named, line := staticFunction(module(t, open(t, crash.Path, options), "libpart.so"))
			if named != test.named || (line > 0) != test.withLines {
				t.Errorf("named %v, line %d", named, line)
			}
		})
	}
}

func TestDebuginfod(t *testing.T) {
	m := moveLibrary(t, testbed.Scenario{Dir: "c/modules", CFlags: []string{"-Wl,--build-id"}, Script: splitDebug})
	_, part := m.part(t, process.Options{})
	files := map[string][]byte{
		"/buildid/" + part.Layout.BuildID + "/executable": m.library,
		"/buildid/" + part.Layout.BuildID + "/debuginfo":  read(t, m.Dir+"/part.debug"),
	}
	var requests atomic.Int32
	serve := func(answer func(path string) []byte) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			if data := answer(r.URL.Path); data == nil {
				http.NotFound(w, r)
			} else {
				_, _ = w.Write(data)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	t.Setenv("DEBUGINFOD_URLS", serve(func(string) []byte { return nil })+"/ "+serve(func(path string) []byte { return files[path] }))
	for range 2 { // the second time from the cache
		_, part = m.part(t, process.Options{})
		if named, line := staticFunction(part); part.Missing() != nil || !named || line == 0 || requests.Load() != 4 {
			t.Errorf("named %v, line %d, %d requests, missing %v", named, line, requests.Load(), part.Missing())
		}
	}
	t.Setenv("DEBUGINFOD_URLS", "")
	if _, part = m.part(t, process.Options{}); part.Missing() == nil {
		t.Error("the cache was used with no server named")
	}
	t.Setenv("DEBUGINFOD_CACHE_PATH", t.TempDir())
	t.Setenv("DEBUGINFOD_URLS", serve(func(string) []byte { return read(t, m.Dir+"/modules") }))
	if _, part = m.part(t, process.Options{}); part.Missing() == nil {
		t.Error("a server's wrong file was accepted")
	}
}

func TestOpenFileLeavesIdentityToTheCaller(t *testing.T) {
	crash := testbed.Native(t).Crash(t, crashScenario())
	p := open(t, crash.Path, process.Options{})
	if _, err := p.OpenFile(crash.Dir+"/modules.c", func([]byte) error { return errors.New("too old") }); err == nil || !strings.Contains(err.Error(), "too old") {
		t.Errorf("a refused file: %v", err)
	}
	if _, err := p.OpenFile(os.DevNull, func([]byte) error { return nil }); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a device: %v", err)
	}
	if file, err := p.OpenFile(crash.Dir+"/modules.c", func([]byte) error { return nil }); err != nil || !strings.Contains(string(file.Data), "int main") {
		t.Errorf("an accepted file: %v", err)
	}
}
