package live

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"corewalk/internal/guard"
	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/sparse"
	"corewalk/internal/report"
)

const (
	// copySize fits a processor's cache, between the read from the process and the write.
	copySize   = 512 << 10
	maxCopiers = 8
)

// Capture writes a core of a process that Open returned into an empty file. If accept refuses the
// instant, the process goes on and the file stays empty.
func Capture(ctx context.Context, p *process.Process, file *os.File, progress report.Progress, accept func([]process.Thread) error) (Captured, error) {
	t, ok := p.Backend.(*target)
	if !ok {
		return Captured{}, errors.New("only a running process can be captured")
	}
	c := &capture{target: t, file: file, progress: progress, dump: core.Dump{Header: t.header, Process: t.process, Auxv: t.auxv}}
	var result Captured
	err := t.pause(func(tasks []*task) error {
		if err := accept(threadsOf(tasks)); err != nil {
			return err
		}
		if err := c.plan(tasks); err != nil {
			return t.proc.explain(err)
		}
		return c.copyAll(ctx, c.changing)
	}, withFloatRegisters)
	result.Paused = time.Since(t.stoppedAt)
	if err != nil {
		return result, err
	}
	if err := c.copyAll(ctx, c.constant); err != nil {
		return result, err
	}
	if err := c.finish(); err != nil {
		return result, err
	}
	result.Threads, result.Size, result.Copied = len(c.dump.Threads), c.size, c.done.Load()
	for _, thread := range c.dump.Threads {
		if thread.Err != nil {
			result.Gaps = append(result.Gaps, report.Gap{What: fmt.Sprintf("the registers of thread %d", thread.TID), Why: thread.Err.Error()})
		}
	}
	return result, nil
}

type capture struct {
	*target
	file     *os.File
	progress report.Progress
	dump     core.Dump
	size     int64
	// changing must be copied during the pause. Constant is read-only pages of files, which can wait.
	changing, constant []piece
	total              int64
	done               atomic.Int64
}

// piece is a part of a segment, small enough to copy in one step.
type piece struct {
	mem.Range
	segment int
	// failed is the first address that could not be read, if any.
	failed mem.Addr
}

// plan lays out the core of the paused process.
func (c *capture) plan(tasks []*task) error {
	for _, t := range tasks {
		c.dump.Threads = append(c.dump.Threads, core.DumpedThread{Thread: t.Thread, Regset: t.regset, FloatRegset: t.floatRegset})
	}
	survey, err := newSurvey(c.target)
	if err != nil {
		return err
	}
	defer survey.close()
	for _, area := range survey.areas {
		c.dump.Segments = append(c.dump.Segments, core.DumpedSegment{Mapping: area.Mapping})
	}
	c.size = int64(mem.Addr(len(c.dump.Head())).AlignUp(pageSize))
	views := map[process.Mapping]core.DumpedSegment{}
	for i, area := range survey.areas {
		segment := &c.dump.Segments[i]
		segment.Offset = c.size
		// ZGC maps its heap three times. The views share their bytes in the core, as they do in memory.
		view := area.Mapping
		view.Range = mem.Span(0, area.Size())
		if first, ok := views[view]; ok && area.shared {
			segment.Offset, segment.Saved = first.Offset, first.Saved
			continue
		}
		content, err := survey.content(area)
		if err != nil {
			return err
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
	buffers := make([][copySize]byte, min(runtime.GOMAXPROCS(0), maxCopiers))
	return guard.Each(ctx, len(buffers), len(pieces), func(worker, i int) error { return c.copy(&pieces[i], buffers[worker][:]) })
}

func (c *capture) copy(p *piece, buffer []byte) error {
	n, err := c.ReadAt(buffer[:p.Size()], p.Start)
	if err != nil {
		p.failed = p.Start + mem.Addr(n)
	}
	segment := &c.dump.Segments[p.segment]
	c.progress.Update("capturing", c.done.Add(int64(n)), c.total)
	return sparse.WriteAt(c.file, buffer[:n], segment.Offset+int64(p.Start.Sub(segment.Start)))
}

// finish writes the headers, in which nothing that was not read counts as saved.
func (c *capture) finish() error {
	for _, p := range c.changing {
		if p.failed != 0 {
			// Pages past the end of a mapped file can't be read. Neither can any page of a killed process.
			if stat, err := c.proc.stat(c.proc.reader); err != nil || stat.exited() || !c.hasMemory() {
				return fmt.Errorf("process %d exited while it was being captured", c.proc.pid)
			}
			c.endAt(p.segment, p.failed)
		}
	}
	// The process has run since the pause, and may have unmapped a file or ended.
	maps, _ := c.proc.read("maps")
	now := process.Process{Mappings: parseMaps(string(maps))}
	for _, p := range c.constant {
		then := c.dump.Segments[p.segment].Mapping
		if m, _ := now.MappingAt(p.Start); m.Inode != then.Inode || m.FileOffset-int64(m.Start) != then.FileOffset-int64(then.Start) {
			c.endAt(p.segment, max(p.Start, then.Start+pageSize))
		} else if p.failed != 0 {
			c.endAt(p.segment, p.failed)
		}
	}
	if _, err := c.file.WriteAt(c.dump.Head(), 0); err != nil {
		return err
	}
	return c.file.Truncate(c.size)
}

func (c *capture) hasMemory() bool {
	_, err := c.ReadAt(make([]byte, 1), c.process.Entry())
	return err == nil
}

func (c *capture) endAt(segment int, addr mem.Addr) {
	s := &c.dump.Segments[segment]
	s.Saved = min(s.Saved, int64(addr.Sub(s.Start)))
}

func withFloatRegisters(t *task) {
	const largest = 1024
	if regset, err := readRegset(t.id, uintptr(elf.NT_FPREGSET), make([]byte, largest)); err == nil {
		t.floatRegset = regset
	}
}
