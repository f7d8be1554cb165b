package libc

import (
	"debug/elf"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
)

// IsOverwritten reports whether a library's file was written anew while it was loaded. Truncating a file drops even
// the private copies of its pages, so the addresses in its dynamic section are again those of the file.
func IsOverwritten(p *process.Process, module *process.Module) bool {
	i := slices.IndexFunc(p.Modules, (*process.Module).IsCLibrary)
	if i < 0 || module == p.Executable || module.Path == process.VDSOName { // a running program can't be opened for writing
		return false
	}
	// The C library shows that this linker relocates the section, and that the target has saved such pages.
	holds := func(memory *mem.Memory) bool {
		relocated, known := isRelocated(memory, module)
		if relocated || !known {
			return false
		}
		relocated, _ = isRelocated(memory, p.Modules[i])
		return relocated
	}
	return holds(p.Memory.Search()) && holds(p.Memory.Metadata())
}

// HasForeignHeader reports whether the header in a library's memory is that of a file with another layout, which was copied over its own.
func HasForeignHeader(p *process.Process, module *process.Module) bool {
	misplaces := func(memory *mem.Memory) bool {
		image, err := elfimage.ReadImage(memory, module.Start)
		if err != nil {
			return false
		}
		section, ok := image.Segment(elf.PT_DYNAMIC)
		addr := image.Placed(section).Start
		mapping, _ := p.MappingAt(addr)
		return ok && (mapping.Path != module.Path || uint64(mapping.FileOffset)+uint64(addr-mapping.Start) != section.Offset)
	}
	first, _ := p.MappingAt(module.Start)
	return !p.UnlistedFiles && module != p.Executable && first.Path == module.Path && misplaces(p.Memory.Search()) && misplaces(p.Memory.Metadata())
}

func isRelocated(memory *mem.Memory, module *process.Module) (relocated, known bool) {
	image, err := elfimage.ReadImage(memory, module.Start)
	if err != nil || module.Bias == 0 {
		return false, false
	}
	if section, ok := image.Segment(elf.PT_DYNAMIC); !ok || section.Flags&elf.PF_W == 0 {
		return false, false
	}
	dynamic, err := image.Dynamic(memory)
	if err != nil {
		return false, false
	}
	strings := mem.Addr(dynamic.Value(elf.DT_STRTAB))
	return module.Contains(strings), module.Contains(strings) || strings != 0 && module.Contains(strings.Add(module.Bias))
}
