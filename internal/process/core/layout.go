package core

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
	"corewalk/internal/process/input"
)

// region is a mapping, and what the core holds of it.
type region struct {
	mem.Range
	// data begins at Start. From its end to savedEnd, the core is cut off, or if uncopied is set, has only gdb's zeros.
	data     []byte
	savedEnd mem.Addr
	uncopied bool
	// offset is that of data in the file.
	offset uint64
}

// layout is a core's address space: its segments joined with its list of mapped files.
type layout struct {
	regions  []region
	mappings []process.Mapping
	// undescribed indexes the mappings that have no segment, which is how gdb leaves them out.
	undescribed []int
	// size is that of the file, and fullSize what its segments add up to.
	size, fullSize uint64
	overlapping    int
}

func newLayout(data []byte, segments []elfimage.Segment, files []process.Mapping) *layout {
	l := &layout{size: uint64(len(data)), fullSize: fullSize(segments)}
	segments = slices.DeleteFunc(slices.Clone(segments), func(s elfimage.Segment) bool { return s.Type != elf.PT_LOAD || s.Start == s.End })
	slices.SortStableFunc(segments, func(a, b elfimage.Segment) int { return cmp.Compare(a.Start, b.Start) })
	slices.SortStableFunc(files, func(a, b process.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	for _, segment := range segments {
		for len(files) > 0 && files[0].End <= segment.Start {
			l.addUndescribed(files[0], files[0].End)
			files = files[1:]
		}
		mapping := process.Mapping{Range: segment.Range}
		if len(files) > 0 && files[0].Contains(segment.Start) {
			l.addUndescribed(files[0], segment.Start)
			mapping = part(files[0], segment.Range)
		}
		mapping.Read, mapping.Write, mapping.Execute = segment.Flags&elf.PF_R != 0, segment.Flags&elf.PF_W != 0, segment.Flags&elf.PF_X != 0
		if segment.Size() < 0 || segment.End < segment.Start || segment.Start < l.end() || segment.FileSize > uint64(segment.Size()) {
			l.overlapping++
			continue
		}
		l.mappings = append(l.mappings, mapping)
		l.regions = append(l.regions, region{Range: segment.Range, data: surviving(data, segment), savedEnd: segment.Start + mem.Addr(segment.FileSize), offset: segment.Offset})
	}
	for _, file := range files {
		l.addUndescribed(file, file.End)
	}
	return l
}

// fullSize returns the length of a core that has all these segments.
func fullSize(segments []elfimage.Segment) (size uint64) {
	for _, s := range segments {
		if s.FileSize > 0 {
			size = max(size, s.Offset+s.FileSize)
		}
	}
	return size
}

func (l *layout) end() mem.Addr {
	if len(l.regions) == 0 {
		return 0
	}
	return l.regions[len(l.regions)-1].End
}

// addUndescribed adds what no segment has covered of a file's mapping, up to end.
func (l *layout) addUndescribed(file process.Mapping, end mem.Addr) {
	if rest := (mem.Range{Start: max(file.Start, l.end()), End: end}); rest.Start < rest.End {
		l.undescribed = append(l.undescribed, len(l.mappings))
		l.mappings = append(l.mappings, part(file, rest))
		l.regions = append(l.regions, region{Range: rest, savedEnd: rest.Start})
	}
}

func part(file process.Mapping, within mem.Range) process.Mapping {
	file.FileOffset += int64(within.Start.Sub(file.Start))
	file.Range = within
	return file
}

func (l *layout) gaps() []model.Gap {
	var gaps []model.Gap
	if l.size < l.fullSize {
		what := fmt.Sprintf("the core is truncated: the last %s of %s are lost", input.ByteCount(l.fullSize-l.size), input.ByteCount(l.fullSize))
		gaps = append(gaps, model.Gap{What: what, Why: model.Because(truncationCause(l.size))})
	}
	if l.overlapping > 0 {
		gaps = append(gaps, model.Gap{What: fmt.Sprintf("%d of the core's memory segments", l.overlapping), Why: model.Because("their headers are damaged", model.FixDamagedFile)})
	}
	return gaps
}

func truncationCause(size uint64) (why string, fix model.Fix) {
	const twoGiB, fourGiB = 2 << 30, 4 << 30
	switch size {
	case twoGiB:
		return "it ends at exactly 2 GiB, which was systemd-coredump's default limit before version 251",
			"raise ProcessSizeMax and ExternalSizeMax in /etc/systemd/coredump.conf for the next core"
	case twoGiB - 1, fourGiB - 1, fourGiB:
		return "it ends at the size limit of a 32-bit program or of a FAT file system", "copy the original again by other means"
	default:
		return "usually a limit on core size, a full disk, a process killed while it was dumping, or an unfinished copy",
			"compare its size with the original's; for the next core, check ulimit -c, ExternalSizeMax in coredump.conf, and free space"
	}
}
