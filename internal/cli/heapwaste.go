package cli

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func heapWasteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "waste TARGET",
		Short: "Show duplicates and unused room, by the field that owns them",
		Long: `Show duplicate strings and arrays, empty and sparse collections, and arrays that are mostly null or zero,
by the field that owns them, with the bytes that could be saved. Only strongly reachable objects count.
The first 40 characters of the most duplicated strings are shown, unless --values is 0.`,
		Example: `  corewalk heap waste core.4711
  corewalk heap waste java_pid4711.hprof --top 30 --values 0`,
	}
	top := cmd.Flags().Uint16("top", 10, "show the `N` largest groups; 0 shows all")
	values := cmd.Flags().Uint8("values", 3, "show at most `N` duplicated values of each group")
	return question[*report.HeapWaste]{
		buildsGraph: true,
		explore: func(ctx context.Context, explorer *inspect.Explorer) (*report.HeapWaste, error) {
			return explorer.Waste(ctx, inspect.WasteLimits{Groups: cmp.Or(int(*top), math.MaxInt), Values: int(*values)})
		},
		asText: (*text.Printer).HeapWaste,
	}.bind(cmd)
}
