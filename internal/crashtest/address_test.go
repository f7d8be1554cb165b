package crashtest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// addressCase is a mode of a scenario, with patterns for its summary and for a line of its evidence.
type addressCase struct {
	mode              string
	kind              model.FindingKind
	summary, evidence string
}

func (c addressCase) check(t *testing.T, answer report.Triage) {
	t.Helper()
	if c.kind == "" {
		wantCrash(t, answer, c.summary)
		return
	}
	wantCrash(t, answer, c.summary, c.kind)
	if len(answer.Findings) > 0 && c.evidence != "" && !slices.ContainsFunc(answer.Findings[0].Evidence, regexp.MustCompile(c.evidence).MatchString) {
		t.Errorf("no %q in %q", c.evidence, answer.Findings[0].Evidence)
	}
}

const (
	inMappedFile, atBadAddress = model.FindingMappedFile, model.FindingBadAddress
	inFreedMemory, inUnloaded  = model.FindingMemoryFreed, model.FindingLibraryUnloaded
	atIllegal                  = model.FindingIllegalInstruction

	tableCutShort = `the mapped file /\S+/table.dat was probably cut short before offset \d+: bus error in `
	ranIntoTrap   = `the code ran into a deliberate trap, ud2 \(0f 0b\): illegal instruction in `
	badReturn     = `a return address on the stack was overwritten: jump to a bad address in `
	pointerIsText = `the pointer is text, and not an address: bad memory access in `
)

var nativeAddresses = testbed.Scenario{Dir: "c/addresses", Script: "gcc -g -shared -fPIC -o libplugin.so plugin/plugin.c && gcc -shared -o upgrade.so plugin/upgrade.c"}

func TestAddressesInNativeCode(t *testing.T) {
	t.Parallel()
	const unloaded = `the address is in libplugin.so, which was unloaded: jump to a bad address in `
	for _, c := range []addressCase{
		{"truncated", inMappedFile, tableCutShort + `load .*`, `offset 73736 \(0x12008\) of /\S+/table.dat\.$`},
		{"truncated-write", inMappedFile, tableCutShort + `store .*`, `offset 73736 `},
		{"deleted", inMappedFile, tableCutShort + `load .*`, `table.dat, which has been deleted`},
		{"memfd", inMappedFile, `the shared memory /memfd:ring was probably cut short: bus error in store .*`, `/memfd:ring\.$`},
		{"read-only-file", inMappedFile, `the file /\S+/table.dat is mapped read-only: bad write in store .*`, `offset 65560 `},
		{"past-file", inMappedFile, `the address is just past the end of the mapping of /\S+/table.dat: bad write in store .*`, `ends at offset 65536 `},
		{"library-truncated", inMappedFile, `the mapped file /\S+/libplugin.so was probably overwritten or cut short while in use: bus error in invoke .*`, ``},
		{"library-rewritten", inMappedFile, `the library /\S+/libplugin.so was overwritten while it was loaded: .* in plugin_pid .*`, ``},
		{"into-library", atBadAddress, `the address is just past the end of a mapping, probably by an overrun: bad write in store .*`, ``},
		{"past-end", atBadAddress, `the address is unmapped, just past the end of a mapping: bad write in store .*`, `64.0 KB`},
		{"guard", atBadAddress, `the address is in a guard page just past the end of a mapping, probably by an overrun: bad write in store .*`, `60.0 KB`},
		{"other-stack", atBadAddress, `the address is in the guard page of the stack of tid \d+: bad write in store .*`, ``},
		{"constant", atBadAddress, `the address is in the read-only data of addresses: bad write in store .*`, `in constant\.`},
		{"code", atBadAddress, `the address is in the code or constants of addresses: bad write in store .*`, `in load\.`},
		{"data-jump", atBadAddress, `the address is data, and not code: jump to a bad address in invoke .*`, ``},
		{"text", atBadAddress, pointerIsText + `load .*`, ``},
		{"poison", atBadAddress, `the pointer is the fill pattern 0xdededededededede: bad memory access in load .*`, ``},
		{"noncanonical", atBadAddress, `the pointer is no address at all \(not canonical\): bad memory access in load .*`, ``},
		{"misaligned", atBadAddress, `the address is not aligned as a vector instruction needs: bad memory access in load_vector .*`, ``},
		{"unloaded", inUnloaded, unloaded + `invoke .*`, `\./libplugin.so\+0x1`},
		{"unloaded-destructor", inUnloaded, unloaded + `.*`, ``},
		{"unloaded-data", inUnloaded, `the address is probably in libplugin.so, which was unloaded: bad read in load .*`, ``},
		{"trap", atIllegal, ranIntoTrap + `trap .*`, ``},
		{"extension", atIllegal, `the CPU probably lacks AVX-512 ER, which the instruction 62 f2 7d 48 c8 d1 needs: illegal instruction in exponent .*`, ``},
		{"not-code", atIllegal, `the bytes ff ff are no instruction, so this is probably a jump into data: illegal instruction in .*`, ``},
		{"return", atBadAddress, badReturn + `.*`, ``},
		{"unloaded-reused", atBadAddress, `the address is data now, and was probably code of libplugin.so, which was unloaded: jump to a bad address in invoke .*`, ``},
		// These only look like one of the above.
		{"extension-in-data", atIllegal, `the CPU refused the instruction 62 f2 7d 48 c8 d1: .*`, ``},
		{"unloaded-earlier", atBadAddress, `the address is not mapped: jump to a bad address in invoke .*`, `unloaded earlier`},
		{"after-file", "", `bad read in load .*`, ``},
		{"small-call", "", `call through a null pointer in invoke .*`, ``},
		{"wild", "", `bad read in load .*`, ``},
		{"freed-block", "", `bad read in load .*`, ``},
		{"wild-jump", "", `jump to a bad address in invoke .*`, ``},
		{"unmapped-code", "", `jump to a bad address in invoke .*`, ``},
		{"library-replaced", "", `call through a null pointer in .*`, ``},
	} {
		for _, byGDB := range []bool{false, true} {
			if byGDB && !testbed.Thorough() {
				continue
			}
			t.Run(c.mode, func(t *testing.T) {
				scenario := nativeAddresses.With(c.mode)
				scenario.Gcore = byGDB
				c.check(t, triage(t, testbed.Native(t).Crash(t, scenario)))
			})
		}
	}
}

func TestReturnIntoUnloadedLibrary(t *testing.T) {
	t.Parallel()
	core, pack := testbed.Native(t).Crash(t, nativeAddresses.With("unloaded-return")), filepath.Join(t.TempDir(), "pack")
	testbed.Run(t, "pack", core.Path, "-o", pack)
	for _, target := range []string{core.Path, pack} {
		answer := testbed.JSON[report.Triage](t, target)
		wantCrash(t, answer, `the address is in libplugin.so, which was unloaded: jump to a bad address in main .*`, inUnloaded)
		if frames := answer.Threads[0].Frames; frames[len(frames)-1].Function != "_start" || len(answer.Gaps) != 1 {
			t.Errorf("the stack ends in %+v, with the gaps %+v", frames[len(frames)-1], answer.Gaps)
		}
	}
}

func TestLibraryOverwrittenByAnotherBuild(t *testing.T) {
	t.Parallel()
	answer := testbed.JSON[report.Triage](t, testbed.Native(t).Crash(t, nativeAddresses.With("library-upgraded")).Path)
	wantCrash(t, answer, `the library /\S+/libplugin.so was probably overwritten while it was loaded: illegal instruction in .*`, inMappedFile)
}

func TestIllegalInstructionHasAKey(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]report.IllegalInstruction{
		"trap":      {Text: "ud2", Bytes: "0f 0b", Kind: "trap"},
		"extension": {Bytes: "62 f2 7d 48 c8 d1", Kind: "extension", Extension: "AVX-512 ER"},
	} {
		if got := testbed.JSON[report.Triage](t, testbed.Native(t).Crash(t, nativeAddresses.With(mode)).Path).Verdict.Instruction; got == nil || *got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestTextInAPointerStaysPrivate(t *testing.T) {
	t.Parallel()
	core := testbed.Native(t).Crash(t, nativeAddresses.With("text"))
	for _, args := range [][]string{{"--format", "json", core.Path}, {"frame", testbed.Pack(t, core.Path), "main", "0"}} {
		if out := testbed.Run(t, args...).Stdout; strings.Contains(out, "72656d6f74737563") || strings.Contains(out, "customer") {
			t.Errorf("%v shows the text:\n%s", args, out)
		}
	}
}

func TestAddressesInTheJVM(t *testing.T) {
	t.Parallel()
	const (
		freed, inBuffer = `the address is in a direct buffer that was freed: `, `DirectByteBuffer at \S+ had 40.0 MB from \S+ on, and the address is at offset 8192 `
		freedInLog      = `the address is probably in a direct buffer that was freed or unmapped: .*`
		jniSum          = `Java_Addresses_sum, called from Addresses.main .*`
	)
	cases := []struct {
		addressCase
		// usual is the JDK of make test, and log the summary of the log. A log may also say no more than the fault, unless it is the same.
		usual, log     string
		oldest, newest int
	}{
		{addressCase{"truncated-jni", inMappedFile, tableCutShort + jniSum, `offset 8192 `}, "17", "same", 8, 99},
		{addressCase{"truncated-copy", inMappedFile, tableCutShort + `(\w+_arraycopy|Unsafe_CopyMemory\d?), called from Addresses.append .*`, `offset 8192 `}, "",
			`(a|the) mapped file .*was probably cut short.*`, 8, 8}, // JDK 8 may die before it has written the memory map
		{addressCase{"truncated-crc", inMappedFile, tableCutShort + `updateBytesCRC32, called from Addresses.checksum .*`, `offset 8192 `}, "27", "same", 8, 99},
		{addressCase{"truncated-jar", inMappedFile, `the mapped file /\S+/app.jar was probably overwritten or cut short while in use: bus error in .*Addresses.truncateJar .*`, ``}, "8", "same", 8, 8},
		{addressCase{"overwritten", inMappedFile, `the library /\S+/libaddresses.so was overwritten while it was loaded: .* in Java_Addresses_isLoaded, .*`, ``}, "17",
			`the library /\S+/libaddresses.so was probably overwritten while it was loaded: .*`, 8, 99},
		{addressCase{"freed", inFreedMemory, freed + `bad read in .*Addresses.read\b.*`, inBuffer}, "", freedInLog, 8, 99},
		{addressCase{"freed-copy", inFreedMemory, freed + `bad write in \w+, called from Addresses.append .*`, inBuffer}, "17", freedInLog, 8, 99},
		{addressCase{"freed-jni", inFreedMemory, freed + `bad read in ` + jniSum, inBuffer}, "", "", 8, 99},
		{addressCase{"freed-address", inFreedMemory, `the address is in freed memory, which a direct buffer once had: bad read in Java_Addresses_peek, .*`, inBuffer}, "17", "", 11, 99}, // JDK 8's frames still refer to it
		{addressCase{"freed-held", inFreedMemory, freed + `bad read in Java_Addresses_peek, .*`, inBuffer}, "", "", 8, 99},
		{addressCase{"wrapped", inFreedMemory, freedInLog, ``}, "17", freedInLog, 8, 99},
		{addressCase{"return", atBadAddress, badReturn + `.*Addresses.main .*`, ``}, "17", "", 8, 99},
		{addressCase{"unmapped", inFreedMemory, `the address is in a mapped buffer that was unmapped: bad read in .*Addresses.read\b.*`, inBuffer}, "8", freedInLog, 8, 99},
		{addressCase{"arena", inFreedMemory, `the address is in freed memory, which a memory segment once had: bad read in Java_Addresses_peek, .*`, `offset 8192 `}, "25", "", 22, 99},
		{addressCase{"unloaded", inUnloaded, `the address is (probably )?in (libplugin.so, which|a library that) was unloaded: jump to a bad address in Java_Addresses_callRemembered, .*`, ``}, "", "", 8, 16},
		{addressCase{"unloaded", inUnloaded, `the address is (probably )?in libplugin.so, which was unloaded: jump to a bad address in Java_Addresses_callRemembered, .*`, ``}, "17",
			`the address is probably in libplugin.so, which was unloaded: .*`, 17, 99},
		{addressCase{"trap", atIllegal, ranIntoTrap + `Java_Addresses_trap, .*`, ``}, "17", "same", 8, 99},
		{addressCase{"wild", "", `bad read in Java_Addresses_peek, .*`, ``}, "17", "", 8, 99},
		{addressCase{"protected", "", `bad read in ` + jniSum, ``}, "17", "", 8, 99},
		{addressCase{"fill", "", `bad write in [\w:]+, called from Addresses.main .*`, ``}, "", "", 8, 99},
		{addressCase{"copy", "", `bad read in [\w:]+, called from Addresses.main .*`, ``}, "", "", 8, 99},
	}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		for _, c := range cases {
			if jdk.Major < c.oldest || jdk.Major > c.newest || !testbed.Thorough() && jdk.Version != c.usual {
				continue
			}
			t.Run(c.mode, func(t *testing.T) {
				core := jdk.Crash(t, testbed.Scenario{Dir: "java/addresses", Main: "Addresses", Args: []string{c.mode}})
				answer := triage(t, core)
				if c.newest == 16 && slices.Equal(findingKinds(answer), []model.FindingKind{atBadAddress}) { // with no record and no events, the hole's size is chance
					c.addressCase = addressCase{c.mode, atBadAddress, `the address is not mapped: jump to a bad address in Java_Addresses_callRemembered, .*`, `unloaded earlier`}
				}
				c.check(t, answer)
				logs, _ := filepath.Glob(filepath.Join(core.Dir, "hs_err*.log"))
				if len(logs) != 1 {
					t.Fatalf("the logs are %v", logs)
				}
				switch logged := testbed.JSON[report.Triage](t, logs[0]); {
				case c.log == "same" && len(answer.Findings) > 0:
					wantCrash(t, logged, regexp.QuoteMeta(answer.Findings[0].Summary)+": .*", c.kind)
				case c.log == freedInLog && len(logged.Findings) == 0: // not every log has the Java frames
				case c.log != "":
					wantCrash(t, logged, c.log, c.kind)
				case len(logged.Findings) > 0 && logged.Findings[0].Kind != c.kind:
					t.Errorf("the log says: %s", logged.Verdict.Summary)
				}
			})
		}
	})
}

// Only the path and the size of the file tell a full file system, so a log stands in for one.
func TestFullFileSystem(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/addresses", Main: "Addresses", Args: []string{"truncated-jni"}})
	logs, _ := filepath.Glob(filepath.Join(core.Dir, "hs_err*.log"))
	log, err := os.ReadFile(logs[0])
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	long := filepath.Join(dir, "long.dat")
	if err := os.WriteFile(long, make([]byte, 1<<16), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, errorCode, summary string }{
		{"/dev/shm/no-such/ring", "4", `the file system of the mapped file /dev/shm/no-such/ring is probably full`},
		{long, "6", `the file system of the mapped file \S+ is probably full`},
		{long, "4", `the mapped file \S+ was probably cut short before offset \d+`},
		{"/tmp/hsperfdata_no-such/1", "6", `the runtime's file of counters, \S+, was probably cut short`},
		{"/anon_hugepage (deleted)", "6", `probably no huge page was left for /anon_hugepage`},
	} {
		edited := regexp.MustCompile(`/\S+/table.dat`).ReplaceAll(log, []byte(c.path))
		edited = bytes.Replace(edited, []byte("ERR=0x0000000000000004"), []byte("ERR=0x000000000000000"+c.errorCode), 1)
		path := filepath.Join(dir, "hs_err.log")
		if err := os.WriteFile(path, edited, 0o600); err != nil {
			t.Fatal(err)
		}
		wantCrash(t, testbed.JSON[report.Triage](t, path), c.summary+": bus error in .*", inMappedFile)
	}
}

// No CPU at hand refuses AVX, so an edited log stands in for one.
func TestCPUIsNotBlamedForWhatItHas(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/addresses", Main: "Addresses", Args: []string{"trap"}})
	log, err := os.ReadFile(core.Logs()[0])
	if err != nil {
		t.Fatal(err)
	}
	log = regexp.MustCompile(`(: +)0f 0b \w\w \w\w`).ReplaceAll(log, []byte("${1}c5 f8 10 00"))
	for flags, summary := range map[string]string{"sse2": `the CPU probably lacks AVX.*`, "sse2 avx avx2": `the CPU refused the instruction .*`} {
		path := filepath.Join(t.TempDir(), "hs_err.log")
		if err := os.WriteFile(path, regexp.MustCompile(`(?m)^flags\s*:.*`).ReplaceAll(log, []byte("flags : "+flags+"\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		wantCrash(t, testbed.JSON[report.Triage](t, path), summary, atIllegal)
	}
}

func TestAddressesInMono(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, c := range []addressCase{
			{"truncated", inMappedFile, tableCutShort + `peek, called from Addresses.Main .*`, `offset 8192 `},
			{"text", atBadAddress, pointerIsText + `peek, called from Addresses.Main .*`, ``},
			{"return", atBadAddress, badReturn + `0x81a4`, ``},
			{"trap", atIllegal, ranIntoTrap + `trap, called from Addresses.Main .*`, ``},
		} {
			if c.mode == "return" && mono.Version == "5.14" { // it throws an exception, and leaves no core
				continue
			}
			if testbed.Thorough() || mono.Version == "6.8" {
				t.Run(c.mode, func(t *testing.T) {
					c.check(t, triage(t, mono.Crash(t, testbed.Scenario{Dir: "csharp/addresses", Args: []string{c.mode}})))
				})
			}
		}
	})
}
