//go:build linux

package targettest

import (
	"cmp"
	"debug/elf"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
)

// Each run has 2 GiB of memory besides mapped files, and 20 seconds of processor time.
const caps = `ulimit -d 2097152; ulimit -t 20; exec "$@"`

// everyCommand lists the commands that read a core. OUT stands for a new file, and ADDRESSES for some
// that the stacks hold.
func everyCommand() []string {
	return []string{
		"triage CORE", "stacks CORE --locals", "locks CORE", "modules CORE", "methods CORE Vault --lines", "frame CORE clerk-5 12",
		"what CORE ADDRESSES", "pack CORE --locals -o OUT", "report CORE --heap -o OUT", "heap classes CORE", "heap leaks CORE",
		"heap path CORE java.lang.Thread", "heap diff CORE CORE", "heap dump CORE -o OUT", "memory CORE",
	}
}

const stacksAsJSON = "stacks CORE --format=json"

// victim is a private copy of a core, to be damaged.
type victim struct {
	*os.File
	size      int64
	whole     answer
	addresses []string
	// places are the parts of the file that answers depend on, by kind.
	places [kinds][]mem.Range
}

// The kinds of place. Structures are all that a pack holds besides stacks; objects are the code and the
// heap that follow the addresses on a stack.
const (
	headers = iota
	stacks
	structures
	objects
	kinds
)

func newVictim(t *testing.T, rt *testbed.Runtime) *victim {
	t.Helper()
	original, dir := rt.Crash(t, vault(rt, "crash")).Path, t.TempDir()
	rt.Run(t, dir, "cp", "--sparse=always", "--no-preserve=mode", original, "core")
	file, err := os.OpenFile(filepath.Join(dir, "core"), os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	info, err := file.Stat()
	must(t, err)
	v := &victim{File: file, size: info.Size(), whole: ask(t, "stacks", original, "--locals")}
	v.addresses = v.whole.addresses()
	v.whole.requireVault(t)
	testbed.Run(t, "pack", original, "--locals", "-o", dir+"/pack")
	v.findPlaces(t, dir+"/pack")
	return v
}

// addresses returns a few addresses of code and of objects.
func (a answer) addresses() (found []string) {
	for _, th := range a.Threads {
		for _, f := range th.Frames {
			if th.Name == "clerk-5" {
				found = append(found, f.PC)
				for _, local := range f.Locals {
					found = append(found, cmp.Or(local.Address, f.PC))
				}
			}
		}
	}
	return found
}

// findPlaces learns from a pack which memory is read, since damage anywhere else tests nothing.
func (v *victim) findPlaces(t *testing.T, pack string) {
	t.Helper()
	packed, err := core.Open(pack, process.Options{})
	must(t, err)
	layout, err := elf.NewFile(v)
	must(t, err)
	var pointers []mem.Addr
	must(t, packed.Pause(func(threads []process.Thread) error {
		for _, thread := range threads {
			sp, _ := thread.Regs.Get(packed.CPU.SP)
			pointers = append(pointers, sp)
		}
		return nil
	}))
	v.places[headers] = []mem.Range{mem.Span(0, mem.Offset(64+56*len(layout.Progs)))}
	for _, s := range layout.Progs {
		if s.Type == elf.PT_NOTE {
			v.places[headers] = append(v.places[headers], mem.Span(mem.Addr(s.Off), mem.Offset(s.Filesz)))
			continue
		}
		saved, kind := mem.Span(mem.Addr(s.Vaddr), mem.Offset(s.Filesz)), structures
		if slices.ContainsFunc(pointers, saved.Contains) {
			kind = stacks
		} else if m := packed.ModuleAt(saved.Start); m != nil && m.Start == saved.Start && s.Filesz > 0 {
			v.places[headers] = append(v.places[headers], mem.Span(mem.Addr(s.Off), 800))
		}
		for addr, data := range packed.Memory.Pieces(saved) {
			v.places[kind] = append(v.places[kind], mem.Span(addr-saved.Start+mem.Addr(s.Off), mem.Offset(len(data))))
		}
		for _, text := range v.addresses {
			const around = 32 << 10
			if addr, _ := strconv.ParseUint(text, 0, 64); saved.Contains(mem.Addr(addr)) {
				v.places[objects] = append(v.places[objects], mem.Span(mem.Addr(addr-s.Vaddr+s.Off), min(around, saved.End.Sub(mem.Addr(addr)))))
			}
		}
	}
}

// corrupt damages a few words of one kind of place, and returns how to mend them.
func (v *victim) corrupt(t *testing.T, random *rand.Rand) (mend func()) {
	t.Helper()
	kind := []int{headers, stacks, stacks, structures, structures, structures, objects}[random.IntN(7)]
	places := v.places[kind]
	pick := func() (offset int64, word []byte) {
		place := places[random.IntN(len(places))]
		if kind == headers && random.IntN(2) == 0 {
			place = places[random.IntN(2)] // the program headers and the notes, which are large
		}
		offset, word = (int64(place.Start)+random.Int64N(int64(place.Size())))&^7, make([]byte, 8)
		_, _ = v.ReadAt(word, offset)
		return offset, word
	}
	saved := map[int64][]byte{}
	for range 1 << random.IntN(6) {
		offset, word := pick()
		if saved[offset] == nil {
			saved[offset] = slices.Clone(word)
		}
		switch random.IntN(5) {
		case 0:
			word[random.IntN(8)] ^= 1 << random.IntN(8)
		case 1:
			clear(word)
		case 2:
			copy(word[4*random.IntN(2):], []string{"\xff\xff\xff\xff", "\xff\xff\xff\x7f"}[random.IntN(2)])
		case 3: // a plausible value in the wrong place makes cycles
			_, word = pick()
		default:
			for i := range word {
				word[i] = byte(random.Uint32())
			}
		}
		_, err := v.WriteAt(word, offset)
		must(t, err)
	}
	return func() {
		for offset, word := range saved {
			_, err := v.WriteAt(word, offset)
			must(t, err)
		}
	}
}

// run runs a command under the caps, and fails unless it ends in an orderly way.
func (v *victim) run(t *testing.T, command string) testbed.Result {
	t.Helper()
	out := filepath.Join(filepath.Dir(v.Name()), "out")
	defer os.Remove(out)
	var args []string
	for word := range strings.FieldsSeq(command) {
		switch word {
		case "CORE":
			args = append(args, v.Name())
		case "OUT":
			args = append(args, out)
		case "ADDRESSES":
			args = append(args, v.addresses...)
		default:
			args = append(args, word)
		}
	}
	result := testbed.RunWith(t, func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", caps, "sh"}, cmd.Args...)
		cmd.Env = append(cmd.Env, "COREWALK_TRACEBACK=1")
	}, args...)
	switch code := result.ExitCode; {
	case code == 1 && strings.Count(result.Stderr, "\n") == 1:
	case (code == 0 || code == 3) && (command != stacksAsJSON || json.Valid([]byte(result.Stdout))):
	default:
		t.Errorf("%q: exit code %d\n%.2500s", command, code, result.Stderr)
	}
	return result
}

// checkNothingIsLost fails if stacks that claim to be whole lack a thread or a thread's managed frames.
func (v *victim) checkNothingIsLost(t *testing.T, got answer) {
	t.Helper()
	managed := func(a answer) (threads int) {
		for _, th := range a.Threads {
			if !th.Complete {
				t.Errorf("thread %d is incomplete, with no gap", th.TID)
			}
			if slices.ContainsFunc(th.Frames, func(f frame) bool { return f.Kind != "native" && f.Kind != "signal" }) {
				threads++
			}
		}
		return threads
	}
	if len(got.Threads) < len(v.whole.Threads) || managed(got) < managed(v.whole) {
		t.Errorf("%d threads, %d with managed frames, pass for all of %d and %d", len(got.Threads), managed(got), len(v.whole.Threads), managed(v.whole))
	}
}

// eachVictim runs a test on some runtimes, and gives each its share of the rounds.
func eachVictim(t *testing.T, quick, thorough int, test func(t *testing.T, v *victim, rounds int)) {
	t.Helper()
	names, rounds := []string{"jdk-17", "mono-6.8"}, quick
	if testbed.Thorough() {
		names, rounds = append(names, "jdk-8", "jdk-25", "mono-6.12"), thorough
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			family, version, _ := strings.Cut(name, "-")
			runtime := map[string]func(testing.TB, string) *testbed.Runtime{"jdk": testbed.JDK, "mono": testbed.Mono}[family]
			test(t, newVictim(t, runtime(t, version)), rounds)
		})
	}
}

func TestCorruptedCores(t *testing.T) {
	commands := everyCommand()
	eachVictim(t, 42, 2000, func(t *testing.T, v *victim, rounds int) {
		codes := map[int]int{}
		for seed := range rounds {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				defer v.corrupt(t, rand.New(rand.NewPCG(uint64(seed), 0)))()
				command := commands[seed%len(commands)]
				if seed%3 == 0 {
					command = stacksAsJSON
				}
				result := v.run(t, command)
				if codes[result.ExitCode]++; command == stacksAsJSON && result.ExitCode == 0 {
					v.checkNothingIsLost(t, decode(t, result))
				}
			})
		}
		if t.Logf("runs by exit code: %v", codes); codes[0] == rounds {
			t.Error("no corruption was noticed, so they miss what is read")
		}
	})
}

var blamesTheBuild = regexp.MustCompile(`use Mono \d|with mono-sgen|knows this build|support list`)

func TestTruncatedCores(t *testing.T) {
	commands := everyCommand()
	eachVictim(t, 14, 100, func(t *testing.T, v *victim, rounds int) {
		// Cutting where something is read loses a little more each time.
		places, random := slices.Concat(v.places[:]...), rand.New(rand.NewPCG(1, 0))
		lengths := []int64{int64(v.places[headers][1].End) - 1, 100}
		for len(lengths) < rounds {
			lengths = append(lengths, int64(places[random.IntN(len(places))].End)-1)
		}
		slices.Sort(lengths)
		for round, length := range slices.Backward(lengths) {
			must(t, v.Truncate(length))
			for i, command := range commands {
				if !testbed.Thorough() && i != round%len(commands) && i != 0 {
					continue
				}
				result := v.run(t, command)
				if said := result.Stdout + result.Stderr; result.ExitCode == 0 || result.ExitCode == 3 && !strings.Contains(said, "truncated") {
					t.Errorf("%q of %d bytes of %d: exit code %d, and no word of truncation", command, length, v.size, result.ExitCode)
				} else if blamesTheBuild.MatchString(said) {
					t.Errorf("%q of %d bytes of %d blames the runtime:\n%s", command, length, v.size, said)
				}
			}
		}
	})
}
