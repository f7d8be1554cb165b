// Package proc is the source for a process: a running one, a core or a pack. It pauses the process, walks
// its stacks, asks its runtime, and returns the findings as package model's data.
package proc

import (
	"context"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/input"
	"corewalk/internal/process/live"
	"corewalk/internal/source"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// Source is an open core, pack or process.
type Source struct {
	process  *process.Process
	walker   *unwind.Walker
	progress model.Progress
	// runtime is vm.None for a native process, and when runtimeErr says why it can't be read.
	runtime    vm.Runtime
	runtimeErr error
	// whole is nil unless a pack is being recorded, and then the target itself.
	whole *process.Process
	// latest is set by a snapshot of a running process for which health was asked.
	latest *sighting
}

var _ source.Source = (*Source)(nil)

// Format is that of cores and packs.
func Format() source.Format { return source.Format{Limit: core.Limit, Open: openFile} }

// Attach opens a running process, and does not pause it.
func Attach(spec source.Spec) (source.Source, error) {
	spec.Files.Progress = spec.Progress
	open := live.Open
	if spec.ForMemory {
		open = live.OpenToMeasure
	}
	p, err := open(spec.PID, spec.Files)
	if err != nil {
		return nil, err
	}
	return New(p, spec.Progress), nil
}

func openFile(_ context.Context, spec source.Spec, file *input.File) (source.Source, error) {
	spec.Files.Progress = spec.Progress
	p, err := core.Read(file, spec.Files)
	if err != nil {
		return nil, err
	}
	if spec.ForStacks && p.Kind == model.TargetCore {
		p.ReadStacksAhead()
		p.ReadLinesAhead()
	}
	return New(p, spec.Progress), nil
}

// New returns the source for an open process, which it then owns.
func New(p *process.Process, progress model.Progress) *Source {
	s := &Source{process: p, progress: progress}
	s.runtime, s.runtimeErr = findRuntime(p)
	s.walker = unwind.New(p, func(call *model.Frame, module *process.Module) {
		libc.Classify(call)
		s.runtime.Classify(call, module)
	})
	return s
}

// Target implements source.Source.
func (s *Source) Target() model.Target {
	p := s.process
	target := model.Target{Kind: p.Kind, PID: p.PID, Arch: p.CPU.Name, OS: p.OS, Warnings: p.FileWarnings()}
	if p.Executable != nil {
		target.Executable = p.Executable.Path
	}
	if runtime := s.runtime.Info(); runtime.Name != "" {
		target.Runtime = &runtime
	}
	return target
}

// Paused implements source.Source.
func (s *Source) Paused() (_ *model.Pauses, gaps []model.Gap) {
	running, ok := s.process.Backend.(process.Live)
	if !ok {
		return nil, nil
	}
	if running.Ended() {
		why := model.Because("the process has exited, or started another program", model.FixShortLived)
		gaps = []model.Gap{{What: "what was still to be read after the pause", Why: why}}
	}
	return new(running.Pauses()), gaps
}

// Close implements source.Source. What was read stays valid.
func (s *Source) Close() error { return s.process.Close() }

// refuseIfPack returns the error for a question that needs more than a pack holds.
func (s *Source) refuseIfPack(why string) error {
	if s.process.Kind == model.TargetPack {
		return model.Unsupported(why, model.FixUseCore)
	}
	return nil
}
