package malloc

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/live"
	"corewalk/internal/testbed"
)

var arenas = testbed.Scenario{Dir: "c/arenas", CFlags: []string{"-fno-builtin", "-w"}}

// onGlibc builds a scenario for a release of which conda-forge has a sysroot.
func onGlibc(t *testing.T, s testbed.Scenario, version string) testbed.Scenario {
	t.Helper()
	root := testbed.CondaTool(t, "sysroot_linux-64="+version, "x86_64-conda-linux-gnu/sysroot")
	s.CFlags = slices.Concat(s.CFlags, []string{
		"--sysroot=" + root, "-B" + root + "/usr/lib64", "-L" + root + "/lib64", "-L" + root + "/usr/lib64",
		"-Wl,--dynamic-linker=" + root + "/lib64/ld-linux-x86-64.so.2", "-Wl,--disable-new-dtags,-rpath," + root + "/lib64",
	})
	return s
}

// eachGlibc covers the releases on both sides of each change: tcache in 2.26, a wider arena in 2.27,
// wider counts in 2.30, mangled links in 2.32, a wider heap in 2.35, a larger tcache in 2.42 and no fastbins in 2.43.
func eachGlibc(t *testing.T, test func(*testing.T, *testbed.Runtime, testbed.Scenario)) {
	t.Helper()
	t.Run("system", func(t *testing.T) { test(t, testbed.Native(t), arenas) })
	t.Run("new", func(t *testing.T) { test(t, testbed.NativeNewGlibc(t), arenas) })
	versions := []string{"2.17"}
	if testbed.Thorough() {
		versions = append(versions, "2.28", "2.34", "2.39")
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { test(t, testbed.Native(t), onGlibc(t, arenas, version)) })
	}
}

func openCore(t testing.TB, path string) *process.Process {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	return closing(t, p, err)
}

func openLive(t *testing.T, running *testbed.Process) *process.Process {
	t.Helper()
	p, err := live.Open(running.Pid, process.Options{})
	return closing(t, p, err)
}

func closing(t testing.TB, p *process.Process, err error) *process.Process {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func read(t testing.TB, p *process.Process) (h *Heap, err error) {
	t.Helper()
	err = p.Pause(func(threads []process.Thread) (err error) {
		h, err = Read(t.Context(), p, Options{Threads: threads})
		return err
	})
	return h, err
}

func mustRead(t testing.TB, p *process.Process) *Heap {
	t.Helper()
	h, err := read(t, p)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// asMallinfo spells the totals as the scenarios print malloc's own.
func asMallinfo(totals Totals) string {
	return fmt.Sprintln("mallinfo", totals.Used(), totals.Free(), totals.InArenas[model.ChunkFast], totals.Mapped, totals.MappedCount)
}

// wantAsPrinted checks the totals, and the chunks that the program has named.
func wantAsPrinted(t *testing.T, p *process.Process, output string) *Heap {
	t.Helper()
	h := mustRead(t, p)
	totals := h.Totals
	target, _ := open(p)
	if target.overcounts() && !strings.Contains(output, asMallinfo(totals)) {
		totals.Mapped += 2 * 16 // by which two reallocs throw off malloc's own count
	}
	if !strings.Contains(output, asMallinfo(totals)) || len(h.Gaps) > 0 {
		_, want, _ := strings.Cut(output, "mallinfo")
		t.Errorf("got %swant%sgaps: %v", asMallinfo(totals), want, h.Gaps)
	}
	last := map[mem.Addr]string{} // a freed chunk may be used again
	for line := range strings.Lines(output) {
		var state string
		var data mem.Addr
		if _, err := fmt.Sscanf(line, "chunk %s 0x%x", &state, &data); err == nil {
			last[data] = line
		}
	}
	free := 0
	for data, line := range last {
		chunk, found := h.ChunkAt(data)
		usable := chunk.End.Sub(chunk.Data)
		if !chunk.Mapped {
			usable += p.CPU.WordSize
		} else if target.overcounts() {
			usable -= p.CPU.WordSize
		}
		if found && chunk.State.IsFree() && strings.Contains(line, "free") {
			free++
		} else if want := fmt.Sprintf("chunk used %v %d\n", chunk.Data, usable); strings.Contains(line, "used") && (line != want || chunk.State != model.ChunkUsed) {
			t.Errorf("got %+v for %s", chunk, line)
		}
	}
	if freed := strings.Count(output, "chunk free"); free < freed*3/4 && h.Arenas > 1 { // in one arena, threads take each other's
		t.Errorf("of %d freed chunks, only %d are free", freed, free)
	}
	return h
}

func TestTotalsEqualMallinfo(t *testing.T) {
	t.Parallel()
	eachGlibc(t, func(t *testing.T, rt *testbed.Runtime, s testbed.Scenario) {
		for _, way := range []string{"plain", "sbrk", "blocked"} {
			t.Run(way, func(t *testing.T) {
				running := rt.Start(t, s.With(way))
				h := wantAsPrinted(t, openLive(t, running), running.Output())
				if foreign := h.Totals.InArenas[model.ChunkForeign]; h.Arenas != 4 || (foreign > 0) != (way == "sbrk") {
					t.Errorf("got %d arenas, and %d bytes of others", h.Arenas, foreign)
				}
			})
		}
	})
}

func TestCores(t *testing.T) {
	t.Parallel()
	static := arenas
	static.CFlags = append(slices.Clone(arenas.CFlags), "-static")
	for name, s := range map[string]testbed.Scenario{"dynamic": arenas.With("blocked"), "static": static.With("plain"), "one chunk": arenas} {
		t.Run(name, func(t *testing.T) {
			idle := testbed.Native(t).Idle(t, s)
			h := wantAsPrinted(t, openCore(t, idle.Path), idle.Output)
			if len(s.Args) > 0 && h.Totals.InArenas[model.ChunkCached] == 0 {
				t.Error("no tcache was found")
			}
		})
	}
}

func TestTunables(t *testing.T) {
	t.Parallel()
	tunables := []string{"hugetlb=2", "mmap_max=0", "tcache_max=100000"}
	if testbed.Thorough() {
		tunables = append(tunables, "hugetlb=1", "top_pad=0", "arena_max=1", "tcache_count=0", "mxfast=160", "perturb=33")
	}
	for _, tunable := range tunables {
		for _, rt := range []*testbed.Runtime{testbed.Native(t), testbed.NativeNewGlibc(t)} {
			t.Run(rt.Name+"/"+tunable, func(t *testing.T) {
				s := arenas.With("plain")
				s.Env = []string{"GLIBC_TUNABLES=glibc.malloc." + tunable}
				running := rt.Start(t, s)
				wantAsPrinted(t, openLive(t, running), running.Output())
			})
		}
	}
}

func TestOtherAllocatorsAreNamed(t *testing.T) {
	t.Parallel()
	want := func(t *testing.T, s testbed.Scenario, name string) {
		t.Helper()
		_, err := read(t, openLive(t, testbed.Native(t).Start(t, s)))
		if other, ok := errors.AsType[*OtherAllocatorError](err); !ok || other.Name != name {
			t.Errorf("got %v", err)
		}
	}
	for name, from := range map[string][2]string{
		"jemalloc": {"libjemalloc2", "libjemalloc.so.2"}, "tcmalloc": {"libtcmalloc-minimal4", "libtcmalloc_minimal.so.4"}, "mimalloc": {"libmimalloc2.0", "libmimalloc.so.2"},
	} {
		t.Run(name, func(t *testing.T) {
			library := filepath.Join(testbed.Unpacked(t, from[0]), "usr/lib/x86_64-linux-gnu", from[1])
			s := arenas
			s.Env = []string{"LD_PRELOAD=" + library}
			want(t, s, name)

			// One that comes after the C library serves nothing.
			s.Env = []string{"LD_PRELOAD=libc.so.6:" + library}
			running := testbed.Native(t).Start(t, s)
			if h := mustRead(t, openLive(t, running)); h.Totals.Used() == 0 {
				t.Errorf("got %+v", h.Totals)
			}
		})
	}
	t.Run("musl", func(t *testing.T) {
		s := arenas
		s.Script = testbed.Tool(t, "musl-tools", "musl-gcc") + " -w -o arenas arenas.c"
		want(t, s, "musl")
	})
}

// A runtime's own threads allocate now and then, so the totals are compared until malloc's have stood still.
func TestRuntimes(t *testing.T) {
	t.Parallel()
	preload := "LD_PRELOAD=" + filepath.Join(testbed.Native(t).Build(t, testbed.Scenario{Dir: "c/mallinfo"}), "libmallinfo.so")
	compare := func(t *testing.T, running *testbed.Process) {
		t.Helper()
		ask := func() string {
			running.Signal(t, syscall.SIGURG)
			return strings.TrimSpace(running.WaitFor(t, "mallinfo"))
		}
		for tries := 1; ; tries++ {
			want, h := ask(), mustRead(t, openLive(t, running))
			got := strings.TrimSpace(asMallinfo(h.Totals))
			if got == want && len(h.Gaps) == 0 {
				return
			}
			if tries == 10 {
				t.Fatalf("got %s, between %s and %s; gaps: %v", got, want, ask(), h.Gaps)
			}
		}
	}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		compare(t, jdk.Start(t, testbed.Scenario{Dir: "java/hello", Env: []string{preload}}))
	})
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		compare(t, mono.Start(t, testbed.Scenario{Dir: "csharp/owners", Env: []string{preload}}))
	})
}
