package process

import (
	"debug/elf"
	"slices"
	"sync"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
)

// File is a file of the target that is not a module, such as an assembly or its symbols.
type File struct {
	// Path is where the file was found on this machine.
	Path string
	// Data is read-only, and valid until the process is closed.
	Data []byte
}

// Files gives a runtime the target's other files.
type Files interface {
	// OpenFile finds the regular file that the target knew as path: in a live process's own root, under
	// the sysroot, by name in the symbol folders, and at the old path. Accept judges each candidate's
	// identity and says how a wrong one differs; it must keep none of a refused candidate's bytes.
	//
	// From then on, Memory reads from this file the pages of it that a core left out. Until then they
	// fault with mem.FileMissing, unless the core holds enough other pages to tell the right file from another.
	// The error is a *locate.NotFoundError.
	OpenFile(path string, accept func(data []byte) error) (*File, error)
	// OpenMemory returns a file that lies in the target's memory.
	OpenMemory(within mem.Range) ([]byte, error)
	// Use must be given each slice of such files that an answer depends on. A pack holds only those,
	// and there Use reports false for any other, whose bytes are not the file's.
	Use(part []byte) bool
}

// foundFiles implements Files by searching this machine.
type foundFiles struct {
	process *Process

	proving sync.Mutex
	mutex   sync.RWMutex
	// byPath holds nil for a file that could not prove itself.
	byPath map[string]*File
}

func (f *foundFiles) OpenFile(path string, accept func(data []byte) error) (*File, error) {
	p := f.process
	query := locate.Query{Paths: []string{path}, Accept: func(file *locate.File) error { return accept(file.Data) }}
	if i := slices.IndexFunc(p.Mappings, func(m Mapping) bool { return m.Path == path }); i >= 0 {
		query.Exact = p.handles(p.Mappings[i])
	}
	found, err := p.origin.Finder.Find(query)
	if err != nil {
		return nil, err
	}
	file := &File{Path: found.Path, Data: found.Data}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.byPath[path] = file
	return file, nil
}

func (f *foundFiles) OpenMemory(within mem.Range) ([]byte, error) {
	return f.process.Memory.Bytes(within.Start, int(within.Size()))
}

func (f *foundFiles) Use([]byte) bool { return true }

func (p *Process) handles(mapping Mapping) []string {
	if p.origin.Handles == nil {
		return nil
	}
	return p.origin.Handles(mapping)
}

// ViewFile answers a read that a core could not, from the file mapped there. The fault is the core's own.
func (p *Process) ViewFile(fault *mem.Fault, size int) ([]byte, error) {
	addr := fault.Addr
	mapping, ok := p.MappingAt(addr)
	if !ok || mapping.Path == "" || !mapping.Read {
		return nil, fault
	}
	fault.File = mapping.Path
	data, constant := p.mappedFile(mapping, addr)
	// A core saves the pages that the process changed, so a file can't stand in for those that were cut off.
	if fault.Reason == mem.CutOff && !constant {
		return nil, fault
	}
	if data == nil {
		if fault.Reason != mem.CutOff {
			fault.Reason = mem.FileMissing
		}
		return nil, fault
	}
	offset := uint64(mapping.FileOffset) + uint64(addr-mapping.Start)
	if offset >= uint64(len(data)) {
		return nil, fault
	}
	data = data[offset:]
	return data[:min(uint64(size), uint64(len(data)), uint64(min(mapping.End, fault.Resume)-addr))], nil
}

// mappedFile returns the identified file of a mapping, if any, and whether the process can't have changed it at addr.
func (p *Process) mappedFile(mapping Mapping, addr mem.Addr) (data []byte, constant bool) {
	if m := p.elfAt(addr); m != nil && m.module.Path == mapping.Path {
		file := m.binary.get().elf
		if file == nil {
			return nil, false
		}
		segment, ok := m.image.SegmentIn(mapping.Range)
		return file.Data, ok && segment.Flags&elf.PF_W == 0 && !mapping.Write
	}
	if file := p.files.mapped(mapping.Path); file != nil {
		return file.Data, !mapping.Write
	}
	return nil, false
}
