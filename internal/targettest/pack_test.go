//go:build linux

package targettest

import (
	"archive/zip"
	"bytes"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func packedCommands() [][]string { return [][]string{{"triage"}, {"stacks"}, {"locks"}, {"modules"}} }

func samePackedAnswers(t *testing.T, core, pack string, commands [][]string) {
	t.Helper()
	for _, command := range commands {
		run := func(target string) testbed.Result {
			return testbed.Run(t, append([]string{command[0], target, "--format=json"}, command[1:]...)...)
		}
		sameAnswer(t, strings.Join(command, " "), run(core), run(pack))
	}
}

// membersOf returns the contents of a pack's members, by name.
func membersOf(t *testing.T, pack string) map[string][]byte {
	t.Helper()
	archive, err := zip.OpenReader(pack)
	must(t, err)
	defer archive.Close()
	members := map[string][]byte{}
	for _, member := range archive.File {
		content, err := member.Open()
		must(t, err)
		members[member.Name], err = io.ReadAll(content)
		must(t, err)
	}
	return members
}

// revealed returns which of the texts a pack holds, in one or two bytes a character.
func revealed(t *testing.T, pack string, texts ...string) (found []string) {
	t.Helper()
	for _, data := range membersOf(t, pack) {
		data = bytes.ReplaceAll(data, []byte{0}, nil)
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				found = append(found, text)
			}
		}
	}
	return found
}

func checkVaultPack(t *testing.T, pack string) {
	t.Helper()
	ask(t, "stacks", pack).requireVault(t)
	if size := len(read(t, pack)); size >= 1e6 {
		t.Errorf("the pack has %d bytes", size)
	}
	if found := revealed(t, pack, environmentSecret, heapSecret, argumentSecret, "terces-paeh", "customer-7"); found != nil {
		t.Errorf("the pack reveals %q", found)
	}
}

func TestPack(t *testing.T) {
	test := func(t *testing.T, rt *testbed.Runtime) {
		core, pack := rt.Crash(t, vault(rt, "crash")).Path, filepath.Join(t.TempDir(), "pack")
		succeed(t, "pack", core, "-o", pack)
		samePackedAnswers(t, core, pack, packedCommands())
		checkVaultPack(t, pack)

		succeed(t, "pack", core, "--locals", "--force", "-o", pack)
		samePackedAnswers(t, core, pack, [][]string{{"stacks", "--locals"}})
		if found := revealed(t, pack, environmentSecret, heapSecret); found != nil {
			t.Errorf("with --locals the pack reveals %q", found)
		}
		// Mono records where variables are only when it runs for a debugger.
		if isJDK(rt) && !strings.Contains(testbed.Run(t, "stacks", pack, "--locals").Stdout, "customer-7") {
			t.Error("the pack lacks a local string")
		}
	}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		test(t, jdk)
	})
	testbed.EachMono(t, test)
}

func TestWhatSaysWhatAPackLacks(t *testing.T) {
	bothRuntimes(t, func(t *testing.T, rt *testbed.Runtime) {
		scenario, pack := vault(rt, "crash"), filepath.Join(t.TempDir(), "pack")
		if !isJDK(rt) {
			scenario.Flags = []string{"--debug=mdb-optimizations"}
		}
		core := rt.Crash(t, scenario).Path
		addresses := ask(t, "stacks", core, "--locals").addresses()
		what := func(target string) testbed.Result {
			return testbed.Run(t, append([]string{"what", target}, addresses...)...)
		}
		objects := strings.Count(what(core).Stdout, "  an object of class")
		for _, locals := range []string{"--locals=false", "--locals"} {
			succeed(t, "pack", core, locals, "--force", "-o", pack)
			got := what(pack)
			if strings.Contains(got.Stdout, "coredump_filter") || got.ExitCode != 3 || !strings.Contains(got.Stdout, string(model.FixUseCore)) {
				t.Errorf("with %s: exit code %d, and\n%s", locals, got.ExitCode, got.Stdout)
			}
			if shown := strings.Count(got.Stdout, "  an object of class"); locals == "--locals" && (shown != objects || shown == 0) {
				t.Errorf("%d of %d objects are shown:\n%s", shown, objects, got.Stdout)
			}
		}
	})
}

func TestPackOfALiveProcess(t *testing.T) {
	bothRuntimes(t, func(t *testing.T, rt *testbed.Runtime) {
		running, pack := rt.Start(t, vault(rt, "wait")), filepath.Join(t.TempDir(), "pack")
		succeed(t, "pack", strconv.Itoa(running.Pid), "-o", pack)
		checkVaultPack(t, pack)
		succeed(t, "pack", pack, "-o", pack+"2")
		samePackedAnswers(t, pack, pack+"2", packedCommands())
	})
}

func TestWrappedCoreGivesTheSameStacks(t *testing.T) {
	mono := testbed.Mono(t, "6.8")
	core := mono.Crash(t, vault(mono, "crash")).Path
	plain, packed := testbed.Run(t, "stacks", core, "--format=json"), filepath.Join(t.TempDir(), "core.zst")
	decode(t, plain).requireVault(t)
	mono.Run(t, "/", testbed.Tool(t, "zstd", "zstd"), "-q", "-1", core, "-o", packed)
	sameAnswer(t, "zstd", plain, testbed.Run(t, "stacks", packed, "--format=json"))
	sameAnswer(t, "stdin", plain, testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Stdin = bytes.NewReader(read(t, packed)) }, "stacks", "-", "--format=json"))
}
