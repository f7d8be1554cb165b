package process

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"time"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// VDSOName names the library that the kernel maps into every process.
const VDSOName = "[vdso]"

// Origin is what a backend supplies so that the target's files can be found and identified.
type Origin struct {
	// Held is the memory that the target holds itself, with nothing taken from files.
	Held   *mem.Memory
	Finder *locate.Finder
	// Written is the time of a core file. It is no earlier than the end of the process.
	Written time.Time
	// Symbols holds the symbol tables that the target carries, by the address of their module.
	Symbols map[mem.Addr]*elfimage.Table
	// Handles, if set, lists paths that lead to the very file of a mapping even if it was deleted.
	Handles func(Mapping) []string
	// IsMapped, if set, reports whether a candidate is the very file of a mapping.
	IsMapped func(Mapping, *locate.File) bool
}

// SetOrigin is called by a backend before FindModules.
func (p *Process) SetOrigin(origin Origin) {
	p.origin, p.files = origin, &foundFiles{process: p, byPath: map[string]*File{}}
	p.Files = p.files
	p.Fault.SizeOf = func(path string) *int64 { return locate.SizeAt(path, origin.Written) }
}

// FindModules fills in Modules and Executable from Mappings and Auxv. A backend calls it again when
// Mappings has changed; modules that are still there stay the same objects.
func (p *Process) FindModules() {
	var modules []*Module
	var end mem.Addr
	for i, mapping := range p.Mappings {
		if mapping.Path == "" || mapping.FileOffset != 0 || mapping.Start < end {
			continue
		}
		m := p.ModuleAt(mapping.Start)
		if m == nil || m.Start != mapping.Start || m.Path != mapping.Path {
			m = p.moduleFrom(p.Mappings[i:])
		}
		if m != nil {
			modules, end = append(modules, m), m.End
		}
	}
	p.setModules(p.withVDSO(modules))
}

func (p *Process) setModules(modules []*Module) {
	slices.SortStableFunc(modules, func(a, b *Module) int { return cmp.Compare(a.Start, b.Start) })
	for i := 1; i < len(modules); i++ { // only damaged headers overlap
		modules[i-1].End = min(modules[i-1].End, modules[i].Start)
	}
	p.Modules = modules
	p.Executable = p.ModuleAt(p.Entry())
}

func (p *Process) withVDSO(modules []*Module) []*Module {
	base := p.Auxv[AuxVDSO]
	if base == 0 {
		return modules
	}
	if known := p.ModuleAt(base); known != nil && known.Path == VDSOName {
		return append(modules, known)
	}
	mapping, ok := p.MappingAt(base)
	if !ok || mapping.Path != "" {
		return modules
	}
	mapping.Start, mapping.Path = base, VDSOName
	image, _ := elfimage.ReadImage(p.origin.Held, base)
	m := p.newModule([]Mapping{mapping}, image)
	m.End = mapping.End
	return append(modules, m)
}

// moduleFrom returns the module that begins with the first of the mappings, or nil if that is some other file.
func (p *Process) moduleFrom(mappings []Mapping) *Module {
	first := mappings[0]
	image, err := elfimage.ReadMappedImage(p.origin.Held, func(offset int64) mem.Addr {
		for _, m := range ownMappings(mappings, nil) {
			// The gaps between segments are mappings of the file too, with no access.
			if within := mem.Offset(offset - m.FileOffset); within >= 0 && within < m.Size() && (m.Read || offset == 0) {
				return m.Start.Add(within)
			}
		}
		return first.Start.Add(mem.Offset(offset))
	})
	if _, unsaved := errors.AsType[*mem.Fault](err); err != nil && !unsaved {
		return nil
	}
	own := ownMappings(mappings, image)
	executable := slices.ContainsFunc(own, func(m Mapping) bool { return m.Execute })
	if image != nil {
		// A program can also map a library in one piece, only to read it.
		if len(own) == 1 && !executable || image.WordSize() != p.CPU.WordSize {
			return nil
		}
		return p.newModule(own, image)
	}
	// With no header to go by, a library shows by having both code and data.
	if !executable || len(own) == 1 || !slices.ContainsFunc(own, func(m Mapping) bool { return !m.Execute }) {
		return nil
	}
	return p.newModule(own, nil)
}

// ownMappings returns the mappings of one loaded copy of the first mapping's file.
func ownMappings(mappings []Mapping, image *elfimage.Image) []Mapping {
	const mostMappings = 64
	own := []Mapping{mappings[0]}
	for _, next := range mappings[1:min(len(mappings), mostMappings)] {
		if image != nil && next.Start >= image.Extent().End || next.Path != "" && next.Path != own[0].Path {
			break
		}
		if next.Path != "" {
			own = append(own, next)
		}
	}
	return own
}

// GuessPermissions sets the permissions of a mapping that a core does not describe, from its module.
func (p *Process) GuessPermissions(mapping *Mapping) {
	mapping.Read = true
	if m := p.elfAt(mapping.Start); m != nil && m.image != nil {
		segment, _ := m.image.SegmentIn(mapping.Range)
		mapping.Write, mapping.Execute = segment.Flags&elf.PF_W != 0, segment.Flags&elf.PF_X != 0
	}
}
