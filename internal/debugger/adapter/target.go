package adapter

import (
	"fmt"
	"os"
	"path/filepath"

	"corewalk/internal/process"
	"corewalk/internal/render/text"
	"corewalk/internal/source"
)

// Resolver reads a target as the command line would.
type Resolver func(target string, files process.Options) (source.Spec, error)

func (s *server) openTarget(arguments attachArguments) error {
	target := string(arguments.Target)
	if inCwd := filepath.Join(arguments.Cwd, target); !filepath.IsAbs(target) {
		if _, err := os.Stat(inCwd); err == nil {
			target = inCwd
		}
	}
	spec, err := s.resolve(target, process.Options{Sysroot: arguments.Sysroot, Symbols: arguments.Symbols})
	if err != nil {
		return err
	}
	if s.record, err = openRecorded(s.ctx, spec); err != nil {
		return err
	}
	s.target, s.stop = target, s.record.initialStop()
	folders := arguments.Symbols
	if spec.Path != "" {
		folders = append(folders, filepath.Dir(spec.Path))
	} else if cwd, err := os.Readlink(fmt.Sprintf("/proc/%d/cwd", spec.PID)); err == nil {
		folders = append(folders, cwd)
	}
	s.open(s.record, func() { _ = s.record.Close() }, arguments.commonArguments, folders...) // it was only read
	return nil
}

// tellOfTarget puts the triage in the editor's console, and stops at the thread that matters.
func (s *server) tellOfTarget() {
	printer := text.NewPrinter(textStream(&s.out, "console"), text.Options{})
	printer.Triage(s.record.Triage, s.target)
	printer.Pauses(s.record.Triage.Header)
	printer.Warnings(s.record.Triage.Warnings)
	printer.Gaps(s.record.Triage.Gaps)
	_ = printer.Flush() // the output keeps its own error
	s.tellOfStop()
}

// tellOfLocals says, once each, why a target's variables lack names or values.
func (s *server) tellOfLocals() {
	for ; s.record != nil && s.notesTold < len(s.record.Notes); s.notesTold++ {
		s.say("console", "%s", s.record.Notes[s.notesTold])
	}
}
