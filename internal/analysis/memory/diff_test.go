package memory

import (
	"slices"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// madeUp is a process with one mapped file and malloc's chunks of 1 MB, of which only the first pages may be resident.
type madeUp struct {
	basis                 model.ResidencyBasis
	fileMB, chunks        int
	onlyHeaders, swapsOut bool
}

func (m madeUp) account() *Account {
	const mb, file, arena = 1 << 20, 1 << 32, 1 << 36
	evidence := &model.MemoryMap{
		Residency: model.Residency{Basis: m.basis, Resident: mem.Ranges{mem.Span(file, mem.Offset(m.fileMB)*mb)}},
		Files:     []model.Region{{Range: mem.Span(file, 1<<30), Kind: model.MemoryFiles, Name: "/data/index"}},
	}
	var chunks []model.Chunk
	for i := range m.chunks {
		chunk := mem.Span(arena+mem.Addr(i)*mb, mb)
		chunks = append(chunks, model.Chunk{Range: chunk, Data: chunk.Start + 16})
		switch {
		case m.swapsOut:
			evidence.Swapped = evidence.Swapped.Append(chunk)
		case m.onlyHeaders:
			evidence.Resident = evidence.Resident.Append(mem.Span(chunk.Start, pageSize))
		default:
			evidence.Resident = evidence.Resident.Append(chunk)
		}
	}
	evidence.Malloc.Chunks = slices.Values(chunks)
	return Of(evidence)
}

func TestCompare(t *testing.T) {
	const measured, extents, contents = model.ResidencyMeasured, model.ResidencyExtents, model.ResidencyContents
	for name, c := range map[string]struct {
		before, after madeUp
		want          string
	}{
		"chunks": {
			madeUp{basis: measured, fileMB: 10, chunks: 10}, madeUp{basis: measured, fileMB: 10, chunks: 110},
			"Most growth is in malloc, in use: 100 MB, mostly in 110 chunks of 1.0 MB (10 before); the process went from 20.0 MB to 120 MB",
		},
		"a file": {
			madeUp{basis: measured, fileMB: 10}, madeUp{basis: measured, fileMB: 210},
			"Most growth is in mapped files: 200 MB, mostly in /data/index; the process went from 10.0 MB to 210 MB",
		},
		"what an earlier look has read": {
			madeUp{basis: measured, fileMB: 20}, madeUp{basis: measured, fileMB: 28}, "No part grew much; the process went from 20.0 MB to 28.0 MB",
		},
		"back from swap": {
			madeUp{basis: measured, fileMB: 10, chunks: 100, swapsOut: true}, madeUp{basis: measured, fileMB: 10, chunks: 100},
			"No part grew much; the process went from 110 MB to 110 MB",
		},
		"a file that the earlier core could not show": {
			madeUp{basis: extents, fileMB: 1, chunks: 10}, madeUp{basis: measured, fileMB: 200, chunks: 10},
			"No growth can be shown; the process went from at least 11.0 MB to 210 MB",
		},
		"zeros that the earlier core could not show": {
			madeUp{basis: contents, fileMB: 1, chunks: 256, onlyHeaders: true}, madeUp{basis: measured, fileMB: 1, chunks: 256},
			"No growth can be shown; the process went from at least 2.0 MB to 257 MB",
		},
		"more chunks than in a lower bound": {
			madeUp{basis: contents, fileMB: 1, chunks: 10}, madeUp{basis: measured, fileMB: 1, chunks: 110},
			"Most growth is in malloc, in use: at most 100 MB, mostly in 110 chunks of 1.0 MB (10 before); the process went from at least 11.0 MB to 111 MB",
		},
		"two lower bounds": {
			madeUp{basis: contents, fileMB: 1, chunks: 10}, madeUp{basis: contents, fileMB: 1, chunks: 110},
			"Most growth is in malloc, in use: about 100 MB, mostly in 110 chunks of 1.0 MB (10 before); the process went from at least 11.0 MB to at least 111 MB",
		},
	} {
		if got := Compare(c.before.account(), c.after.account()).Summary; got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
