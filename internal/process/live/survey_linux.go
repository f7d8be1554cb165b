package live

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// Unchanged files are saved up to these sizes. That takes in libraries, assemblies, class data and
// a runtime's counters, and leaves out the indexes and logs that databases map.
const (
	largestPrivateFile = 128 << 20
	largestSharedFile  = 1 << 20
)

// posixSharedMemory is the folder of shm_open.
const posixSharedMemory = "/dev/shm/"

// area is a mapping with what smaps adds.
type area struct {
	process.Mapping
	shared, vdso bool
	// own says that the process has pages of its own here, in memory or in swap.
	own bool
	// excluded is for device memory, and for what the process has asked to keep out of cores.
	excluded bool
	// locked is for mlock, and served for userfaultfd, by which the process itself supplies the pages that it lacks.
	locked, served bool
	// resident leaves out hugeTLB. Of it, sharedResident is also mapped elsewhere.
	resident, sharedResident, hugeTLB, swap mem.Offset
}

// survey reads which pages a process has at one time, and decides what a core needs of them.
type survey struct {
	*target
	pagemap *os.File
	entries []byte
	// pages is by the start of the area.
	pages map[mem.Addr]areaPages
	// inMemory has the devices of tmpfs and the like, as major:minor.
	inMemory map[string]bool
}

// newSurvey returns a survey whose page map the caller must close.
func (t *target) newSurvey() (*survey, error) {
	pagemap, err := os.Open(t.proc.path("pagemap"))
	return &survey{target: t, pagemap: pagemap, entries: make([]byte, 1<<18), pages: map[mem.Addr]areaPages{}, inMemory: t.proc.memoryDevices()}, err
}

func (s *survey) areas() ([]area, error) {
	smaps, err := s.proc.read("smaps")
	return parseAreas(string(smaps)), err
}

func parseAreas(smaps string) []area {
	var areas []area
	for line := range strings.Lines(smaps) {
		if isField := line[0] >= 'A' && line[0] <= 'Z'; !isField {
			if mapping, ok := parseMapping(line); ok {
				areas = append(areas, area{Mapping: mapping, vdso: strings.HasSuffix(line, " [vdso]\n"), excluded: strings.HasSuffix(line, " [vsyscall]\n")})
			}
			continue
		}
		if len(areas) == 0 {
			continue
		}
		a := &areas[len(areas)-1]
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Rss":
			a.resident = kilobytes(value)
		case "Shared_Clean", "Shared_Dirty":
			a.sharedResident += kilobytes(value)
		case "Anonymous":
			a.own = a.own || kilobytes(value) > 0
		case "Swap":
			a.swap = kilobytes(value)
			a.own = a.own || a.swap > 0
		case "Private_Hugetlb", "Shared_Hugetlb":
			a.hugeTLB += kilobytes(value)
			a.own = a.own || a.hugeTLB > 0
		case "VmFlags":
			flags := strings.Fields(value)
			a.shared = slices.Contains(flags, "ms")
			a.locked, a.served = slices.Contains(flags, "lo"), slices.Contains(flags, "um") || slices.Contains(flags, "ui")
			a.excluded = a.excluded || slices.Contains(flags, "dd") || slices.Contains(flags, "io") || slices.Contains(flags, "pf")
		}
	}
	return areas
}

// kilobytes reads a value such as "  12 kB".
func kilobytes(value string) mem.Offset {
	number, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(value), " kB"), 10, 64)
	return mem.Offset(number << 10)
}

// content says how much of an area goes into the core, and which parts must be read. The rest is zero.
type content struct {
	saved              mem.Offset
	changing, constant []mem.Range
}

func (s *survey) content(a area) (content, error) {
	whole := content{saved: a.Size(), changing: []mem.Range{a.Range}}
	switch {
	case !a.Read && !a.Write && !a.Execute || a.excluded:
		return content{}, nil
	case a.vdso:
		return whole, nil
	case a.Path == "" && !a.shared:
		pages, err := s.pagesOf(a)
		return content{saved: a.Size(), changing: mem.Union(pages.present, pages.swapped, pages.guards)}, err
	case a.shared && (a.Deleted || a.Path == "" || strings.HasPrefix(a.Path, posixSharedMemory)): // memory that only looks like a file
		return content{saved: a.Size(), changing: s.allocated(a)}, nil
	case a.shared && a.Size() > largestSharedFile:
		return content{}, nil
	case a.shared || a.own:
		return whole, nil
	case a.Size() > largestPrivateFile && s.process.ModuleAt(a.Start) == nil:
		return content{}, nil
	case a.Write:
		return whole, nil
	default:
		// The first page identifies the file, even if the process should end before the rest is read.
		first := mem.Span(a.Start, pageSize)
		return content{saved: a.Size(), changing: []mem.Range{first}, constant: []mem.Range{{Start: first.End, End: a.End}}}, nil
	}
}

// pageEntry is what the page map says of one page.
type pageEntry uint64

const (
	pagePresent   pageEntry = 1 << 63
	pageSwapped   pageEntry = 1 << 62
	pageOfFile    pageEntry = 1 << 61 // or of shared memory
	pageGuard     pageEntry = 1 << 58
	pageExclusive pageEntry = 1 << 56

	entrySize = 8
)

// entryAt returns zero if the page map can't be read.
func (s *survey) entryAt(addr mem.Addr) pageEntry {
	var entry [entrySize]byte
	_, _ = s.pagemap.ReadAt(entry[:], int64(addr)/int64(os.Getpagesize())*entrySize)
	return pageEntry(binary.NativeEndian.Uint64(entry[:]))
}

// areaPages is what the page map says of an area.
type areaPages struct {
	present, swapped, guards mem.Ranges
	// notExclusive has the present pages that may also be mapped elsewhere.
	notExclusive mem.Ranges
	// ofFile has the present pages that are the file's, and no private copy.
	ofFile mem.Ranges
}

// pagesOf reads the page map, which touches no page. It remembers the answer.
func (s *survey) pagesOf(a area) (areaPages, error) {
	pages, known := s.pages[a.Start]
	if known || !a.own && a.resident == 0 {
		return pages, nil
	}
	page := mem.Addr(os.Getpagesize())
	for addr := a.Start; addr < a.End; {
		entries := s.entries[:min(mem.Addr(len(s.entries)), (a.End-addr)/page*entrySize)]
		if _, err := s.pagemap.ReadAt(entries, int64(addr/page*entrySize)); err != nil {
			return pages, err
		}
		for len(entries) > 0 {
			entry, run := leadingRun(entries)
			r := mem.Range{Start: addr, End: addr + mem.Addr(run)*page}
			switch {
			case entry&pagePresent != 0:
				if pages.present = pages.present.Append(r); entry&pageExclusive == 0 {
					pages.notExclusive = pages.notExclusive.Append(r)
				}
				if entry&pageOfFile != 0 {
					pages.ofFile = pages.ofFile.Append(r)
				}
			case entry&pageGuard != 0 || entry&pageSwapped != 0 && a.swap == 0:
				pages.guards = pages.guards.Append(r)
			case entry&pageSwapped != 0:
				pages.swapped = pages.swapped.Append(r)
			}
			entries, addr = entries[run*entrySize:], r.End
		}
	}
	s.pages[a.Start] = pages
	return pages, nil
}

// leadingRun returns the flags of the first entry, and how many in a row have them.
func leadingRun(entries []byte) (flags pageEntry, run int) {
	const mask = pagePresent | pageSwapped | pageGuard | pageExclusive | pageOfFile
	flags = pageEntry(binary.NativeEndian.Uint64(entries)) & mask
	for ; len(entries) >= entrySize && pageEntry(binary.NativeEndian.Uint64(entries))&mask == flags; entries = entries[entrySize:] {
		run++
	}
	return flags, run
}

// allocated returns the parts of shared memory that exist, since reading the others would create
// them. The page tables can't tell: another process or mapping may have touched a page.
func (s *survey) allocated(a area) []mem.Range {
	if file := s.proc.openMapped(a.Mapping); file != nil {
		defer file.Close()
		return dataRanges(int(file.Fd()), a.Mapping)
	}
	return []mem.Range{a.Range}
}

func dataRanges(fd int, m process.Mapping) []mem.Range {
	var ranges []mem.Range
	place := func(offset int64) mem.Addr { return m.Start.Add(min(mem.Offset(offset-m.FileOffset), m.Size())) }
	for offset := m.FileOffset; place(offset) < m.End; {
		start, err := unix.Seek(fd, offset, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		end, _ := unix.Seek(fd, start, unix.SEEK_HOLE)
		if err != nil || end <= start {
			return []mem.Range{m.Range}
		}
		ranges, offset = append(ranges, mem.Range{Start: place(start), End: place(end)}), end
	}
	return ranges
}
