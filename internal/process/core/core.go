// Package core opens ELF core files, as the kernel, gdb and corewalk itself write them.
package core

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
	"corewalk/internal/process/input"
	"corewalk/internal/process/pack"
)

// Limits on what a core may claim. Linux allows 65,530 mappings by default, and 4,194,304 threads at most.
const (
	MaxSegments = 1 << 22
	MaxThreads  = 1 << 18
)

// MaxUnpacked limits the size of a core that has to be unpacked or read from a pipe.
const MaxUnpacked = 4 << 40

// trailerSize is the room left after a core's last segment, where gdb puts section headers.
const trailerSize = 512 << 20

// Limit is the input.Limit of cores and packs.
func Limit(head []byte) (int64, error) {
	if pack.Is(head) {
		return pack.MaxSize, nil
	}
	header, err := elfimage.ParseHeader(head)
	if errors.Is(err, elfimage.ErrNotELF) || err == nil && header.Type != elf.ET_CORE {
		return 0, nil
	} else if err != nil {
		_, _, err = readHeaders(head)
		return 0, err
	}
	segments, err := header.Segments(head)
	if err != nil { // more of them than the head holds
		return MaxUnpacked, nil // they are checked when the core is read
	}
	size := fullSize(segments)
	if size > MaxUnpacked {
		return 0, fmt.Errorf("holds a core of %s, more than the limit of 4 TiB for unpacking: unpack it yourself", input.ByteCount(size))
	}
	return int64(size) + trailerSize, nil
}

// Open opens the core or pack at path, or on stdin if path is "-". It may be compressed, or in an apport report.
// For any other kind of file, the error says in one line what it is.
func Open(path string, options process.Options) (*process.Process, error) {
	file, err := input.Open(path, Limit, options.Progress)
	if err != nil {
		return nil, err
	}
	return Read(file, options)
}

// Read reads a core or a pack, and takes over its file.
func Read(file *input.File, options process.Options) (p *process.Process, err error) {
	if pack.Is(file.Data) {
		p, err = pack.Open(file.Data)
		_ = file.Close()
	} else {
		p, err = load(file, options)
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s %w", file.Name, err)
	}
	return p, nil
}

type backend struct {
	process.Still
	file *filemap.File
}

func (b *backend) Close() error { return b.file.Close() }

// load reads a core. Its errors continue a sentence that begins with the file's name.
func load(file *input.File, options process.Options) (*process.Process, error) {
	header, segments, err := readHeaders(file.Data)
	if err != nil {
		return nil, err
	}
	cpu, err := arch.ForMachine(header.Machine, header.Class, header.Order)
	if err != nil {
		return nil, fmt.Errorf("is a core that corewalk can't read: %w", err)
	}
	notes, err := readNotes(file.Data, &header, segments, cpu)
	if err != nil {
		return nil, err
	}
	p := &process.Process{
		Kind: model.TargetCore, PID: notes.pid, OwnPID: notes.pid, OS: "linux", CPU: cpu, Machine: header.Machine, Auxv: notes.auxv,
		Gaps: append(file.Gaps("core"), notes.gaps...), Backend: &backend{notes.threads, file.File},
		Time: cmp.Or(notes.capture.Time, file.Written), Started: notes.capture.Started, Resident: notes.capture.Resident, NotForked: notes.notForked(),
		ByDebugger: notes.byDebugger,
	}
	layout := newLayout(file.Data, segments, notes.files)
	if notes.byDebugger {
		layout.dropUncopiedStacks(notes.threads, cpu)
	}
	p.Mappings, p.CPU, p.Gaps = layout.mappings, process.FittedCPU(cpu, layout.mappings), append(p.Gaps, layout.gaps()...)
	held, whole := &source{regions: layout.regions}, &source{regions: layout.regions, fallback: p.ViewFile}
	p.Memory = &mem.Memory{Source: whole, Order: cpu.Order, WordSize: cpu.WordSize}
	var symbols map[mem.Addr]*elfimage.Table
	if notes.solaris != nil {
		p.OS, symbols = "solaris", elfimage.CoreSymbols(&header, file.Data)
		p.Memory.Source = arch.WithWindows{Source: whole, Windows: notes.solaris.unspilled}
	}
	p.SetOrigin(process.Origin{
		Held:    &mem.Memory{Source: held, Order: cpu.Order, WordSize: cpu.WordSize},
		Finder:  locate.New(options),
		Written: cmp.Or(file.Written, time.Now()),
		Symbols: symbols,
	})
	pages := &residencyReader{p, file, layout, notes}
	p.Residency, p.Footprint = pages.read, pages.footprint
	useOwnTIDs(p, notes.threads)
	if notes.files != nil {
		p.FindModules()
	} else {
		p.FindLinkedModules(notes.program)
	}
	for _, i := range layout.undescribed {
		p.GuessPermissions(&p.Mappings[i])
	}
	return p, nil
}

func readHeaders(data []byte) (elfimage.Header, []elfimage.Segment, error) {
	header, err := elfimage.ParseHeader(data)
	var segments []elfimage.Segment
	if err == nil {
		segments, err = header.Segments(data)
	}
	switch {
	case errors.Is(err, elfimage.ErrShort):
		return header, nil, fmt.Errorf("is cut off after %s, inside its ELF headers: nothing of the process survives", input.ByteCount(uint64(len(data))))
	case err != nil:
		return header, nil, fmt.Errorf("is damaged: %w", err)
	case len(segments) > MaxSegments:
		return header, nil, fmt.Errorf("has %d segments, more than the limit of %d", len(segments), MaxSegments)
	}
	return header, segments, nil
}
