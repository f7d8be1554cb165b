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
A lock of the class library is listed when a thread waits for it, or with --all when one holds it.`,
		Example: `  corewalk locks core.4711
  corewalk locks 4711 --format json`,
	}
	all := cmd.Flags().Bool("all", false, "search the heap for held locks that no thread waits for")
	return question[*report.Locks]{
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.Locks, error) {
			return target.Locks(ctx, *all)
		},
		asText: (*text.Printer).Locks,
	}.bind(cmd)
}
