package process

import (
	"sync/atomic"

	"corewalk/internal/guard"
	"corewalk/internal/native/elfimage"
)

// readAhead is work on other cores that must end before the target's files are unmapped.
type readAhead struct {
	running guard.Group
	stopped atomic.Bool
}

// ReadLinesAhead starts to unpack the C library's DWARF. Every stack passes through that library,
// and where its debug package is installed, unpacking takes longer than all else in a small core.
func (p *Process) ReadLinesAhead() {
	for _, module := range p.Modules {
		m, isELF := module.Tables.(*elfModule)
		if !isELF || !module.IsCLibrary() {
			continue
		}
		if file := m.debug.get().elf; hasDWARF(file) {
			p.ahead.unpack(file, ".debug_info")
			p.ahead.unpack(file, ".debug_abbrev", ".debug_line", ".debug_str", ".debug_line_str", ".debug_rnglists")
		}
	}
}

// ReadStacksAhead starts to map in the stacks of a core's threads, if they are many. The faults cost as much as the walks.
func (p *Process) ReadStacksAhead() {
	const many = 150
	var threads []Thread
	_ = p.Pause(func(all []Thread) error { threads = all; return nil }) // a core's never fails
	if len(threads) < many {
		return
	}
	p.ahead.running.Go(func() {
		_ = guard.Run(func() error { // as in unpack
			for i := range threads {
				if p.ahead.stopped.Load() {
					break
				}
				thread := &threads[i]
				sp, _ := p.CPU.StackPointer(&thread.Regs)
				p.Memory.Reader().U8(sp)
				p.Memory.Reader().U8(thread.ThreadPointer)
			}
			return nil
		})
	})
}

func (ahead *readAhead) unpack(file *elfimage.File, names ...string) {
	const step = 64 << 10 // so that a reader which needs only the start does not wait for the rest
	ahead.running.Go(func() {
		// A file that shrinks under its mapping faults. Whoever needs the section meets that too, and reports it.
		_ = guard.Run(func() error {
			for _, name := range names {
				section := file.Section(name)
				for size := step; !ahead.stopped.Load() && len(section.Prefix(size)) >= size; {
					size += step
				}
			}
			return nil
		})
	})
}

func (ahead *readAhead) stop() {
	ahead.stopped.Store(true)
	ahead.running.Wait()
}
