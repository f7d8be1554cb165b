package hserr

import (
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/threads"
)

// collection matches the operations in which the VM's thread collects garbage.
var collection = regexp.MustCompile(`: (\w*Collect|ParallelGC|G1|CGC_|CMS_|[ZX](Mark|Relocate)|Shenandoah)`)

// explainCollection notes whether the thread that crashed was collecting garbage, and what it had in hand.
func (l *Log) explainCollection(crash *model.Crash) {
	name := crash.Thread.Name
	// JDK 8 lists these only by their class.
	crash.InCollector = gc.IsCollectorThread(name) || name == "GCTaskThread" || name == "ConcurrentGCThread" ||
		name == threads.VMThreadName && collection.MatchString(l.lines.value("VM_Operation ("))
	if crash.InCollector = crash.InCollector && gc.MayWorkOnObjects(functionsOfVM(crash.Thread)); crash.InCollector {
		crash.HeapClues = readHeapClues(l.lines)
	}
}

// functionsOfVM names a thread's frames in the JVM's library, from the one at fault on.
func functionsOfVM(thread *model.Thread) (names []string) {
	if thread.AtFault == nil {
		return nil
	}
	for _, call := range thread.Frames[*thread.AtFault:] {
		if isVM(strings.ToLower(call.Module)) && !call.Inlined {
			names = append(names, call.Function)
		}
	}
	return names
}

var (
	describedRegister = regexp.MustCompile(`^(\w{2,3}) ?= ?(0x[0-9a-f]+) (.*)`)
	describedObject   = regexp.MustCompile(`^\{(0x[0-9a-f]+)\} - klass: '([^']+)'`)
	// unfinishedField is the line of a reference whose value the VM did not get to print.
	unfinishedField = regexp.MustCompile(`^-.* '([^']+)' '[L\[][^']*' @\d+$`)
)

// readHeapClues reads "Register to memory mapping". The VM goes on, or gives up, with a note wherever it faults in that.
func readHeapClues(log lines) (clues []model.HeapClue) {
	const mostLines, mostClues = 2000, 3
	_, section, _ := log.find("Register to memory mapping:")
	var register, object model.HeapClue
	var class, previous string
	add := func(clue model.HeapClue) {
		if clue.Addr != 0 && len(clues) < mostClues && !slices.ContainsFunc(clues, func(c model.HeapClue) bool { return c.Addr == clue.Addr }) {
			clues = append(clues, clue)
		}
	}
	address := func(text string) mem.Addr { addr, _, _ := cutHex(text); return addr }
	for _, line := range section[:min(len(section), mostLines)] {
		if line = squeezed(line); prefix.Any(line, "Top of Stack", "Stack:", "Stack slot to memory mapping", "Registers:") {
			break
		}
		if found := describedRegister.FindStringSubmatch(line); found != nil {
			register, object = model.HeapClue{Register: found[1], Addr: address(found[2])}, model.HeapClue{}
		} else if found := describedObject.FindStringSubmatch(line); found != nil {
			object, class = model.HeapClue{Register: register.Register, Addr: address(found[1])}, strings.ReplaceAll(found[2], "/", ".")
		} else if strings.HasPrefix(line, "[error occurred during error reporting") {
			if field := unfinishedField.FindStringSubmatch(previous); field != nil {
				object.Field = class + "." + field[1]
				add(object)
			} else if strings.HasSuffix(strings.TrimSuffix(previous, ":"), " is an oop") {
				add(register)
			}
		}
		if line != "" {
			previous = line
		}
	}
	return clues
}
