package pack

import (
	"debug/elf"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	heapAt  = 0x1000
	stackAt = 0x7000
)

// oneFile implements process.Files.
type oneFile struct {
	process.Files
	data []byte
}

func (f oneFile) OpenFile(path string, accept func([]byte) error) (*process.File, error) {
	return &process.File{Path: "/here" + path, Data: f.data}, accept(f.data)
}

func (f oneFile) Use([]byte) bool { return true }

func sample() (*process.Process, []process.Thread) {
	cpu := arch.AMD64()
	stack := fmt.Sprintf("%-64s%-16sprogram\x00TOKEN=opensesame-opensesame\x00/bin/program\x00", "stale opensesame", "random")
	thread := process.Thread{TID: 7, Name: "main", Blocked: 1 << 63, Fatal: &arch.Signal{Number: 11, Name: "SIGSEGV", Fault: true, HasAddr: true}}
	thread.Regs.PC = 0xffffffffff600000
	thread.Regs.Set(cpu.SP, stackAt)
	return &process.Process{
		CPU: cpu, Machine: elf.EM_X86_64, Files: oneFile{data: []byte("head|used|unused")},
		Mappings: []process.Mapping{{Range: mem.Span(heapAt, 4096)}, {Range: mem.Span(stackAt, 4096)}},
		Auxv:     process.Auxv{process.AuxRandom: stackAt + 64, process.AuxProgramName: stackAt + mem.Addr(strings.Index(stack, "/bin"))},
		Memory:   &mem.Memory{Source: mem.Image{heapAt: []byte("read|searched|kept"), stackAt: []byte(stack)}, Order: cpu.Order, WordSize: 8},
	}, []process.Thread{thread}
}

func record(t testing.TB, use func(*process.Process)) []byte {
	t.Helper()
	original, threads := sample()
	recording := Record(original, threads, false)
	use(recording.Process)
	walked := Walked{Stacks: []mem.Range{mem.Span(stackAt, 4096)}}
	contents, err := recording.Finish(&walked)
	if err != nil {
		t.Fatal(err)
	}
	data, err := contents.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func reopen(t *testing.T, use func(*process.Process)) *process.Process {
	t.Helper()
	p, err := Open(record(t, use))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func held(p *process.Process) (pieces []string) {
	for _, data := range p.Memory.Pieces(mem.Range{End: ^mem.Addr(0)}) {
		pieces = append(pieces, strings.TrimSpace(string(data)))
	}
	return pieces
}

func readSome(p *process.Process) {
	_, _ = p.Memory.Metadata().Bytes(heapAt, 4)
	_, _ = p.Memory.Search().Bytes(heapAt+5, 8)
	p.Memory.KeepWhole(mem.Span(heapAt+14, 4))
	file, _ := p.OpenFile("/app.dll", func(data []byte) error { p.Use(data[:4]); return nil })
	p.Use(file.Data[5:9])
}

// undumped lacks one address, as a core that left out its page.
type undumped struct {
	mem.Source
	hole mem.Addr
}

func (u undumped) View(addr mem.Addr, size int) ([]byte, error) {
	if addr == u.hole {
		return nil, &mem.Fault{Addr: addr, Reason: mem.NotDumped}
	}
	return u.Source.View(addr, size)
}

func TestWhatTheCoreLackedKeepsItsReason(t *testing.T) {
	const hole = heapAt + 100
	original, threads := sample()
	original.Memory.Source = undumped{original.Memory.Source, hole}
	recording := Record(original, threads, false)
	recording.Process.Memory.Reader().U8(hole)
	contents, err := recording.Finish(&Walked{})
	if err != nil {
		t.Fatal(err)
	}
	data, encodeErr := contents.Encode()
	p, err := Open(data)
	if encodeErr != nil || err != nil {
		t.Fatal(encodeErr, err)
	}
	if _, err := p.Memory.Bytes(hole, 1); !mem.FailedFor(err, mem.NotDumped) {
		t.Error(err)
	}
}

func TestHoldsWhatWasReadOrKeptAndNoEnvironment(t *testing.T) {
	p := reopen(t, readSome)
	if diff := cmp.Diff([]string{"read", "kept"}, held(p)); diff != "" {
		t.Error(diff)
	}
	for addr, want := range map[mem.Addr]mem.Reason{heapAt + 5: mem.NotPacked, stackAt: mem.Withheld, 0x10: mem.Unmapped} {
		_, err := p.Memory.Bytes(addr, 1)
		if fault, ok := errors.AsType[*mem.Fault](err); !ok || fault.Reason != want {
			t.Errorf("reading %v: %v", addr, err)
		}
	}
}

func TestEnvironmentIsFoundWithoutRandomBytes(t *testing.T) {
	p, _ := sample()
	delete(p.Auxv, process.AuxRandom)
	clear(p.Memory.Source.(mem.Image)[stackAt][64:80]) // the end of the auxiliary vector
	if area := startArea(p); len(area) != 1 || area[0].Start != stackAt+80 {
		t.Errorf("the strings are at %v", area)
	}
}

func TestUnusedPartsOfAFileAreRefused(t *testing.T) {
	p := reopen(t, readSome)
	file, err := p.OpenFile("/app.dll", func([]byte) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	if used := file.Data[5:9]; string(used) != "used" || !p.Use(used) || p.Use(file.Data[5:11]) || strings.Contains(string(file.Data), "unused") {
		t.Errorf("the file reads %q", file.Data)
	}
}

func TestThreadsSurvive(t *testing.T) {
	_, want := sample()
	if diff := cmp.Diff(process.Still(want), reopen(t, readSome).Backend, cmp.AllowUnexported(arch.Regs{})); diff != "" {
		t.Error(diff)
	}
}

// repack changes a pack's entries.
func repack(t testing.TB, data []byte, changes map[string]func(string) string) []byte {
	t.Helper()
	contents, err := unzip(data)
	if err != nil {
		t.Fatal(err)
	}
	for name, change := range changes {
		contents[name] = []byte(change(string(contents[name])))
	}
	if data, err = archive(contents); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestOtherVersions(t *testing.T) {
	data := record(t, readSome)
	extended := repack(t, data, map[string]func(string) string{
		manifestEntry: func(text string) string { return `{"added": [1],` + text[1:] },
		"later":       func(string) string { return "later" },
	})
	if _, err := Open(extended); err != nil || !Is(extended) {
		t.Errorf("a pack with additions: %v", err)
	}
	_, err := Open(repack(t, data, map[string]func(string) string{versionEntry: func(string) string { return "3\n" }}))
	if err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("a pack of a later version: %v", err)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	data := record(t, readSome)
	want := held(reopen(t, readSome))
	for i := range data {
		if _, err := Open(data[:i]); err == nil {
			t.Fatalf("%d bytes of %d open", i, len(data))
		}
		data[i] ^= 0x10
		if p, err := Open(data); err == nil && !cmp.Equal(held(p), want) {
			t.Fatalf("a flipped bit in byte %d changes the memory", i)
		}
		data[i] ^= 0x10
	}
}

// FuzzPack varies the entries, since the archive's checksums would stop every change to the file itself.
func FuzzPack(f *testing.F) {
	entries, _ := unzip(record(f, readSome))
	f.Add(entries[manifestEntry], entries[memoryEntry], entries["files/0"])
	f.Fuzz(func(t *testing.T, manifest, memory, file []byte) {
		data, err := archive(map[string][]byte{versionEntry: []byte("1"), manifestEntry: manifest, memoryEntry: memory, "files/0": file})
		if err != nil {
			t.Skip(err)
		}
		_, _ = Open(memory)
		p, err := Open(data)
		if err != nil {
			return
		}
		held(p)
		_, _ = p.OpenMemory(mem.Span(heapAt, 64))
		_, _ = p.OpenFile("/app.dll", func(data []byte) error { p.Use(data); return nil })
		for _, m := range p.Modules {
			m.SymbolAt(m.Start)
			m.Status()
		}
	})
}
