package live

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"slices"
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/sparse"
)

const (
	// copySize fits a processor's cache, between the read from the process and the write.
	copySize   = 512 << 10
	maxCopiers = 8
)

// Capture writes a core of a process that Open returned into an empty file. If accept refuses the
// instant, the process goes on and the file stays empty.
func Capture(ctx context.Context, p *process.Process, file *os.File, progress model.Progress, accept func([]process.Thread) error) (Captured, error) {
	t, ok := p.Backend.(*target)
	if !ok {
		return Captured{}, errors.New("only a running process can be captured")
	}
	c := &capture{target: t, file: file, progress: progress, dump: core.Dump{Header: t.header, Process: t.process, Auxv: t.auxv}}
	var err error
	if c.survey, err = t.newSurvey(); err != nil {
		return Captured{}, t.explain(err)
	}
	defer c.survey.pagemap.Close()
	if c.memory, err = os.Open(t.proc.path("mem")); err != nil {
		return Captured{}, t.explain(err)
	}
	defer c.memory.Close()
	areas, err := c.survey.areas()
	if err != nil {
		return Captured{}, t.explain(err)
	}
	c.mapped, c.absent = t.proc.openMappedFiles(areas), map[int]absentPages{} // before the pause, since a file system may be slow
	defer c.mapped.close()
	residency, unmeasured := t.residencyOfFiles()
	c.dump.Residency = &residency
	var result Captured
	err = t.pause(func(tasks []*task) error {
		if err := accept(threadsOf(tasks)); err != nil {
			return err
		}
		if err := c.plan(tasks, unmeasured); err != nil {
			return t.explain(err)
		}
		return c.copyAll(ctx, c.changing)
	}, withFloatRegisters)
	if err != nil {
		return result, err
	}
	if err := c.copyAll(ctx, c.constant); err != nil {
		return result, err
	}
	if result.Gaps, err = c.finish(); err != nil {
		return result, err
	}
	result.Threads, result.Size, result.Copied, result.Pauses = len(c.dump.Threads), c.size, c.done.Load(), t.pauses
	for _, thread := range c.dump.Threads {
		if thread.Err != nil {
			result.Gaps = append(result.Gaps, model.Gap{What: fmt.Sprintf("the registers of thread %d", thread.TID), Why: thread.Err})
		}
	}
	return result, nil
}

type capture struct {
	*target
	file     *os.File
	progress model.Progress
	dump     core.Dump
	survey   *survey
	// memory reads the pages that are mapped only to be written or run, which process_vm_readv refuses.
	memory *os.File
	mapped mappedFiles
	// absent is by the index of the segment.
	absent map[int]absentPages
	// room is the bytes before the first segment's, and size the file's length.
	room, size int64
	// changing must be copied during the pause. Constant is read-only pages of files, which can wait.
	changing, constant []piece
	total              int64
	done               atomic.Int64
}

// piece is a part of a segment, small enough to copy in one step.
type piece struct {
	mem.Range
	segment int
	holes   []hole
}

// plan lays out the core of the paused process.
func (c *capture) plan(tasks []*task, unmeasured func(area) bool) error {
	for _, t := range tasks {
		c.dump.Threads = append(c.dump.Threads, core.DumpedThread{Thread: t.Thread, Regset: t.regset, FloatRegset: t.floatRegset})
	}
	areas, err := c.survey.areas()
	if err != nil {
		return err
	}
	if err := c.survey.measure(c.dump.Residency, areas, unmeasured); err != nil {
		return err
	}
	for _, area := range areas {
		c.dump.Segments = append(c.dump.Segments, core.DumpedSegment{Mapping: area.Mapping})
	}
	c.room = c.dump.HeadRoom()
	c.size = c.room
	views := map[process.Mapping]core.DumpedSegment{}
	for i, area := range areas {
		segment := &c.dump.Segments[i]
		segment.Offset = c.size
		// ZGC maps its heap three times. The views share their bytes in the core, as they do in memory.
		view := area.Mapping
		view.Range = mem.Span(0, area.Size())
		if first, ok := views[view]; ok && area.shared {
			segment.Offset, segment.Saved = first.Offset, first.Saved
			continue
		}
		content, err := c.survey.content(area)
		if err != nil {
			return err
		}
		if file := c.mapped[area.fileID()]; file != nil && content.saved > 0 && !area.served {
			pages, err := c.survey.pagesOf(area)
			if err != nil {
				return err
			}
			c.absent[i] = absentPages{file, area.Mapping, mem.Ranges{area.Range}.Without(mem.Union(pages.present, pages.swapped, pages.guards))}
		}
		segment.Saved = int64(content.saved)
		c.size += segment.Saved
		c.changing, c.constant = c.cut(c.changing, i, content.changing), c.cut(c.constant, i, content.constant)
		if area.shared {
			views[view] = *segment
		}
	}
	return nil
}

func (c *capture) cut(pieces []piece, segment int, ranges []mem.Range) []piece {
	for _, r := range ranges {
		c.total += int64(r.Size())
		for start := r.Start; start < r.End; start += copySize {
			pieces = append(pieces, piece{Range: mem.Range{Start: start, End: min(start+copySize, r.End)}, segment: segment})
		}
	}
	return pieces
}

func (c *capture) copyAll(ctx context.Context, pieces []piece) error {
	return guard.Share(ctx, min(runtime.GOMAXPROCS(0), maxCopiers), len(pieces), func(indexes iter.Seq[int]) error {
		buffer := make([]byte, copySize)
		for i := range indexes {
			if err := c.copy(&pieces[i], buffer); err != nil {
				return err
			}
		}
		return nil
	})
}

// copy saves a piece. A page that can't be read costs only that page.
func (c *capture) copy(p *piece, buffer []byte) error {
	segment := &c.dump.Segments[p.segment]
	read := c.ReadAt
	if !segment.Read {
		read = func(buffer []byte, at mem.Addr) (int, error) { return c.memory.ReadAt(buffer, int64(at)) }
	}
	if absent, ok := c.absent[p.segment]; ok {
		read = absent.before(read)
	}
	for at := p.Start; at < p.End; {
		n, fault := read(buffer[:p.End.Sub(at)], at)
		c.progress.Update("capturing", c.done.Add(int64(n)), c.total)
		if err := sparse.WriteAt(c.file, buffer[:n], segment.Offset+int64(at.Sub(segment.Start))); err != nil || fault == nil {
			return err
		}
		h := c.holeAt(at+mem.Addr(n), p)
		p.holes, at = append(p.holes, h), h.End
	}
	return nil
}

// holeAt says why a page of a piece could not be read, and how far that holds.
func (c *capture) holeAt(addr mem.Addr, p *piece) hole {
	page := mem.Range{Start: addr, End: min(p.End, (addr + 1).AlignUp(mem.Offset(os.Getpagesize())))}
	switch rest := (mem.Range{Start: addr, End: p.End}); {
	case c.Ended():
		return hole{rest, unmappedSince, p.segment}
	case isGuard(c.survey.entryAt(addr), kernelRelease()):
		return hole{page, guardPage, p.segment}
	case c.isPastEnd(c.dump.Segments[p.segment].Mapping, addr):
		return hole{rest, pastEndOfFile, p.segment}
	default:
		return hole{page, unreadable, p.segment}
	}
}

// finish writes the headers, in which nothing that was not read counts as saved. It returns what was lost.
func (c *capture) finish() (gaps []model.Gap, err error) {
	// The process has run since the pause, and may have mapped something else where a file was.
	maps, _ := c.proc.read("maps")
	now, ended := process.Process{Mappings: parseMaps(string(maps))}, c.space.isGone()
	for i, p := range c.constant {
		then := c.dump.Segments[p.segment].Mapping
		m, _ := now.MappingAt(p.Start)
		if ended || m.Inode != then.Inode || m.FileOffset-int64(m.Start) != then.FileOffset-int64(then.Start) {
			c.constant[i].holes = []hole{{p.Range, unmappedSince, p.segment}}
		}
	}
	var holes []hole
	for _, p := range slices.Concat(c.changing, c.constant) {
		holes = append(holes, p.holes...)
	}
	holes = mergeHoles(holes)
	gaps = holeGaps(c.dump.Segments, holes)
	c.dump.Segments = withoutHoles(c.dump.Segments, holes)
	if c.size, err = c.dump.WriteHead(c.file, c.room, c.size); err != nil {
		return nil, err
	}
	return gaps, c.file.Truncate(c.size)
}

func withFloatRegisters(t *task) {
	const largest = 1024
	if regset, err := readRegset(t.id, uintptr(elf.NT_FPREGSET), make([]byte, largest)); err == nil {
		t.floatRegset = regset
	}
}
