package malloc

import (
	"bytes"
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// mostFlaws is the number of damaged chunks that are listed.
const mostFlaws = 8

// flaw is damage that has been met.
type flaw struct {
	// kind is empty if err says what is wrong, and no chunk is to blame.
	kind  model.ChunkDamageKind
	chunk mem.Addr
	err   error
	// arena is nil for a tcache.
	arena *arena
}

func (w *walk) flaw(kind model.ChunkDamageKind, chunk mem.Addr) {
	if len(w.flaws) < mostFlaws {
		w.flaws = append(w.flaws, flaw{kind: kind, chunk: chunk, arena: w.arena})
	}
}

// blame records that the walk has reached a header which can't be right. If it came there from the chunk that it
// listed last, the size of that may be the wrong one instead. It returns what chunks does.
func (w *walk) blame(at mem.Addr, fromLast bool) (stop mem.Addr, done bool) {
	if fromLast {
		run := len(w.index.runs) - 1
		place := place{run, len(w.index.runs[run].entries) - 1}
		switch last := w.index.chunk(place); {
		case last.State != model.ChunkUsed:
		case w.hasWrongSize(last):
			w.index.removeLast()
			at = last.Start
		case w.isBinned(last.Start):
			w.index.setState(place, model.ChunkFree)
		}
	}
	w.flaw(model.ChunkHeaderDamaged, at)
	return at, false
}

// hasWrongSize judges a chunk whose size is plausible, but leads to no header that agrees with it.
func (w *walk) hasWrongSize(chunk model.Chunk) bool {
	if w.isBinned(chunk.Start) { // a free chunk ends with a copy of its size
		return w.wordAt(chunk.End).Sub(0) != chunk.Size()
	}
	// An overrun by one byte changes only the size's lowest, which is then like the bytes before it. If the header that
	// follows has that fill too, the chunk was overrun itself.
	const alike = 4
	data, err := w.memory.Bytes(chunk.Start.Add(w.word-alike), alike+1)
	return err == nil && w.littleEndian && bytes.Count(data, data[:1]) == len(data) && byte(w.wordAt(chunk.End.Add(w.word))) != data[0]
}

func (h *Heap) report(flaws []flaw) {
	var gaps model.Gaps
	for _, f := range flaws[:min(len(flaws), mostFlaws)] {
		if f.kind == "" {
			gaps.Add("some of malloc's free chunks", f.arena.explain(f.err))
			continue
		}
		damage := h.describe(f.kind, f.chunk)
		h.Damage, h.damagedArenas = append(h.Damage, damage), append(h.damagedArenas, f.arena)
		gaps.Add(fmt.Sprintf("malloc's chunks from %v on", damage.Data), f.arena.explain(errors.New(damage.String())))
	}
	h.Gaps = append(h.Gaps, gaps.List()...)
}

func (h *Heap) describe(kind model.ChunkDamageKind, start mem.Addr) model.ChunkDamage {
	const mostSkipped = 64
	damage := model.ChunkDamage{Kind: kind, Data: start.Add(h.index.header)}
	if chunk, found := h.index.starting(start); found && kind != model.ChunkHeaderDamaged {
		damage.Size = int64(chunk.Size())
	}
	for skipped := range mostSkipped {
		at, found := h.index.find(start - 1)
		if !found {
			break
		}
		chunk := h.index.chunk(at)
		if chunk.State == model.ChunkUsed {
			damage.Before, damage.BeforeSize, damage.Adjacent = chunk.Data, int64(chunk.Size()), skipped == 0
		}
		if start = chunk.Start; !chunk.State.IsFree() {
			break
		}
	}
	return damage
}
