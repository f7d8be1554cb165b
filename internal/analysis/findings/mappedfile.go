package findings

import (
	"fmt"
	"path"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

// explains returns the one finding of a rule that says why the crashed thread faulted.
func (e *Evidence) explains(kind model.FindingKind, summary, next string, evidence ...string) []Finding {
	finding := Finding{Kind: kind, Summary: summary, Evidence: evidence, Next: next, Bearing: ExplainsFault, lastResort: true}
	if thread := e.Crash.Thread; thread != nil {
		finding.Threads = []*model.Thread{thread}
	}
	return []Finding{finding}
}

// mappedFile finds a fault in a mapped file, or in a library whose file was overwritten.
func mappedFile(e *Evidence) []Finding {
	at, signal := &e.Crash.Address, e.Crash.Signal
	mapping := at.Mapping
	switch {
	case mapping != nil && mapping.Path != "" && signal.FoundNoPage():
		return e.missingPage()
	case signal.FoundNoPage() && signal.Code != 0 && e.Target.OS == "linux" && at.Overwritten == nil: // elsewhere it has other causes too
		return e.explains(model.FindingMappedFile, "a mapped file was probably cut short, or its file system is full",
			"Find the file in a core, or in the memory map of the whole log. "+replaceByRenaming)
	case at.Overwritten != nil:
		summary := "the library " + at.Overwritten.Path + " was " + probablyUnless(at.Overwritten.Proven) + "overwritten while it was loaded"
		evidence := "Writing the file anew undid the dynamic linker's work on it, so its calls and variables lead nowhere."
		if !at.Overwritten.Proven {
			evidence = "That is not proved. Writing the file anew would undo the dynamic linker's work on it, and so explain this fault."
		}
		return e.explains(model.FindingMappedFile, summary, replaceByRenaming, evidence)
	case mapping != nil && mapping.Path != "" && !mapping.Library && !mapping.Write && signal.Name == "SIGSEGV" && signal.Access == arch.AccessWrite:
		return e.explains(model.FindingMappedFile, "the file "+mapping.Path+" is mapped read-only",
			"Map the file for writing, or give that code a copy of the data.", e.placeInFile())
	case at.Below != nil && at.Below.Path != "" && !at.Below.Library && at.Buffer == nil && at.Unloaded == nil && e.isOverrun():
		below := at.Below
		return e.explains(model.FindingMappedFile, "the address is just past the end of the mapping of "+below.Path,
			"Check the length or index that the marked frame uses. A file that has grown must be mapped again.",
			fmt.Sprintf("The mapping has %s, and ends at offset %d of the file.", model.ByteSize(int64(below.Size())), below.FileOffset+int64(below.Size())))
	default:
		return nil
	}
}

const replaceByRenaming = "Never write over a file that is in use, as cp does: write a new file and rename it, or stop the process first."

func probablyUnless(proven bool) string {
	if proven {
		return ""
	}
	return "probably "
}

func (e *Evidence) offsetInFile() int64 {
	mapping := e.Crash.Address.Mapping
	return mapping.FileOffset + int64(e.Crash.Signal.Addr.Sub(mapping.Start))
}

func (e *Evidence) placeInFile() string {
	mapping, offset := e.Crash.Address.Mapping, e.offsetInFile()
	place := fmt.Sprintf("The address is at offset %d (%#x) of %s", offset, offset, mapping.Path)
	if mapping.Deleted && !isCounterFile(mapping.Path) && !isNameless(mapping.Path) { // a crash handler deletes the counters
		place += ", which has been deleted or replaced"
	}
	return place + "."
}

func isCounterFile(file string) bool {
	return strings.HasPrefix(path.Base(path.Dir(file)), "hsperfdata_")
}

// hugePages is the path that Linux makes up for anonymous ones.
const hugePages = "/anon_hugepage"

// isNameless knows the paths that Linux makes up for shared memory.
func isNameless(file string) bool {
	return strings.HasPrefix(file, "/memfd:") || strings.HasPrefix(file, "/SYSV") || file == "/dev/zero" || file == hugePages
}

// missingPage explains a bus error. The kernel does not say whether the page was past the end of
// its file, or could not be given room. Only a write needs room, except in a file system in memory.
func (e *Evidence) missingPage() []Finding {
	at, offset := &e.Crash.Address, e.offsetInFile()
	file, evidence := at.Mapping.Path, []string{e.placeInFile()}
	inMemory := strings.HasPrefix(file, "/dev/shm/") || strings.HasPrefix(file, "/run/")
	needsRoom := inMemory || e.Crash.Signal.Access == arch.AccessWrite
	full, ended := inMemory, at.FileSize != nil && *at.FileSize <= offset
	if at.FileSize != nil {
		full = needsRoom && !ended
		evidence = append(evidence, fmt.Sprintf("The file that has this path here is %d bytes long, but it may be another.", *at.FileSize))
	}
	found := func(summary, next string) []Finding {
		return e.explains(model.FindingMappedFile, summary, next, evidence...)
	}
	switch {
	case file == hugePages || strings.HasPrefix(file, "/dev/hugepages/") && !ended:
		return found("probably no huge page was left for "+file, "Raise vm.nr_hugepages and the container's limit on huge pages, or run without them.")
	case isNameless(file):
		return found("the shared memory "+file+" was probably cut short", "Give it its full size before it is used, and let no process shrink it.")
	case full:
		evidence = append(evidence, "The other cause of this error is a file that was cut short while it was mapped.")
		next := "Check the free space and any quota of " + path.Dir(file) + " where the process ran."
		if inMemory {
			next += " Docker gives /dev/shm 64 MB, unless --shm-size says more."
		}
		return found("the file system of the mapped file "+file+" is probably full", next)
	}
	if needsRoom && !ended {
		evidence = append(evidence, "A full file system gives the same error.")
	}
	switch extension := path.Ext(file); {
	case isCounterFile(file):
		return found("the runtime's file of counters, "+file+", was probably cut short",
			"Don't share that folder between containers, whose pids collide, and keep room in it. -XX:+PerfDisableSharedMem does without the file.")
	case at.Mapping.Library || at.Mapping.Execute || extension == ".jar" || extension == ".dll" || extension == ".exe" || extension == ".so":
		return found("the mapped file "+file+" was probably overwritten or cut short while in use", replaceByRenaming)
	default:
		return found(fmt.Sprintf("the mapped file %s was probably cut short before offset %d", file, offset),
			"Find what truncates or rewrites the file while it is mapped, or maps more than it holds. If nothing does, look for I/O errors in dmesg.")
	}
}
