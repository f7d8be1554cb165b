package cli

import (
	"context"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func locksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "locks TARGET",
		GroupID: groupTarget,
		Short:   "Show who holds which lock, who waits, and any deadlock",
		Long: `Show who holds which lock, who waits, and any deadlock.
A java.util.concurrent lock is listed when a thread waits for it.`,
		Example: `  corewalk locks core.4711
  corewalk locks 4711 --format json`,
	}
	return question[*report.Locks]{
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.Locks, error) {
			return target.Locks(ctx)
		},
		asText: (*text.Printer).Locks,
	}.bind(cmd)
}
