package hserr

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// Assemblies implements vm.LogDetails.
func (l *Log) Assemblies() (model.Loaded, []model.Gap) { return model.Loaded{}, nil }

// BuildOf implements vm.LogDetails. The line "vm_info" is one constant of the JVM's library, with the time of its build.
func (l *Log) BuildOf(library vm.LoggedLibrary) (release, build string) {
	if !isVM(library.Name) {
		return "", ""
	}
	if info := l.lines.value("vm_info:"); strings.Contains(info, "built on") {
		build = info
	}
	return l.header.version.Build, build
}

// Core implements vm.LogDetails.
func (l *Log) Core() vm.LoggedCore {
	for _, line := range l.lines[:min(len(l.lines), mostHeaderLines)] {
		text := squeezed(strings.TrimSpace(strings.TrimPrefix(line, "#")))
		if hasWords(text, "No core dump") || hasWords(text, "Failed to write core dump") || hasWords(text, "CreateCoredumpOnCrash turned off") {
			return vm.LoggedCore{Disabled: true}
		}
		location, found := afterWords(text, "Default location:")
		if !found || !hasWords(text, "Core dump") {
			continue
		}
		if _, command, piped := strings.Cut(location, `"`); piped {
			handler, _ := cutField(strings.TrimPrefix(command, "|"))
			return vm.LoggedCore{Handler: baseName(strings.TrimSuffix(handler, `"`))}
		}
		location, _, _ = strings.Cut(location, " (") // a limit on its size
		return vm.LoggedCore{Path: location}
	}
	return vm.LoggedCore{}
}
