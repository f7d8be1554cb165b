package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
)

// holeKind says why pages that a capture wanted are not in the core.
type holeKind uint8

const (
	// The first two never held data, and so are no loss.
	guardPage holeKind = iota
	pastEndOfFile
	unreadable
	unmappedSince
)

// hole is a run of such pages.
type hole struct {
	mem.Range
	kind    holeKind
	segment int
}

// mergeHoles sorts holes, and joins those that adjoin.
func mergeHoles(holes []hole) []hole {
	slices.SortFunc(holes, func(a, b hole) int { return cmp.Compare(a.Start, b.Start) })
	var merged []hole
	for _, h := range holes {
		if last := len(merged) - 1; last >= 0 && merged[last].End == h.Start && merged[last].kind == h.kind && merged[last].segment == h.segment {
			merged[last].End = h.End
		} else {
			merged = append(merged, h)
		}
	}
	return merged
}

// withoutHoles splits segments so that a hole is a segment with nothing saved, and does not read as zeros.
func withoutHoles(segments []core.DumpedSegment, holes []hole) []core.DumpedSegment {
	// Views of the same memory have the same offset, and so the same holes.
	byOffset := map[int64][]hole{}
	for _, h := range holes {
		byOffset[segments[h.segment].Offset] = append(byOffset[segments[h.segment].Offset], h)
	}
	var split []core.DumpedSegment
	for _, s := range segments {
		if s.Saved == 0 {
			split = append(split, s)
			continue
		}
		var done mem.Offset
		for _, h := range byOffset[s.Offset] {
			from := h.Start.Sub(segments[h.segment].Start)
			if from > done {
				split = append(split, s.Part(done, from))
			}
			done = from + h.Size()
			missing := s.Part(from, done)
			if missing.Saved = 0; h.kind == guardPage {
				missing.Read, missing.Write, missing.Execute = false, false, false
			}
			split = append(split, missing)
		}
		if done < s.Size() {
			split = append(split, s.Part(done, s.Size()))
		}
	}
	return split
}

// holeGaps returns a gap for each kind of hole that is a loss.
func holeGaps(segments []core.DumpedSegment, holes []hole) []model.Gap {
	var gaps []model.Gap
	for _, loss := range []struct {
		kind holeKind
		why  string
		fix  model.Fix
	}{
		{unreadable, "the kernel would not read them: their file system or the memory itself has failed, or the process serves those pages itself",
			"see dmesg, and capture again before you restart the process"},
		{unmappedSince, "the process ended, or unmapped the file, before its unchanged pages were copied",
			"keep the process's files with the core, and name their folder with --sysroot or --symbols"},
	} {
		lost := slices.DeleteFunc(slices.Clone(holes), func(h hole) bool { return h.kind != loss.kind })
		if len(lost) == 0 {
			continue
		}
		var size mem.Offset
		for _, h := range lost {
			size += h.Size()
		}
		what := fmt.Sprintf("%d bytes at %v", size, lost[0].Start)
		if len(lost) > 1 {
			what = fmt.Sprintf("%d bytes in %d places, the first at %v", size, len(lost), lost[0].Start)
		}
		if path := segments[lost[0].segment].Path; path != "" {
			what += ", in " + path
		}
		gaps = append(gaps, model.Gap{What: what, Why: model.Because(loss.why, loss.fix)})
	}
	return gaps
}

// isGuard tells a page of MADV_GUARD_INSTALL by its entry in the page map. Linux has them from 6.13,
// and marks them from 6.15; before that they pass for swapped pages that can't be read.
func isGuard(entry pageEntry, kernelRelease string) bool {
	unmarked := strings.HasPrefix(kernelRelease, "6.13.") || strings.HasPrefix(kernelRelease, "6.14.")
	return entry&pageGuard != 0 || unmarked && entry&pageSwapped != 0
}

var kernelRelease = sync.OnceValue(func() string {
	var names unix.Utsname
	_ = unix.Uname(&names) // it fails only for a bad pointer
	return unix.ByteSliceToString(names.Release[:])
})

// isPastEnd reports whether a page that can't be read lies beyond the end of its mapped file. Where the file
// is out of reach, that is taken to be so if the mapping's last page can't be read either.
func (t *target) isPastEnd(m process.Mapping, addr mem.Addr) bool {
	if m.Path == "" {
		return false
	}
	for _, path := range t.proc.pathsTo(m) {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) == nil && stat.Ino == m.Inode {
			return m.FileOffset+int64(addr.Sub(m.Start)) >= stat.Size
		}
	}
	_, err := t.ReadAt(make([]byte, 1), m.End-1)
	return m.Deleted && err != nil
}
