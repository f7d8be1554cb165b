package live

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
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
	shared bool
	// own says that the process has pages of its own here, in memory or in swap.
	own bool
	// excluded is for device memory, and for what the process has asked to keep out of cores.
	excluded bool
}

// survey decides what a core needs of a paused process.
type survey struct {
	*target
	pagemap *os.File
	entries []byte
}

func parseAreas(smaps string) []area {
	var areas []area
	for line := range strings.Lines(smaps) {
		if isField := line[0] >= 'A' && line[0] <= 'Z'; !isField {
			if mapping, ok := parseMapping(line); ok {
				areas = append(areas, area{Mapping: mapping, excluded: strings.HasSuffix(line, " [vsyscall]\n")})
			}
			continue
		}
		if len(areas) == 0 {
			continue
		}
		a := &areas[len(areas)-1]
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Anonymous", "Swap", "Private_Hugetlb", "Shared_Hugetlb":
			a.own = a.own || strings.TrimSpace(value) != "0 kB"
		case "VmFlags":
			flags := strings.Fields(value)
			a.shared = slices.Contains(flags, "ms")
			a.excluded = a.excluded || slices.Contains(flags, "dd") || slices.Contains(flags, "io") || slices.Contains(flags, "pf")
		}
	}
	return areas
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
	case a.Contains(s.process.Auxv[process.AuxVDSO]):
		return whole, nil
	case a.Path == "" && !a.shared:
		touched, err := s.touched(a)
		return content{saved: a.Size(), changing: touched}, err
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
	pagePresent pageEntry = 1 << 63
	pageSwapped pageEntry = 1 << 62
	pageGuard   pageEntry = 1 << 58

	entrySize = 8
)

// entryAt returns zero if the page map can't be read.
func (s *survey) entryAt(addr mem.Addr) pageEntry {
	var entry [entrySize]byte
	_, _ = s.pagemap.ReadAt(entry[:], int64(addr)/int64(os.Getpagesize())*entrySize)
	return pageEntry(binary.NativeEndian.Uint64(entry[:]))
}

// touched returns the pages of an anonymous area that are in memory or in swap, or that are guards.
func (s *survey) touched(a area) ([]mem.Range, error) {
	var ranges []mem.Range
	page := mem.Addr(os.Getpagesize())
	for addr := a.Start; a.own && addr < a.End; {
		entries := s.entries[:min(mem.Addr(len(s.entries)), (a.End-addr)/page*entrySize)]
		if _, err := s.pagemap.ReadAt(entries, int64(addr/page*entrySize)); err != nil {
			return nil, err
		}
		for ; len(entries) > 0; entries, addr = entries[entrySize:], addr+page {
			if pageEntry(binary.NativeEndian.Uint64(entries))&(pagePresent|pageSwapped|pageGuard) == 0 {
				continue
			}
			if last := len(ranges) - 1; last >= 0 && ranges[last].End == addr {
				ranges[last].End += page
			} else {
				ranges = append(ranges, mem.Range{Start: addr, End: addr + page})
			}
		}
	}
	return ranges, nil
}

// allocated returns the parts of shared memory that exist, since reading the others would create
// them. The page tables can't tell: another process or mapping may have touched a page.
func (s *survey) allocated(a area) []mem.Range {
	for _, handle := range s.proc.pathsTo(a.Mapping) {
		var stat unix.Stat_t
		if unix.Stat(handle, &stat) != nil || stat.Ino != a.Inode || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if fd, err := unix.Open(handle, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(fd)
			return dataRanges(fd, a.Mapping)
		}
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
