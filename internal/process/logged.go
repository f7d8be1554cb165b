package process

import (
	"slices"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Logged is what a crash log has of its process.
type Logged struct {
	OS  string
	CPU *arch.CPU
	// Mappings is empty if the log has no memory map.
	Mappings []Mapping
	// Memory is the few bytes that the log prints.
	Memory mem.Source
	// Started is no earlier than the start of the process. It is zero if that is not known.
	Started time.Time
}

// LoggedModule is what a log says of one library. Having no build id, a file is checked against this.
type LoggedModule struct {
	// Path is only a name if the log has no more. Range is empty, at its start, if the log gives no end.
	Path string
	mem.Range
	Functions []LoggedFunction
	// Release is a text that every build of its release holds, and Build one that no other build does.
	Release, Build string
}

// LoggedFunction is a function's bare name, and its distance from the start of its library.
type LoggedFunction struct {
	Name   string
	Offset mem.Offset
}

// FromLog returns a process that has no threads and no modules yet. Its memory is the log's, and the constants of the files that are found.
func FromLog(log Logged, options Options) *Process {
	p := &Process{Kind: model.TargetLog, OS: log.OS, CPU: log.CPU, Mappings: log.Mappings, Started: log.Started, Backend: Still(nil)}
	p.Auxv = Auxv{AuxPageSize: pageSizeOf(log.Mappings)}
	p.Memory = &mem.Memory{Source: loggedMemory{p}, Order: log.CPU.Order, WordSize: log.CPU.WordSize}
	p.SetOrigin(Origin{Held: &mem.Memory{Source: log.Memory, Order: log.CPU.Order, WordSize: log.CPU.WordSize}, Finder: locate.New(options)})
	return p
}

func pageSizeOf(mappings []Mapping) mem.Addr {
	const largest = 64 << 10
	bits := mem.Addr(largest)
	for _, mapping := range mappings {
		bits |= mapping.Start
	}
	return bits & -bits
}

// OpenLogged looks for the file of a library, and returns its module, which is not yet among Modules.
func (p *Process) OpenLogged(logged LoggedModule) *Module {
	mappings := slices.DeleteFunc(slices.Clone(p.Mappings), func(m Mapping) bool { return m.Path != logged.Path || !logged.Contains(m.Start) })
	if len(mappings) == 0 {
		mappings = []Mapping{{Range: logged.Range, Path: logged.Path}}
	}
	m := p.bareModule(mappings)
	m.logged = &logged
	return m.withImage(nil)
}

// AddLogged puts modules among Modules. They must have the addresses at which they were loaded.
func (p *Process) AddLogged(modules ...*Module) { p.setModules(append(p.Modules, modules...)) }

// loggedMemory implements mem.Source.
type loggedMemory struct{ *Process }

func (l loggedMemory) View(addr mem.Addr, size int) ([]byte, error) {
	if data, err := l.origin.Held.Source.View(addr, size); err == nil {
		return data, nil
	}
	if m := l.elfAt(addr); m != nil && m.image != nil {
		// A file has only the first values of variables.
		if i := slices.IndexFunc(m.module.Layout.Segments, func(s Segment) bool { return s.Contains(addr) }); i >= 0 && !m.module.Layout.Segments[i].Write {
			if data, err := m.binary.get().elf.Loaded(m.module.Bias).Source.View(addr, size); err == nil {
				return data, nil
			}
		}
	}
	return nil, &mem.Fault{Addr: addr, Reason: mem.NotLogged, Resume: ^mem.Addr(0)}
}
