package malloc

import (
	"context"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

// Diagnose returns the damage that explains a crash in malloc, or nil. The message is glibc's, if it gave one. The frames
// are those from the signal to the caller of malloc or free.
func Diagnose(ctx context.Context, p *process.Process, threads []process.Thread, message string, frames []unwind.Frame) *model.ChunkDamage {
	t, err := open(p)
	if err != nil {
		return nil
	}
	h, err := t.readArenas(ctx, t.arenas, Options{Threads: threads})
	if err != nil {
		return nil
	}
	held := t.heldBy(frames)
	// Another thread may be in the middle of a change, so damage in a locked arena counts only if this thread was at work there.
	var likeliest *model.ChunkDamage
	for i, damage := range h.Damage {
		switch a := h.damagedArenas[i]; {
		case slices.ContainsFunc(held, func(addr mem.Addr) bool { return addr == damage.Data || addr.Add(t.header) == damage.Data }):
			return &damage
		case likeliest == nil && (a == nil || !a.busy || slices.Contains(held, a.address) || t.lockedArenas() == 1 && message != ""):
			likeliest = &damage
		}
	}
	if likeliest == nil && strings.Contains(message, "double free") {
		return h.freedTwice(message, held)
	}
	return likeliest
}

func (t *target) lockedArenas() (count int) {
	for _, a := range t.arenas {
		if a.busy {
			count++
		}
	}
	return count
}

// heldBy returns the values of the frames' registers, as far as those are known.
func (t *target) heldBy(frames []unwind.Frame) (values []mem.Addr) {
	for i := range frames {
		if t.process.ModuleAt(frames[i].LookupPC()) == t.libc {
			values = slices.AppendSeq(values, frames[i].Regs.Values())
		}
	}
	return values
}

// freedTwice finds the chunk of a second free that glibc has refused, which leaves the arena sound. It is the one
// free chunk that free has in a register, and whose state the message agrees with.
func (h *Heap) freedTwice(message string, held []mem.Addr) *model.ChunkDamage {
	state := model.ChunkFree
	switch {
	case strings.Contains(message, "tcache"):
		state = model.ChunkCached
	case strings.Contains(message, "fasttop"):
		state = model.ChunkFast
	case !strings.Contains(message, "!prev"):
		return nil
	}
	var found *model.ChunkDamage
	for _, addr := range held {
		if chunk, _ := h.ChunkAt(addr); chunk.State == state && (addr == chunk.Start || addr == chunk.Data) {
			if found != nil && found.Data != chunk.Data {
				return nil
			}
			found = &model.ChunkDamage{Kind: model.ChunkFreedTwice, Data: chunk.Data, Size: int64(chunk.Size())}
		}
	}
	return found
}
