package loader

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// bundleOf returns the file of which an image is only a part, as in a program that mkbundle made, or "".
func (f *Files) bundleOf(image *Image) string {
	if mapping, ok := f.process.MappingAt(image.Data.Start); ok && !f.IsMapped(image) && mapping.Path != "" && mapping.Path[0] != '[' {
		return mapping.Path
	}
	return ""
}

// openBundled finds the file for an image whose bytes the core left out.
func (f *Files) openBundled(image *Image) ([]byte, error) {
	mapping, _ := f.process.MappingAt(image.Data.Start)
	if _, err := f.findBundle(mapping, append(f.loaded(), image)); err != nil {
		return nil, err
	}
	return f.process.OpenMemory(image.Data)
}

// findBundle accepts a file that has each of a mapping's images in its place, and returns the mapping's offset in it.
// The program's build id is that of the runtime, and most of its assemblies are the same in the next build too.
func (f *Files) findBundle(mapping process.Mapping, images []*Image) (offset int64, err error) {
	_, err = f.process.OpenFile(mapping.Path, func(data []byte) error {
		if offset = mapping.FileOffset; offset == 0 && f.process.ModuleAt(mapping.Start) == nil {
			offset = f.payloadOffset(data, mapping.Size())
		}
		for _, image := range images {
			if !mapping.Contains(image.Data.Start) {
				continue
			}
			start := offset + int64(image.Data.Start.Sub(mapping.Start))
			if start >= 0 && start <= int64(len(data))-int64(image.Data.Size()) {
				if _, err := f.identify(image, data[start:][:image.Data.Size()]); err == nil {
					continue
				}
			}
			return fmt.Errorf("it is another build: it lacks the target's %s, or has it elsewhere", path.Base(image.Path))
		}
		return nil
	})
	return offset, err
}

// payloadOffset returns where a mapping of some size starts that holds what mkbundle --simple has appended to
// a runtime, or zero for any other file. The payload ends at a directory, whose offset stands before a final mark.
func (f *Files) payloadOffset(data []byte, size mem.Offset) int64 {
	rest, marked := bytes.CutSuffix(data, []byte("xmonkeysloveplay"))
	if !marked || len(rest) < 8 {
		return 0
	}
	directory := mem.Addr(binary.LittleEndian.Uint64(rest[len(rest)-8:]))
	return int64(directory.AlignUp(f.pageSize()).Add(-size))
}

// NameMappings gives the mappings of assemblies their files, in a core that lists none.
func (l *Loader) NameMappings() {
	p, images := l.Files.process, l.AllImages()
	for _, image := range images {
		mapping, ok := p.MappingAt(image.Data.Start)
		switch {
		case !ok || image.Dynamic() || mapping.Path != "" || mapping.Write: // bytes from the program are copied
		case l.Files.fills(image, mapping):
			p.NameMapping(mapping.Start, image.Path, 0)
		case p.Executable != nil:
			mapping.Path = p.Executable.Path
			offset, err := l.Files.findBundle(mapping, images)
			if err != nil { // it is met again when an assembly is needed
				offset = 0
			}
			p.NameMapping(mapping.Start, mapping.Path, offset)
		}
	}
}
