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

func heapLoadersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "loaders TARGET",
		Short: "Show the class loaders, and why old copies of code stay",
		Long: `Show why old copies of a redeployed application or a reloaded plug-in stay. Then list the class loaders by kind,
with their classes, instances, retained bytes and metadata, what keeps each kind alive, and the duplicate classes.
For Mono, list the domains, and the assemblies that are loaded over and over.`,
		Example: `  corewalk heap loaders core.4711
  corewalk heap loaders java_pid4711.hprof --top 0`,
	}
	top := cmd.Flags().Uint16("top", 3, "show `N` paths for each leak, and as many duplicates; 0 shows all")
	return question[*report.HeapLoaders]{
		buildsGraph: true,
		explore: func(ctx context.Context, explorer *inspect.Explorer) (*report.HeapLoaders, error) {
			return explorer.Loaders(ctx, cmp.Or(int(*top), math.MaxInt))
		},
		asText: (*text.Printer).HeapLoaders,
	}.bind(cmd)
}
