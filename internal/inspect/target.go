// Package inspect opens a target and answers questions about it. Each question is a method of Target,
// in a file of its own, which reads what it needs through observe.
package inspect

import (
	"context"
	"errors"

	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/live"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// Source names a target: a file, or if Path is empty, a running process.
type Source struct {
	Path string
	PID  int
	// Files says where to look for the target's libraries and symbols.
	Files process.Options
	// ForStacks says that the question will name every frame, so that work on that can start early.
	ForStacks bool
	// Progress, if set, is told of long work.
	Progress report.Progress
}

// Target is an open core, pack or process, with its runtime if it has one.
type Target struct {
	process  *process.Process
	walker   *unwind.Walker
	progress report.Progress
	// runtime is nil for a native process, and when runtimeErr says why it can't be read.
	runtime    vm.Runtime
	runtimeErr error
	// pauseLog may be nil.
	pauseLog *PauseLog
}

// Open opens a target. It does not pause a running process.
func Open(ctx context.Context, source Source) (*Target, error) {
	p, err := openProcess(ctx, source)
	if err != nil {
		return nil, err
	}
	if source.ForStacks && p.Kind == report.TargetCore { // a live process needs the cores for a short pause
		p.ReadLinesAhead()
	}
	t := newTarget(p, source.Progress)
	t.pauseLog, _ = ctx.Value(pauseLogKey{}).(*PauseLog)
	return t, nil
}

func openProcess(ctx context.Context, source Source) (*process.Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	source.Files.Progress = source.Progress
	if source.Path == "" {
		return live.Open(source.PID, source.Files)
	}
	return core.Open(source.Path, source.Files)
}

func newTarget(p *process.Process, progress report.Progress) *Target {
	t := &Target{process: p, walker: unwind.New(p), progress: progress}
	for _, open := range runtimes() {
		runtime, err := open(p)
		if err == nil {
			t.runtime, t.runtimeErr = runtime, nil
			break
		}
		if !errors.Is(err, vm.ErrAbsent) {
			t.runtimeErr = err
		}
	}
	return t
}

// Finish adds to an answer what holds for all the reading of the target. Call it last.
func (t *Target) Finish(answer report.TargetAnswer) {
	header := answer.Editable()
	if runtime := t.info().Runtime; runtime != nil && runtime.NewerThanTested {
		header.Warnings = append(header.Warnings, runtime.Title()+" is newer than any release that corewalk was tested on. "+
			"It was read by what it says of its own structures, which may not show all that has changed.")
	}
	running, ok := t.process.Backend.(process.Live)
	if !ok {
		return
	}
	pauses := running.Pauses()
	header.AddPauses(pauses.Count, pauses.Total)
	if running.Ended() {
		header.Gaps = append(header.Gaps, report.Gap{
			What: "what was still to be read after the pause", Why: "the process has exited, or started another program",
			Fix: "for a process that may not last, run `corewalk capture` first",
		})
	}
}

// Close releases the target. Answers stay valid.
func (t *Target) Close() error {
	if running, ok := t.process.Backend.(process.Live); ok && t.pauseLog != nil {
		t.pauseLog.add(running.Pauses())
	}
	return t.process.Close()
}

// info is the "target" key of an answer.
func (t *Target) info() report.Target {
	p := t.process
	info := report.Target{Kind: p.Kind, PID: p.PID, Arch: p.CPU.Name, OS: p.OS}
	if p.Executable != nil {
		info.Executable = p.Executable.Path
	}
	if t.runtime != nil {
		info.Runtime = new(t.runtime.Info())
	}
	return info
}
