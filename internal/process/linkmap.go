package process

import (
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"slices"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
)

const (
	maxLinked     = 1 << 14
	maxPathLength = 4096
)

// FindLinkedModules is FindModules for a core that does not list its mapped files. It follows the
// dynamic linker's own list, and names the mappings after it. Program is a hint at the executable's path.
func (p *Process) FindLinkedModules(program string) {
	p.UnlistedFiles = true
	executable, err := p.findExecutable(program)
	if err != nil {
		p.setModules(p.withVDSO(nil))
		why := fmt.Errorf("the core does not list its files, and the executable can't be read: %w", err)
		p.Gaps = append(p.Gaps, model.Gap{What: "the list of libraries", Why: why})
		return
	}
	modules := []*Module{executable}
	p.setModules(slices.Clone(modules)) // the dynamic linker's own name lies in the executable's file
	links, err := p.readLinks(executable.Tables.(*elfModule))
	for _, link := range links {
		if m := p.linkedModule(link); m != nil {
			modules = append(modules, m)
		}
	}
	p.setModules(p.withVDSO(modules))
	if err != nil {
		p.Gaps = append(p.Gaps, model.Gap{What: "libraries may be missing", Why: fmt.Errorf("the dynamic linker's list can't be read: %w", err)})
	}
}

// NameMapping gives its file to the mapping at addr, for a runtime that knows what the core does not list.
// It must be called while the runtime is opened, when nothing else reads the mappings.
func (p *Process) NameMapping(addr mem.Addr, path string, fileOffset int64) {
	if i := p.mappingFrom(addr); i < len(p.Mappings) && p.Mappings[i].Contains(addr) {
		p.Mappings[i].Path, p.Mappings[i].FileOffset = path, fileOffset
	}
}

func (p *Process) findExecutable(program string) (*Module, error) {
	headers := p.Auxv[AuxProgramHeaders]
	paths := []string{program}
	if name := p.origin.Held.Reader().CString(p.Auxv[AuxProgramName], maxPathLength); name != "" {
		paths = []string{name, program}
	}
	image, _ := elfimage.ReadImage(p.origin.Held, headers.AlignDown(4096))
	if image != nil {
		return p.placeModule(paths[0], image), nil
	}
	var failure error
	for _, name := range paths {
		image, err := p.findLayout(name, func(file *elfimage.File) *elfimage.Image {
			image := file.At(file.Base().Add(p.Entry().Sub(file.Entry)))
			if image.Base() != headers.AlignDown(4096) {
				return nil
			}
			return image
		})
		if err == nil {
			return p.placeModule(name, image), nil
		}
		if failure == nil {
			failure = err
		}
	}
	return nil, failure
}

// link is the public part of a struct link_map.
type link struct {
	bias    mem.Offset
	name    string
	dynamic mem.Addr
}

func (p *Process) readLinks(executable *elfModule) ([]link, error) {
	if _, linked := executable.image.Segment(elf.PT_DYNAMIC); !linked {
		return nil, nil
	}
	dynamic, err := executable.image.Dynamic(p.origin.Held)
	if err != nil {
		return nil, err
	}
	var links []link
	r, word, seen := p.Memory.Reader(), p.CPU.WordSize, map[mem.Addr]bool{}
	for entry := r.Ptr(mem.Addr(dynamic.Value(elf.DT_DEBUG)).Add(word)); entry != 0; entry = r.Ptr(entry.Add(3 * word)) {
		if seen[entry] || len(seen) == maxLinked {
			return links, model.Because("it has no end", model.FixOtherInstant)
		}
		seen[entry] = true
		l := link{bias: r.Ptr(entry).Sub(0), dynamic: r.Ptr(entry.Add(2 * word))}
		l.name = p.Memory.Reader().CString(r.Ptr(entry.Add(word)), maxPathLength)
		if vdso, _ := p.MappingAt(p.Auxv[AuxVDSO]); r.Err() == nil && !executable.module.Contains(l.dynamic) && !vdso.Contains(l.dynamic) {
			links = append(links, l)
		}
	}
	return links, r.Err()
}

func (p *Process) linkedModule(l link) *Module {
	if l.name == "" {
		l.name = "[unnamed]"
	}
	l.name = path.Clean(l.name)
	fits := func(image *elfimage.Image) bool {
		dynamic, ok := image.Segment(elf.PT_DYNAMIC)
		return ok && image.Placed(dynamic).Start == l.dynamic
	}
	// A library is almost always linked at zero, which makes its bias its address.
	base := mem.Addr(l.bias)
	if image, err := elfimage.ReadImage(p.origin.Held, base); err == nil && fits(image) {
		return p.placeModule(l.name, image)
	}
	image, err := p.findLayout(l.name, func(file *elfimage.File) *elfimage.Image {
		if image := file.At(file.Base().Add(l.bias)); fits(image) {
			return image
		}
		return nil
	})
	if err == nil {
		return p.placeModule(l.name, image)
	}
	last, ok := p.MappingAt(l.dynamic)
	if !ok || base == 0 || base > l.dynamic {
		return nil
	}
	m := p.bareModule([]Mapping{{Range: mem.Range{Start: base, End: last.End}, Path: l.name}})
	m.binary = newLazy(nil, func() foundFile { return foundFile{err: err} })
	return m.module
}

// findLayout finds a file that fits the place which the dynamic linker gave it, and the pages that the core holds.
func (p *Process) findLayout(name string, place func(*elfimage.File) *elfimage.Image) (image *elfimage.Image, err error) {
	_, err = p.origin.Finder.Find(locate.Query{Paths: []string{name}, Accept: func(candidate *locate.File) error {
		file, err := elfimage.Parse(candidate.Data)
		if err != nil {
			return err
		}
		if image = place(file); image == nil {
			return errors.New("another build: it does not fit its place in the process")
		}
		return file.Verify(p.origin.Held, image.Base())
	}})
	return image, err
}

// placeModule makes a module of an image, and names the mappings that were made from its file.
func (p *Process) placeModule(name string, image *elfimage.Image) *Module {
	extent := image.Extent()
	own := []Mapping{{Range: mem.Span(extent.Start, 0), Path: name}}
	for i := p.mappingFrom(extent.Start); i < len(p.Mappings) && p.Mappings[i].Start < extent.End; i++ {
		mapping := &p.Mappings[i]
		segment, ok := image.SegmentIn(mapping.Range)
		if start := image.Placed(segment).Start; ok && mapping.Start < start+mem.Addr(segment.FileSize) {
			mapping.Path, mapping.FileOffset = name, int64(segment.Offset)+int64(mapping.Start.Sub(start))
			own = append(own, *mapping)
		}
	}
	return p.newModule(own, image)
}
