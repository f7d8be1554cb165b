//go:build linux

package targettest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// A secret repeats a short unit, so that it has few different pieces and none turns up by chance in an
// address. For the same reason its bytes are odd. Neighbours are far apart, unlike the pairs of indices in a constant pool.
const (
	asciiUnit   = "w%Q+"
	foreignUnit = "ѓ秕љ"
)

func plantedSecret() string { return strings.Repeat(asciiUnit, 8) }

// secretPieces returns every four bytes of the secrets, in each encoding.
func secretPieces() (pieces [][]byte) {
	for _, unit := range []string{asciiUnit, foreignUnit} {
		text := strings.Repeat(unit, 2)
		little, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
		big, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(text)))
		for _, form := range [][]byte{[]byte(text), little, big} {
			for i := range len(form) / 2 {
				pieces = append(pieces, form[i:i+4])
			}
		}
	}
	return pieces
}

// inAddress reports whether the letters of the piece at an index lie in a word that points into the process's memory.
// A piece with two letters and two zeros does turn up there by chance, since mappings are placed at random.
func inAddress(p *process.Process, data []byte, at int) bool {
	if data[at] == 0 {
		at++
	}
	for start := max(at+3-8, 0); start <= min(at, len(data)-8); start++ {
		if _, mapped := p.MappingAt(mem.Addr(binary.LittleEndian.Uint64(data[start:]))); mapped {
			return true
		}
	}
	return false
}

// requireNoSecret looks into data that comes from the core or pack at path, and into its numbers that are written in hex.
func requireNoSecret(t *testing.T, path, what string, data []byte) {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	must(t, err)
	defer p.Close()
	data = slices.Clone(data)
	for _, number := range regexp.MustCompile(`0x[0-9a-f]{5,16}`).FindAll(data, -1) {
		value, _ := strconv.ParseUint(string(number), 0, 64)
		data = binary.LittleEndian.AppendUint64(data, value)
	}
	for _, piece := range secretPieces() {
		for at := 0; bytes.Contains(data[at:], piece); at++ {
			at += bytes.Index(data[at:], piece)
			if !bytes.Contains(piece, []byte{0}) || !inAddress(p, data, at) {
				t.Errorf("%s reveals %q %d times, first in %q", what, piece, bytes.Count(data[at:], piece), data[max(at-16, 0):min(at+32, len(data))])
				return
			}
		}
	}
}

// requirePrivatePack makes a pack of a target, and returns its path.
func requirePrivatePack(t *testing.T, target string, whole bool) string {
	t.Helper()
	pack := filepath.Join(t.TempDir(), "pack")
	result := testbed.Run(t, "pack", target, "-o", pack)
	if said := result.Stdout + result.Stderr; result.ExitCode == 1 || whole && result.ExitCode != 0 || strings.Contains(said, "does not answer exactly") {
		t.Fatalf("pack: exit code %d\n%s", result.ExitCode, said)
	}
	for name, data := range membersOf(t, pack) {
		requireNoSecret(t, pack, "the pack's "+name, data)
	}
	return pack
}

func requirePrivateAnswers(t *testing.T, target string) {
	t.Helper()
	for _, command := range packedCommands() {
		for _, format := range []string{"text", "json"} {
			result := testbed.Run(t, command[0], target, "--format", format)
			requireNoSecret(t, target, command[0]+" as "+format, []byte(result.Stdout+result.Stderr))
		}
	}
	page := filepath.Join(t.TempDir(), "page.html")
	testbed.Run(t, "report", target, "-o", page)
	requireNoSecret(t, target, "the report", read(t, page))
}

// planted returns the scenario that has the secrets everywhere. Its mode is "crash", "abort", "smash" or "wait".
func planted(rt *testbed.Runtime, mode string) testbed.Scenario {
	s := testbed.Scenario{
		Dir: "mixed/secrets", CFlags: []string{"-O1", "-fno-builtin", "-mno-red-zone"}, Args: []string{mode, plantedSecret()},
		Env: []string{"SECRET=" + plantedSecret()}, NoThreadDump: true,
	}
	if rt.Name == "native" {
		return s
	}
	s.Env = append(s.Env, "LD_PRELOAD=./libplant.so")
	if isJDK(rt) {
		s.Env = append(s.Env, "JAVA_TOOL_OPTIONS=-Dtool="+plantedSecret(), "_JAVA_OPTIONS=-Dlate="+plantedSecret(), "JDK_JAVA_OPTIONS=-Dlauncher="+plantedSecret())
		s.Script = "echo HeapDumpPath=" + plantedSecret() + " > flags"
		return s.WithFlags("-Dpassword="+plantedSecret(), "-XX:OnOutOfMemoryError=echo "+plantedSecret(), "-XX:Flags=flags",
			"-Xcomp", "-XX:-TieredCompilation", "-XX:CompileCommand=compileonly,Secrets::carry", "-XX:CompileCommand=dontinline,*::park")
	}
	s.CompilerFlags, s.Env = []string{"-unsafe"}, append(s.Env, "MONO_ENV_OPTIONS=--config "+plantedSecret())
	return s
}

// requireQueued fails unless the answer shows the lock that the scenario's second thread waits for.
func requireQueued(t *testing.T, target string) {
	t.Helper()
	if locks := testbed.Run(t, "locks", target).Stdout; !strings.Contains(locks, "queued") || !strings.Contains(locks, "String") {
		t.Errorf("the lock is missing:\n%s", locks)
	}
}

func TestPackHoldsNoSecret(t *testing.T) {
	test := func(t *testing.T, rt *testbed.Runtime) {
		mode := "crash"
		if rt.Name == "mono-5.14" { // its handler for faults does not survive this one
			mode = "abort"
		}
		crashed := rt.Crash(t, planted(rt, mode)).Path
		t.Run("core", func(t *testing.T) {
			pack := requirePrivatePack(t, crashed, true)
			samePackedAnswers(t, crashed, pack, packedCommands())
			requirePrivateAnswers(t, crashed)
			if rt.Name != "native" {
				requireQueued(t, pack)
			}
		})
		running := rt.Start(t, planted(rt, "wait"))
		t.Run("live", func(t *testing.T) {
			requirePrivatePack(t, requirePrivatePack(t, strconv.Itoa(running.Pid), true), true)
		})
		t.Run("truncated", func(t *testing.T) {
			own := running.Core(t)
			info, err := os.Stat(own.Path)
			must(t, err)
			// The first cut takes the arguments and environment, which lie at the end.
			for _, size := range []int64{info.Size(), info.Size() - info.Size()/50, info.Size() - info.Size()/10} {
				must(t, os.Truncate(own.Path, min(size, info.Size()-64<<10)))
				if !own.ByGDB { // gdb puts the threads last
					requirePrivatePack(t, own.Path, false)
				}
			}
		})
	}
	testbed.EveryJDK(t, test)
	testbed.EachMono(t, test)
	t.Run("native", func(t *testing.T) { test(t, testbed.Native(t)) })
}

func TestPackOfTheInterpreterHoldsNoSecret(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		running := mono.Start(t, planted(mono, "wait").WithFlags("--interpreter"))
		requireQueued(t, requirePrivatePack(t, strconv.Itoa(running.Pid), true))
	})
}

func TestSecretThatOverwritesAReturnAddressIsNotShown(t *testing.T) {
	test := func(t *testing.T, rt *testbed.Runtime) {
		crashed := rt.Crash(t, planted(rt, "smash")).Path
		requirePrivateAnswers(t, crashed)
		if got := testbed.Run(t, requirePrivatePack(t, crashed, false)).Stdout; !strings.Contains(got, "smash") || !strings.Contains(got, "the stack is damaged") {
			t.Errorf("the pack says:\n%s", got)
		}
	}
	bothRuntimes(t, test)
	t.Run("native", func(t *testing.T) { test(t, testbed.Native(t)) })
}

// The launcher joins a source file's name and the arguments with spaces.
func TestSourceFileIsNamedWithoutItsArguments(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "11")
		if jdk.Major < 11 {
			return
		}
		for file, options := range map[string][]string{"my Secrets.java": nil, "script": {"--source", strconv.Itoa(jdk.Major)}} {
			command := slices.Concat([]string{"java", "-Xmx64m", "-XX:TieredStopAtLevel=1"}, options, []string{file, "wait", plantedSecret() + ".java"})
			script := fmt.Sprintf("rm *.class; cp Secrets.java %q", file)
			pid := strconv.Itoa(jdk.Start(t, testbed.Scenario{Dir: "mixed/secrets", Script: script, Command: command}).Pid)
			for _, target := range []string{pid, requirePrivatePack(t, pid, true)} {
				var got report.Triage
				must(t, json.Unmarshal([]byte(testbed.Run(t, "triage", target, "--format", "json").Stdout), &got))
				if got.Program.Main != file {
					t.Errorf("the program is %q, want %q", got.Program.Main, file)
				}
			}
		}
	})
}

// The launcher reads these into buffers on its stack, and they are not among the process's arguments.
func TestPackHoldsNothingOfTheLauncher(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "11")
		for name, route := range map[string]struct {
			since   int
			command []string
		}{
			"argfile": {9, []string{"java", "-Xmx64m", "@arguments"}},
			"source":  {11, []string{"java", "-Xmx64m", "-XX:TieredStopAtLevel=1", "Secrets.java", "wait", plantedSecret()}},
		} {
			if jdk.Major < route.since {
				continue
			}
			t.Run(name, func(t *testing.T) {
				script := fmt.Sprintf("mkdir classes; mv *.class classes; echo -Dpassword=%s -cp classes Secrets wait %[1]s > arguments", plantedSecret())
				pid := strconv.Itoa(jdk.Start(t, testbed.Scenario{Dir: "mixed/secrets", Script: script, Command: route.command}).Pid)
				requireQueued(t, requirePrivatePack(t, pid, true))
			})
		}
	})
}
