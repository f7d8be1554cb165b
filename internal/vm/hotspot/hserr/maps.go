package hserr

import (
	"sort"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// memoryMap is the section "Dynamic libraries". On Linux it is /proc/self/maps; elsewhere it lists only libraries.
type memoryMap struct {
	mappings  []process.Mapping
	libraries []vm.LoggedLibrary
	// byName has the index of the library with each name, or -1 if there are several.
	byName map[string]int
	// executable and vm are paths, or empty.
	executable, vm string
}

// Mappings implements vm.Log.
func (l *Log) Mappings() []process.Mapping { return l.memoryMap().mappings }

// Libraries implements vm.Log.
func (l *Log) Libraries() []vm.LoggedLibrary { return l.memoryMap().libraries }

func (l *Log) readMemoryMap() *memoryMap {
	m := &memoryMap{byName: map[string]int{}}
	section := l.lines.after("Dynamic libraries:")
	for _, line := range section {
		if strings.HasPrefix(line, "0x") {
			m.addListed(line)
		} else if mapping, ok := readMapping(line); ok {
			if m.mappings == nil { // most of the lines that remain are mappings
				m.mappings = make([]process.Mapping, 0, len(section))
			}
			m.mappings = append(m.mappings, mapping)
		} else {
			break
		}
	}
	m.addMapped()
	for i, library := range m.libraries {
		if _, seen := m.byName[library.Name]; seen {
			i = -1
		}
		m.byName[library.Name] = i
		name := strings.ToLower(library.Name)
		if isVM(name) {
			m.vm = library.Path
		} else if m.executable == "" && (strings.HasSuffix(name, ".exe") || name == "java" ||
			m.mappings != nil && !strings.Contains(name, ".so") && strings.HasPrefix(library.Path, "/") && isProgram(m.mappings, library)) {
			m.executable = library.Path
		}
	}
	return m
}

// isProgram tells the executable from a library with an odd name, such as one unpacked to a temporary file,
// by the C heap, which the kernel puts next after it.
func isProgram(mappings []process.Mapping, library vm.LoggedLibrary) bool {
	next := sort.Search(len(mappings), func(i int) bool { return mappings[i].Start >= library.End })
	for _, mapping := range mappings[next:] {
		if mapping.Path != "" {
			return mapping.Path == "[heap]"
		}
	}
	return false
}

func isVM(name string) bool {
	return name == "libjvm.so" || name == "libjvm.dylib" || name == "jvm.dll"
}

// readMapping reads such as "7f10000-7f11000 r-xp 00001000 fe:00 314792   /usr/lib/libz.so".
func readMapping(line string) (mapping process.Mapping, ok bool) {
	var rest, access, offset string
	if mapping.Range, rest, ok = cutRange(line); !ok {
		return mapping, false
	}
	access, rest = cutField(strings.TrimSpace(rest))
	offset, rest = cutField(rest)
	fileOffset, _, ok := cutHex(offset)
	if !ok || len(access) != len("rwxp") {
		return mapping, false
	}
	mapping.Read, mapping.Write, mapping.Execute, mapping.FileOffset = access[0] == 'r', access[1] == 'w', access[2] == 'x', int64(fileOffset)
	inode, rest := cutField(afterFields(rest, 1)) // after the device
	mapping.Inode, _ = strconv.ParseUint(inode, 10, 64)
	mapping.Path, mapping.Deleted = strings.CutSuffix(rest, "(deleted)")
	mapping.Path = strings.TrimSpace(mapping.Path)
	return mapping, true
}

// addListed reads "0x10000000 - 0x10020000  C:\app\shop.dll", or on macOS and Solaris a line that may have no end.
func (m *memoryMap) addListed(line string) {
	within, path, ok := cutRange(line)
	if !ok || !strings.HasPrefix(path, " ") && !strings.HasPrefix(path, "\t") {
		within.Start, path, _ = cutHex(line)
		within.End = within.Start
	}
	if path = strings.TrimSpace(path); path != "" {
		m.libraries = append(m.libraries, vm.LoggedLibrary{Range: within, Name: baseName(path), Path: path})
	}
}

// addMapped finds the libraries among the mappings: files that are mapped from their start on, and in part as code.
func (m *memoryMap) addMapped() {
	var library vm.LoggedLibrary
	listed := false
	for _, mapping := range m.mappings {
		switch {
		case mapping.Path == "":
			continue
		case mapping.Path != library.Path || mapping.FileOffset == 0 && mapping.Start != library.End:
			library, listed = vm.LoggedLibrary{Range: mapping.Range, Name: baseName(mapping.Path), Path: mapping.Path}, mapping.FileOffset != 0
			if listed {
				library.Path = ""
				continue
			}
		}
		if library.End = mapping.End; listed {
			m.libraries[len(m.libraries)-1].End = mapping.End
		} else if mapping.Execute {
			m.libraries, listed = append(m.libraries, library), true
		}
	}
}

// libraryNamed returns nil unless just one has the name.
func (m *memoryMap) libraryNamed(name string) *vm.LoggedLibrary {
	if i, ok := m.byName[name]; ok && i >= 0 {
		return &m.libraries[i]
	}
	return nil
}

func (m *memoryMap) libraryAt(addr mem.Addr) *vm.LoggedLibrary {
	for i := range m.libraries {
		if m.libraries[i].Contains(addr) {
			return &m.libraries[i]
		}
	}
	return nil
}
