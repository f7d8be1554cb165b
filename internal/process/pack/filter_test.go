package pack

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	objectAt = 0x7f00_1000_0000
	codeAt   = 0x5500_0000_0000
	secretAt = 0x7465_7263 // "cret", where a Java heap can lie
)

// withStack records a process whose one frame has the given words, and which has read one object.
func withStack(t *testing.T, words []uint64, use func(*process.Process)) *Contents {
	t.Helper()
	p, threads := sample()
	stack, _ := binary.Append(nil, binary.LittleEndian, words)
	p.Auxv, p.Memory.Source = nil, mem.Image{stackAt: stack, objectAt: make([]byte, 8), codeAt: []byte("\xe8\x00\x00\x00\x00\x90\x90\x90")}
	p.Mappings = append(p.Mappings, process.Mapping{Range: mem.Span(0x4000_0000, 1<<30)},
		process.Mapping{Range: mem.Span(codeAt, 4096), Execute: true}, process.Mapping{Range: mem.Span(0x7f00_0000_0000, 1<<32)})
	threads[0].Regs.Set(0, secretAt)
	recording := Record(p, threads, false)
	_, _ = recording.Process.Memory.Ptr(objectAt)
	use(recording.Process)
	walked := Walked{Stacks: []mem.Range{mem.Span(stackAt, mem.Offset(len(stack)))}}
	contents, err := recording.Finish(&walked)
	if err != nil {
		t.Fatal(err)
	}
	return contents
}

func stackOf(t *testing.T, c *Contents) (words []uint64, p *process.Process) {
	t.Helper()
	p, err := c.Open()
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range p.Memory.Words(mem.Span(stackAt, 4096)) {
		words = append(words, uint64(value))
	}
	return words, p
}

func TestOnlyAllowedWordsOfAStackAreHeld(t *testing.T) {
	allowed := []uint64{0, 4711, 1<<64 - 1, 1<<30 | 7, objectAt, objectAt + 16, codeAt + 5}
	withheld := []uint64{
		0x333231,                    // "123"
		0x32_0000_0031,              // "12" in wchar_t
		secretAt,                    // a text's end
		0x7f00_0000_0000 | secretAt, // the same over a stale pointer
		codeAt + 7,                  // code to which no call returns
	}
	words := slices.Concat(withheld, allowed)
	got, p := stackOf(t, withStack(t, words, func(p *process.Process) { _, _ = p.Memory.Bytes(stackAt, 8*len(words)) }))
	if !slices.Equal(got, allowed) {
		t.Errorf("the pack holds %#x", got)
	}
	slots, err := p.Memory.Slots(stackAt, len(words))
	for i, want := range words {
		if value, known := slots.At(i); err != nil || known != (i >= len(withheld)) || known && uint64(value) != want {
			t.Errorf("slot %d is %v, %v, %v", i, value, known, err)
		}
	}
	if value, known := p.Backend.(process.Still)[0].Regs.Get(0); known {
		t.Errorf("a register holds %v", value)
	}
}

func TestMetadataOnAStackIsFiltered(t *testing.T) {
	got, _ := stackOf(t, withStack(t, []uint64{1 << 60, 7}, func(p *process.Process) { _, _ = p.Memory.Metadata().Bytes(stackAt, 16) }))
	if !slices.Equal(got, []uint64{7}) {
		t.Errorf("the pack holds %#x", got)
	}
}

func TestOnlyMappingsThatRunFramesAreCode(t *testing.T) {
	p, threads := sample()
	p.Mappings = []process.Mapping{{Range: mem.Span(heapAt, 4096), Execute: true}, {Range: mem.Span(stackAt, 4096), Execute: true}}
	for pc, want := range map[mem.Addr][]string{heapAt: {"read|sea"}, stackAt: nil} {
		recording := Record(p, threads, false)
		recording.Process.Memory.Reader().U64(heapAt)
		recording.Process.Memory.Reader().U64(stackAt)
		walked := Walked{PCs: []mem.Addr{pc}}
		contents, err := recording.Finish(&walked)
		if err != nil {
			t.Fatal(err)
		}
		if packed, err := contents.Open(); err != nil || !slices.Equal(held(packed), want) {
			t.Errorf("with a frame at %v the pack holds %q, %v", pc, held(packed), err)
		}
	}
}

func TestOnlyNeededWordsAreAdded(t *testing.T) {
	words := []uint64{1 << 60, 2 << 60, 3 << 60, 4 << 60, 5 << 60}
	// The question looks at every word, and answers with the fourth. It fails without the second, which it does not use.
	ask := func(p *process.Process) mem.Addr {
		slots, _ := p.Memory.Slots(stackAt, len(words))
		answer, _ := slots.At(3)
		if _, held := slots.At(1); !held {
			return 0
		}
		return answer
	}
	contents := withStack(t, words, func(p *process.Process) { ask(p) })
	err := contents.AddNeeded(1, func(p *process.Process) (int, error) {
		if ask(p) == 4<<60 {
			return 0, nil
		}
		return 1, nil
	})
	if got, _ := stackOf(t, contents); err != nil || !slices.Equal(got, words[3:4]) {
		t.Errorf("the pack holds %#x, %v", got, err)
	}
}

func TestMinimalSubset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		candidates := random.Perm(1 + random.IntN(60))
		limit := 1 + random.IntN(min(len(candidates), 6))
		want := slices.DeleteFunc(slices.Clone(candidates), func(n int) bool { return n >= limit })
		got, err := minimalSubset(nil, candidates, func(given []int) (bool, error) {
			return !slices.ContainsFunc(want, func(n int) bool { return !slices.Contains(given, n) }), nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("of %v, got %v and %v, want %v", candidates, got, err, want)
		}
	}
}
