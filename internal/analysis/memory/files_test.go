package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// withFiles is a process with a library of 10 MB, and so many files of 2 MB.
func withFiles(count int, pattern, pages string) *Account {
	const mb = 1 << 20
	library := mem.Span(1<<30, 10*mb)
	e := &model.MemoryMap{Files: []model.Region{{Range: library, Kind: model.MemoryFiles, Name: "/lib/libc.so.6"}}}
	e.Basis, e.Resident, e.Droppable = model.ResidencyMeasured, mem.Ranges{library}, mem.Ranges{library}
	for i := range count {
		r := mem.Span(1<<32+mem.Addr(i)*4*mb, 2*mb)
		e.Files = append(e.Files, model.Region{Range: r, Kind: model.MemoryFiles, Name: fmt.Sprintf(pattern, i*7919), Deleted: pages == "changed"})
		switch e.Resident = e.Resident.Append(r); pages {
		case "shared":
			e.SharedMemory = e.SharedMemory.Append(r)
		case "clean":
			e.Droppable = e.Droppable.Append(r)
		}
	}
	return Of(e)
}

func TestOnlyFilesThatCannotBeDroppedAreACause(t *testing.T) {
	for _, c := range []struct {
		pattern, pages      string
		cause, causeOfDiff  model.MemoryKind
		summary, next, diff string
	}{
		{
			"/memfd:buf%d", "shared", model.MemoryFiles, model.MemoryFiles,
			"210 MB resident: 200 MB is shared memory or tmpfs, which the kernel can't drop (mostly 100 files /memfd:buf*)", "Shared memory",
			"Most growth is in mapped files: 198 MB that the kernel can't drop, mostly in 100 files /memfd:buf* (1 before);",
		},
		{
			"/tmp/map.%x", "changed", "", model.MemoryFiles,
			"210 MB resident: 200 MB is changed or locked pages of mapped files, which the kernel can't drop (mostly 100 files /tmp/map.* (deleted))", "These pages are",
			"Most growth is in mapped files: 198 MB that the kernel can't drop",
		},
		{
			"/data/%x.idx", "clean", "", "", "210 MB resident: 210 MB is mapped files (mostly 100 files /data/*.idx); nothing stands out", "The kernel drops",
			"Only pages of files that the kernel can drop grew much: 198 MB, mostly in 100 files /data/*.idx (1 before);",
		},
	} {
		account := withFiles(100, c.pattern, c.pages)
		if next := account.Parts[0].Next; account.Summary != c.summary || account.Cause != c.cause || !strings.HasPrefix(next, c.next) {
			t.Errorf("%s: %q, %s\n%s", c.pages, account.Cause, account.Summary, next)
		}
		if diff := Compare(withFiles(1, c.pattern, c.pages), account); diff.Cause != c.causeOfDiff || !strings.HasPrefix(diff.Summary, c.diff) {
			t.Errorf("%s: %q, %s", c.pages, diff.Cause, diff.Summary)
		}
	}
}

func TestGrowthInManySizesIsListedInBands(t *testing.T) {
	account := func(count int) *Account {
		e := &model.MemoryMap{}
		e.Basis = model.ResidencyMeasured
		var chunks []model.Chunk
		for i := range count {
			r := mem.Span(mem.Addr(i+1)<<20, 65<<10+mem.Offset(i)*16)
			chunks, e.Resident = append(chunks, model.Chunk{Range: r, Data: r.Start + 16}), e.Resident.Append(r)
		}
		e.Malloc.Chunks = slices.Values(chunks)
		return Of(e)
	}
	part := Compare(account(10), account(1025)).Parts[0]
	if item := part.Items[0]; item.Name != "1,025 chunks of 65.0 KB to 81.0 KB" || item.growth() != part.Growth() || item.CountBefore != 10 || item.Address < 11<<20 {
		t.Errorf("%+v", part)
	}
}
