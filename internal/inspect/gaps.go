package inspect

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/report"
)

const fixMissingFile = "copy the target's files here, and name their folder with --sysroot or --symbols"

// header returns the header of an answer that shows these threads.
// Call it last, since reading finds gaps.
func (now *instant) header(threads []*thread) report.Header {
	gaps := slices.Concat(now.openingGaps(), now.missingFiles(threads), now.locks.gaps(), now.stallGaps())
	if now.crash == nil { // threads pile up behind one that has crashed, and only locks then speaks of deadlocks
		gaps = append(gaps, now.unownedGaps()...)
	}
	if now.snapshot != nil {
		gaps = append(gaps, now.snapshot.Gaps()...)
	}
	return newHeader(slices.Concat(gaps, incompleteStacks(threads)))
}

func newHeader(gaps []report.Gap) report.Header {
	seen := map[report.Gap]bool{}
	return report.NewHeader(slices.DeleteFunc(gaps, func(gap report.Gap) bool {
		repeated := seen[gap]
		seen[gap] = true
		return repeated
	}))
}

// openingGaps lists what every answer about the target lacks.
func (t *Target) openingGaps() []report.Gap {
	gaps := slices.Concat(t.process.Gaps, t.process.FileGaps())
	if t.runtimeErr != nil {
		gaps = append(gaps, report.Gap{What: "managed threads and frames", Why: t.runtimeErr.Error(), Fix: fixFor(t.runtimeErr)})
	}
	return gaps
}

// missingFiles names the libraries that the stacks pass through, and that could not be read.
func (now *instant) missingFiles(threads []*thread) []report.Gap {
	var gaps []report.Gap
	seen := map[*process.Module]bool{nil: true}
	for _, th := range threads {
		if th.stack == nil {
			continue
		}
		for i := range th.stack.Frames {
			frame := &th.stack.Frames[i]
			if frame.Code != nil {
				continue
			}
			if module := now.process.ModuleAt(frame.LookupPC()); !seen[module] {
				seen[module] = true
				if err := module.Missing(); err != nil {
					gaps = append(gaps, missingModule(module, err))
				}
			}
		}
	}
	return gaps
}

func missingModule(module *process.Module, err error) report.Gap {
	return report.Gap{What: "the code and names of " + module.Name, Why: err.Error(), Fix: fixMissingFile}
}

// incompleteStacks makes one gap of all the stacks that end for the same kind of reason.
func incompleteStacks(threads []*thread) []report.Gap {
	threads = filter(threads, func(th *thread) bool { return th.problem() != nil })
	if len(threads) == 0 {
		return nil
	}
	var kinds []string
	numbers, byKind := regexp.MustCompile(`0x[0-9a-f]+|\d+`), map[string][]*thread{}
	for _, th := range threads {
		kind := numbers.ReplaceAllString(th.problem().Error(), "")
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], th)
	}
	gaps := make([]report.Gap, len(kinds))
	for i, kind := range kinds {
		alike := byKind[kind]
		err := alike[0].problem()
		gaps[i] = report.Gap{What: "part of the stack of " + alike[0].Label(), Why: err.Error(), Fix: fixFor(err)}
		if len(alike) > 1 {
			gaps[i].What = fmt.Sprintf("part of the stacks of %d threads (%s)", len(alike), someLabels(alike))
			gaps[i].Why = "in the first, " + gaps[i].Why
		}
	}
	return gaps
}

func someLabels(threads []*thread) string {
	const most = 3
	var labels []string
	for _, th := range threads[:min(len(threads), most)] {
		labels = append(labels, th.Label())
	}
	if len(threads) > most {
		labels = append(labels, "…")
	}
	return strings.Join(labels, ", ")
}

// fixFor says what would have kept a read from failing, if anything.
func fixFor(err error) string {
	fault, ok := errors.AsType[*mem.Fault](err)
	switch {
	case errors.Is(err, fs.ErrNotExist), ok && fault.Reason == mem.FileMissing:
		return fixMissingFile
	case ok && fault.Reason == mem.CutOff:
		return "get the whole core; see `ulimit -c`, the free disk space and systemd-coredump's size limits"
	case ok && fault.Reason == mem.Uncopied:
		return "take the core with `corewalk capture`"
	case ok && fault.Reason == mem.Withheld:
		return "use the core"
	case ok && fault.Reason == mem.NotDumped:
		return "use a full core, written with the default /proc/PID/coredump_filter or a wider one"
	default:
		return ""
	}
}
