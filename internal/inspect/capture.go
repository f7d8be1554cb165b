package inspect

import (
	"context"
	"os"

	"corewalk/internal/process/live"
	"corewalk/internal/report"
)

// Capture writes a core of a running process into an empty file, which will be called name.
func Capture(ctx context.Context, pid int, file *os.File, name string, progress report.Progress) (*report.Capture, error) {
	captured, err := live.Capture(ctx, pid, file, progress)
	if err != nil {
		return nil, err
	}
	return &report.Capture{
		Header: report.NewHeader(captured.Gaps), File: name, PID: pid, Threads: captured.Threads,
		Bytes: captured.Size, Copied: captured.Copied, PausedSeconds: captured.Paused.Seconds(),
	}, nil
}
