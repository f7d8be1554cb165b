package malloc

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

// patched is a target's memory with some aligned words replaced.
type patched struct {
	mem.Source
	words map[mem.Addr]uint64
}

func (p patched) View(addr mem.Addr, size int) ([]byte, error) {
	for slot := range p.words {
		if slot > addr {
			size = int(min(slot-addr, mem.Addr(size)))
		}
	}
	if word, replaced := p.words[addr.AlignDown(8)]; replaced {
		data := binary.LittleEndian.AppendUint64(nil, word)[addr%8:]
		return data[:min(size, len(data))], nil
	}
	return p.Source.View(addr, size)
}

// specimen is a core whose arenas can be overwritten.
type specimen struct {
	process *process.Process
	source  mem.Source
	sound   *Heap
	chunks  []model.Chunk
	target  *target
}

func newSpecimen(t testing.TB) *specimen {
	t.Helper()
	p := openCore(t, testbed.Native(t).Idle(t, arenas.With("blocked")).Path)
	s := &specimen{process: p, source: p.Memory.Source, sound: mustRead(t, p)}
	s.chunks = slices.Collect(s.sound.index.chunks)
	s.target, _ = open(p)
	return s
}

func (s *specimen) read(t testing.TB, words map[mem.Addr]uint64) (*Heap, error) {
	t.Helper()
	s.process.Memory.Source = patched{s.source, words}
	return read(t, s.process)
}

// The pieces of a main arena that sbrk has failed are in no list, and are mostly known by their first chunks.
func TestGarbageAtTheStartOfAPieceIsLocated(t *testing.T) {
	t.Parallel()
	s, tried := newSpecimen(t), 0
	for i, chunk := range s.chunks[:len(s.chunks)-2] {
		if chunk.Start%smallestPage != 0 || i > 0 && s.chunks[i-1].End == chunk.Start && s.chunks[i-1].State != model.ChunkOverhead || chunk.Mapped {
			continue
		}
		for _, damaged := range s.chunks[i : i+3] {
			if damaged.State != model.ChunkUsed || damaged.Mapped {
				break
			}
			h, err := s.read(t, map[mem.Addr]uint64{damaged.Start + 8: ^uint64(0)})
			if tried++; err != nil {
				t.Fatal(err)
			} else if len(h.Damage) == 0 || h.Damage[0].Data != damaged.Data {
				t.Errorf("the header of the chunk at %v: got %+v and %v", damaged.Data, h.Damage, h.Gaps)
			}
		}
	}
	if tried < 6 {
		t.Errorf("only %d chunks were at the start of a piece", tried)
	}
}

func TestGarbageIsLocated(t *testing.T) {
	t.Parallel()
	s, random := newSpecimen(t), rand.New(rand.NewPCG(1, 2))
	for range 80 {
		chunk := s.chunks[random.IntN(len(s.chunks))]
		garbage := []uint64{random.Uint64(), 0x4141414141414141, ^uint64(0), 0}[random.IntN(4)]
		slot, kind := chunk.Start+8, model.ChunkHeaderDamaged
		switch {
		case chunk.State == model.ChunkOverhead:
			continue
		case chunk.State.IsFree() && chunk.State != model.ChunkTop && random.IntN(2) == 0:
			slot, kind = chunk.Data, model.ChunkLinkDamaged
		}
		h, err := s.read(t, map[mem.Addr]uint64{slot: garbage})
		if err != nil {
			t.Fatal(err)
		}
		if len(h.Gaps) == 0 || len(h.Damage) == 0 || h.Damage[0].Data != chunk.Data || h.Damage[0].Kind != kind {
			t.Errorf("%#x over the %s of the %v chunk at %v: got %+v and %v", garbage, kind, chunk.State, chunk.Data, h.Damage, h.Gaps)
		}
		for got := range h.index.chunks {
			if want, _ := s.sound.ChunkAt(got.Start); got.State != model.ChunkUnread && got.Range != want.Range {
				t.Fatalf("with %#x at %v, got %+v for %+v", garbage, slot, got, want)
			}
		}
	}
}

func TestLockedArenaMayBeChanging(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t)
	a := s.target.arenas[1]
	h, err := s.read(t, map[mem.Addr]uint64{a.address: 1 | notContiguous<<32})
	if err != nil || len(h.Gaps) > 0 {
		t.Fatalf("a lock alone gave %v, %v", err, h)
	}
	// A thread has moved the top, and not yet written its header.
	h, err = s.read(t, map[mem.Addr]uint64{a.address: 1 | notContiguous<<32, a.top + 8: 0})
	if err != nil || len(h.Gaps) != 1 || h.Gaps[0].Fix() != model.FixOtherInstant || !strings.Contains(h.Gaps[0].Why.Error(), (a.top+16).String()) {
		t.Errorf("got %v, %v", err, h.Gaps)
	}
}

// FuzzRead overwrites words of arenas, heaps and chunks. Each patch is a place of 4 bytes, and a value of 8.
func FuzzRead(f *testing.F) {
	s := newSpecimen(f)
	var places []mem.Addr
	for _, a := range s.target.arenas {
		for slot := a.address; slot < a.address.Add(s.target.arenaSize); slot += 8 {
			places = append(places, slot)
		}
	}
	for _, chunk := range slices.Concat(s.chunks[:500], s.chunks[len(s.chunks)-500:], s.sound.mapped) {
		places = append(places, chunk.Start, chunk.Start+8, chunk.Start+16, chunk.Start+24)
	}
	for _, h := range s.target.heaps() {
		places = append(places, h.Start, h.Start+8, h.Start+16)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var seed []byte
		for range 1 + random.IntN(20) {
			values := []uint64{random.Uint64(), uint64(places[random.IntN(len(places))]), uint64(random.IntN(1 << 12)), uint64(random.IntN(1<<16)) << 12, 0}
			seed = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(seed, random.Uint32()), values[random.IntN(len(values))])
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, patches []byte) {
		words := map[mem.Addr]uint64{}
		for ; len(patches) >= 12 && len(words) < 32; patches = patches[12:] {
			words[places[int(binary.LittleEndian.Uint32(patches))%len(places)]] = binary.LittleEndian.Uint64(patches[4:])
		}
		h, err := s.read(t, words)
		if err != nil {
			return
		}
		var end mem.Addr
		for chunk := range h.Chunks() {
			if chunk.Start < end || chunk.End <= chunk.Start {
				t.Fatalf("%+v follows %v", chunk, end)
			}
			end = chunk.End
		}
		if got, want := h.Totals, s.sound.Totals; len(h.Gaps) == 0 && (got.Used()+got.Free() != want.Used()+want.Free() || got.Mapped != want.Mapped) {
			t.Errorf("with no gap, got %+v, want %+v", got, want)
		}
	})
}
