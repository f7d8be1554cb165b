package targettest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// scattered is a crashed program, part of whose DWARF is in a file of its own.
type scattered struct {
	name string
	// script builds the program "inlined" and the file part, which by then is the only other one that it needs.
	script, part string
	// needsLLVM marks what binutils and GCC can't make.
	needsLLVM bool
}

func scatteredBuilds() []scattered {
	split := func(compiler string) string {
		return compiler + " -O2 -gsplit-dwarf -fdebug-prefix-map=$PWD=/build/ledger -c inlined.c && gcc -Wl,--build-id -o inlined inlined.o"
	}
	const twins = "gcc -O2 -g -Wl,--build-id -o inlined inlined.c && cp inlined twin && "
	return []scattered{
		{"gcc 4", split("gcc -gdwarf-4"), "inlined.dwo", false},
		{"gcc 5", split("gcc -gdwarf-5"), "inlined.dwo", false},
		{"gcc 4 dwp", split("gcc -gdwarf-4") + " && dwp -o inlined.dwp inlined.dwo && rm inlined.dwo", "inlined.dwp", false},
		{"dwz", twins + "dwz -m shared.debug inlined twin", "shared.debug", false},
		{"dwz 5", twins + "dwz -5 -m shared.debug inlined twin", "shared.debug", false},
		{"clang 4", split("clang -gdwarf-4"), "inlined.dwo", true},
		{"clang 5", split("clang -gdwarf-5"), "inlined.dwo", true},
		{"clang 5 dwp", split("clang -gdwarf-5") + " && llvm-dwp -o inlined.dwp inlined.dwo && rm inlined.dwo", "inlined.dwp", true},
	}
}

func (s scattered) scenario(t *testing.T) testbed.Scenario {
	t.Helper()
	testbed.Tool(t, "dwz", "dwz")
	if s.needsLLVM {
		testbed.Tool(t, "clang", "clang")
		testbed.Tool(t, "llvm", "llvm-dwp")
	}
	return testbed.Scenario{Dir: "c/inlined", Script: s.script}
}

// placeFile copies a file, and makes the folders that it needs.
func placeFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.WriteFile(to, data, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// callsAt spells the calls of a frame, the innermost first.
func callsAt(frames []report.Frame, pc report.Addr) string {
	var calls []string
	for _, f := range frames {
		if f.PC == pc {
			calls = append(calls, fmt.Sprintf("%s %s:%d", f.Function, f.File, f.Line))
		}
	}
	return strings.Join(calls, ", ")
}

func answerWith[T any](t *testing.T, env []string, args ...string) (answer T, result testbed.Result) {
	t.Helper()
	result = testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, env...) }, slices.Concat(args, []string{"--format=json"})...)
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil {
		t.Fatalf("corewalk %q: %v\n%s", args, err, result.Stderr)
	}
	return answer, result
}

func TestDWARFInOtherFiles(t *testing.T) {
	for _, build := range scatteredBuilds() {
		if build.needsLLVM && !testbed.Thorough() {
			continue
		}
		t.Run(build.name, func(t *testing.T) {
			scenario := build.scenario(t)
			core := testbed.Native(t).Crash(t, scenario)
			part, call := filepath.Join(core.Dir, build.part), scenario.Line(t, "call")
			whole := fmt.Sprintf("add_to_total ledger.h:%d, post inlined.c:%d", scenario.Line(t, "fault"), call)
			// Without a .dwo the inlined calls are unknown, and without dwz's file only their names.
			without, isSplit := "post :0", !strings.HasPrefix(build.name, "dwz")
			if !isSplit {
				without = strings.TrimPrefix(whole, "add_to_total")
			}
			// check gives the program a new home, so that nothing lies beside it but what arrange puts there.
			check := func(name, want string, arrange func(root, folder, symbols string)) {
				t.Run(name, func(t *testing.T) {
					root, symbols := t.TempDir(), t.TempDir()
					program := filepath.Join(root, core.Dir, "inlined")
					placeFile(t, filepath.Join(core.Dir, "inlined"), program)
					arrange(root, filepath.Dir(program), symbols)
					checkScattered(t, core.Path, program, want, want == whole, "--sysroot", root, "--symbols", symbols)
				})
			}
			check("beside", whole, func(_, folder, _ string) { placeFile(t, part, filepath.Join(folder, build.part)) })
			check("symbols", whole, func(_, _, symbols string) { placeFile(t, part, filepath.Join(symbols, "deep", build.part)) })
			if strings.HasSuffix(build.part, ".dwo") {
				check("compiler's folder", whole, func(root, _, _ string) { placeFile(t, part, filepath.Join(root, "build/ledger", build.part)) })
			} else if !isSplit {
				check("renamed", whole, func(_, _, symbols string) { placeFile(t, part, filepath.Join(symbols, "other")) })
			}

			// The program's old folder is searched too, so these need a core whose folder lacks the file.
			scenario.Script += " && rm " + build.part
			core = testbed.Native(t).Crash(t, scenario)
			check("missing", without, func(_, _, _ string) {})
			scenario.Script = "sed -i s/entries/rows/ inlined.c ledger.h && " + build.script
			stale := filepath.Join(testbed.Native(t).Build(t, scenario), build.part)
			check("another build", without, func(_, folder, _ string) { placeFile(t, stale, filepath.Join(folder, build.part)) })
		})
	}
}

// checkScattered asks stacks, what, a pack and symbols about the place of the crash.
func checkScattered(t *testing.T, core, program, want string, whole bool, flags ...string) {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "crash.pack")
	testbed.Run(t, append([]string{"pack", core, "-o", pack}, flags...)...)
	for _, target := range [][]string{append([]string{core}, flags...), {pack}} {
		stacks, result := answerWith[report.Stacks](t, nil, append([]string{"stacks"}, target...)...)
		frames := stacks.Threads[0].Frames
		if got := callsAt(frames, frames[0].PC); got != want || (result.ExitCode == 0) != whole {
			t.Errorf("stacks of %s: %q, want %q; gaps %v", target[0], got, want, stacks.Gaps)
		}
		what, result := answerWith[report.What](t, nil, slices.Concat([]string{"what"}, target, []string{frames[0].PC.String()})...)
		if got := callsAt(what.Places[0].Calls, frames[0].PC); got != want || (result.ExitCode == 0) != whole {
			t.Errorf("what in %s: %q, want %q; gaps %v", target[0], got, want, what.Gaps)
		}
	}
	wanted := map[string]report.Breakable{"add_to_total": report.BreakableYes, "post": report.BreakableYes, "absent": report.BreakableNo}
	if !whole {
		wanted["add_to_total"], wanted["absent"] = report.BreakableUnknown, report.BreakableUnknown
	}
	for name, want := range wanted {
		answer, result := answerWith[report.Symbols](t, nil, append([]string{"symbols", program, "--find", name}, flags...)...)
		if found := answer.Files[0].Find; found.Breakable != want || (result.ExitCode == 0) != whole {
			t.Errorf("--find %s: %s, want %s; gaps %v", name, found.Summary, want, answer.Gaps)
		}
	}
}

// Two builds that differ only in the name of a function have the same code, and nearly the same everything else.
func TestFileOfUncertainBuildIsAGap(t *testing.T) {
	scenario := testbed.Scenario{Dir: "c/modules", CFlags: []string{"-Wl,--build-id=none"}}
	running, captured := testbed.Native(t).Start(t, scenario), filepath.Join(t.TempDir(), "captured")
	succeed(t, "capture", strconv.Itoa(running.Pid), "-o", captured)
	core := running.Core(t)
	doubted := func(args ...string) bool {
		stacks, _ := answerWith[report.Stacks](t, nil, append([]string{"stacks"}, args...)...)
		return slices.ContainsFunc(stacks.Gaps, func(gap report.Gap) bool { return strings.HasPrefix(gap.What, "certainty of the names") })
	}
	if doubted(core.Path) {
		t.Error("the very files that ran are doubted")
	}
	original := t.TempDir()
	library := filepath.Join(core.Dir, "libpart.so")
	placeFile(t, library, filepath.Join(original, "libpart.so"))
	scenario.CFlags = append(scenario.CFlags, "-Dhidden_step=hidden_jump")
	placeFile(t, filepath.Join(testbed.Native(t).Build(t, scenario), "libpart.so"), library)
	if !doubted(core.Path) || !doubted(core.Path, "--symbols", core.Dir) {
		t.Errorf("a later build is taken without a word:\n%s", testbed.Run(t, "stacks", core.Path).Stdout)
	}
	warned := func(args ...string) bool {
		stacks, result := answerWith[report.Stacks](t, nil, append([]string{"stacks"}, args...)...)
		if result.ExitCode != 0 {
			t.Errorf("%q: gaps %v", args, stacks.Gaps)
		}
		return slices.ContainsFunc(stacks.Warnings, func(warning string) bool { return strings.Contains(warning, "another build") })
	}
	if warned(core.Path, "--symbols", original) {
		t.Error("a copy that names no frame is doubted")
	}
	placeFile(t, filepath.Join(core.Dir, "modules"), filepath.Join(original, "modules"))
	pack := filepath.Join(t.TempDir(), "pack")
	succeed(t, "pack", core.Path, "--symbols", original, "-o", pack)
	if !warned(core.Path, "--symbols", original) || !warned(pack) {
		t.Error("a copy is taken on trust")
	}
	if warned(captured, "--symbols", original) {
		t.Error("a copy is doubted, although the capture holds its code")
	}

	// The kernel writes the libraries' pages last, so this core has none to compare.
	data, err := os.ReadFile(core.Path)
	if err == nil {
		err = os.WriteFile(core.Path+".cut", data[:len(data)/8], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if result := testbed.Run(t, "modules", core.Path+".cut", "--symbols", original); result.ExitCode != 1 && !strings.Contains(result.Stdout+result.Stderr, "matched by their sizes alone") {
		t.Errorf("files that only fit are not doubted:\n%s", result.Stdout) // gdb's core, cut, can't be read at all
	}
}
