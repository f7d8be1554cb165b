//go:build linux

package memorytest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const mb = 1 << 20

var nativeScenario = testbed.Scenario{Dir: "c/footprint"}

// residentOfMapping returns the bytes of the unclaimed mapping that has a size.
func residentOfMapping(answer *report.Memory, size int64) int64 {
	items := Part(answer, model.MemoryOther).Items
	if i := slices.IndexFunc(items, func(item report.MemoryItem) bool { return item.Size == size }); i >= 0 {
		return items[i].Resident
	}
	return 0
}

func TestEveryKindOfPageIsCountedAsTheKernelDoes(t *testing.T) {
	for _, mode := range []string{"pages", "forked"} {
		t.Run(mode, func(t *testing.T) {
			program := testbed.Native(t).Start(t, nativeScenario.With(mode))
			anonymous, first := Smaps(t, program.Pid, "Anonymous"), Smaps(t, program.Pid, "Rss")
			answers := LiveAndCaptured(t, program.Pid)
			if got := answers[0].Memory.Resident; got != first {
				t.Errorf("%d bytes are resident, and smaps had %d", got, first)
			}
			for _, answer := range answers {
				got := [...]int64{residentOfMapping(answer, 20*mb), residentOfMapping(answer, 7*mb), Part(answer, model.MemoryRepeated).Resident}
				if want := [...]int64{5 * mb, 7 * mb, 8 * mb}; got != want || !strings.Contains(answer.Memory.Summary, "as top counts it") {
					t.Errorf("the sparse, the zeroed and the repeated have %d, and not %d: %s", got, want, answer.Memory.Summary)
				}
			}
			if now := Smaps(t, program.Pid, "Anonymous"); now != anonymous {
				t.Errorf("the process has %d anonymous bytes, and had %d", now, anonymous)
			}
		})
	}
}

func TestACoreSaysHowMuchItTells(t *testing.T) {
	check := func(t *testing.T, core string, basis model.ResidencyBasis, zeroed, most int64) {
		t.Helper()
		answer := Ask(t, core)
		if account := answer.Memory; account.Basis != basis || account.Resident > most || !strings.HasPrefix(account.Summary, "At least") || len(answer.Gaps) != 1 {
			t.Errorf("%d bytes of at most %d by %s: %s\ngaps: %+v", account.Resident, most, account.Basis, account.Summary, answer.Gaps)
		}
		got := [...]int64{residentOfMapping(answer, 20*mb), residentOfMapping(answer, 7*mb), Part(answer, model.MemoryFiles).Resident / mb * mb}
		if want := [...]int64{5 * mb, zeroed, 4 * mb}; got != want {
			t.Errorf("the sparse, the zeroed and the shared have %d, and not %d", got, want)
		}
	}
	program := testbed.Native(t).Start(t, nativeScenario.With("pages"))
	resident := Smaps(t, program.Pid, "Rss")
	if !testbed.KernelWritesCores() {
		testbed.Skip(t, "a kernel's core", "the system hands cores to a program")
	}
	core := program.Core(t).Path
	check(t, core, model.ResidencyExtents, 7*mb, resident)
	for name, command := range map[string]string{
		"sparser": `cp --sparse=always "$0" "$1"`, "filled in": `cat "$0" | cat >"$1"`, "compressed": `gzip -1 <"$0" >"$1"`,
	} {
		t.Run(name, func(t *testing.T) {
			copied := filepath.Join(t.TempDir(), "copy")
			must(t, exec.Command("sh", "-c", command, core, copied).Run())
			check(t, copied, model.ResidencyContents, 0, resident)
		})
	}
	t.Run("gcore", func(t *testing.T) {
		check(t, testbed.Native(t).Start(t, nativeScenario.With("pages")).Gcore(t).Path, model.ResidencyContents, 0, resident)
	})
}

func TestAnEarlyCaptureGivesABound(t *testing.T) {
	answer := Ask(t, filepath.Join(testbed.Root(), "internal/targettest/testdata/released/capture.core.gz"))
	if answer.Memory.Basis != model.ResidencyContents || answer.Memory.Resident == 0 {
		t.Errorf("%+v", answer.Memory)
	}
}

func TestStacksOfThreadsThatNobodyJoins(t *testing.T) {
	for _, runtime := range []*testbed.Runtime{testbed.Native(t), testbed.NativeNewGlibc(t)} {
		t.Run(runtime.Name, func(t *testing.T) {
			for _, answer := range LiveAndCaptured(t, runtime.Start(t, nativeScenario.With("unjoined")).Pid) {
				CheckHealthy(t, answer, 2)
				if first := answer.Memory.Parts[0]; first.Kind != model.MemoryStacks || !strings.Contains(answer.Memory.Summary, "300 ended threads") {
					t.Errorf("%s\n%+v", answer.Memory.Summary, first)
				}
			}
		})
	}
}

func TestAProgramsOrdinaryDataIsNoCause(t *testing.T) {
	answer := Ask(t, strconv.Itoa(testbed.Native(t).Start(t, nativeScenario.With("varied")).Pid))
	CheckHealthy(t, answer, 1)
	if used := Part(answer, model.MemoryMallocUsed); used.Resident < 13_000*7_500 || used.Items[0].Address == 0 || answer.Memory.Allocator != "glibc" {
		t.Errorf("%s: %+v", answer.Memory.Allocator, used)
	}
}

func TestOtherAllocatorsAreNamed(t *testing.T) {
	for _, name := range []string{"jemalloc", "tcmalloc", "musl"} {
		t.Run(name, func(t *testing.T) {
			scenario := nativeScenario.With("varied")
			if name == "musl" {
				scenario.Script = testbed.Tool(t, "musl-tools", "musl-gcc") + " -g -o footprint footprint.c"
			} else {
				scenario.Env = []string{"LD_PRELOAD=" + allocatorLibrary(t, name)}
			}
			pid := testbed.Native(t).Start(t, scenario).Pid
			want, answer := Smaps(t, pid, "Rss"), Ask(t, strconv.Itoa(pid))
			CheckTotal(t, answer, want)
			checkOtherAllocator(t, answer, name, 13_000*7_500)
		})
	}
}

func TestOtherFilesSayWhatToBring(t *testing.T) {
	dump := filepath.Join(t.TempDir(), "heap.hprof")
	crash := testbed.JDK(t, "21").Crash(t, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}})
	testbed.Run(t, "heap", "dump", crash.Path, "-o", dump)
	_, err := os.Stat(dump)
	must(t, err)
	for target, words := range map[string][2]string{
		dump: {"a heap dump does not have", "corewalk capture"}, crash.Logs()[0]: {"a crash log does not have", "core"},
		testbed.Pack(t, crash.Path): {"a pack holds only", "corewalk capture"},
	} {
		if result := testbed.Run(t, "memory", target); result.ExitCode != 1 || !strings.Contains(result.Stderr, words[0]) || !strings.Contains(result.Stderr, words[1]) {
			t.Errorf("%s: %+v", target, result)
		}
	}
}
