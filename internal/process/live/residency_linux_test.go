package live

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// A test can't count on swap or a pool of huge pages, so this one has the kernel's files as its documentation gives them.
func TestSwapAndHugePages(t *testing.T) {
	page := os.Getpagesize()
	pages := func(from, to int) mem.Range { return mem.Range{Start: mem.Addr(from * page), End: mem.Addr(to * page)} }
	line := func(r mem.Range, rest string) string {
		return fmt.Sprintf("%x-%x %s\n", uint64(r.Start), uint64(r.End), rest)
	}
	smaps := line(pages(0, 4), "rw-p 00000000 00:00 0") + fmt.Sprintf("Rss: %d kB\nAnonymous: %[1]d kB\nSwap: %d kB\n", page>>10, 2*page>>10) +
		line(pages(4, 6), "rw-p 00000000 00:0f 9 /anon_hugepage (deleted)") + fmt.Sprintf("Rss: 0 kB\nPrivate_Hugetlb: %d kB\nSwap: 0 kB\n", 2*page>>10) +
		line(pages(6, 8), "rw-p 00000000 00:00 0") + fmt.Sprintf("Rss: %d kB\nAnonymous: %[1]d kB\nSwap: 0 kB\n", page>>10)
	const own = pagePresent | pageExclusive
	var entries []byte
	for _, entry := range []pageEntry{own, pageSwapped | 0x120, pageSwapped | 0x140, pageSwapped | pageGuard, own, own, pageSwapped, own} {
		entries = binary.NativeEndian.AppendUint64(entries, uint64(entry)) // the last but one is a guard of Linux 6.13
	}
	path := filepath.Join(t.TempDir(), "pagemap")
	if err := os.WriteFile(path, entries, 0o600); err != nil {
		t.Fatal(err)
	}
	pagemap, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pagemap.Close()
	var got model.Residency
	s := &survey{pagemap: pagemap, entries: make([]byte, 2*entrySize), pages: map[mem.Addr]areaPages{}}
	err = s.measure(&got, parseAreas(smaps), func(area) bool { return true })
	want := model.Residency{Resident: mem.Ranges{pages(0, 1), pages(4, 6), pages(7, 8)}, Swapped: mem.Ranges{pages(1, 3)}, HugeTLB: int64(2 * page)}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
}
