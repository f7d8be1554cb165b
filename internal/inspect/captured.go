package inspect

import (
	"context"
	"fmt"
	"os"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/live"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/spill"
)

// capturedSource is a private core of a running process, which it presents as that process.
type capturedSource struct {
	source.Source
	captured live.Captured
}

// openCaptured copies a running process into a file that has no name, so that it is paused only once, and
// nothing is left behind however corewalk ends.
func openCaptured(ctx context.Context, spec source.Spec, space *spill.Space) (source.Source, error) {
	var file *os.File
	captured, err := capture(ctx, spec.PID, spec.Progress, func(resident int64) (_ *os.File, err error) {
		file, err = space.NewCopy(resident)
		return file, err
	})
	if file != nil {
		defer file.Close() // the source keeps it mapped
	}
	if err != nil {
		return nil, err
	}
	spec.Path = fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	if root := fmt.Sprintf("/proc/%d/root", spec.PID); spec.Files.Sysroot == "" && !sameFile(root, "/") {
		spec.Files.Sysroot = root
	}
	from, err := openSource(ctx, spec)
	if err != nil {
		return nil, err
	}
	return capturedSource{from, captured}, nil
}

// capture writes a core into the empty file that open gives, once it knows the process's resident size.
func capture(ctx context.Context, pid int, progress model.Progress, open func(resident int64) (*os.File, error)) (live.Captured, error) {
	running, err := live.OpenToMeasure(pid, process.Options{Progress: progress})
	if err != nil {
		return live.Captured{}, err
	}
	from := proc.New(running, progress)
	defer newTarget(ctx, from, progress).Close()
	file, err := open(running.Resident)
	if err != nil {
		return live.Captured{}, err
	}
	return from.Capture(ctx, file)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func (s capturedSource) Target() model.Target {
	target := s.Source.Target()
	target.Kind = model.TargetProcess
	return target
}

func (s capturedSource) Paused() (*model.Pauses, []model.Gap) {
	return &s.captured.Pauses, s.captured.Gaps
}
