package cli

import (
	"context"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func modulesCommand() *cobra.Command {
	return question[*report.Modules]{
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.Modules, error) {
			return target.Modules(ctx)
		},
		asText: (*text.Printer).Modules,
	}.bind(&cobra.Command{
		Use:     "modules TARGET",
		GroupID: groupTarget,
		Short:   "List libraries and assemblies: identity, where found, which symbols",
		Long: `List the target's libraries and assemblies: the identity of each, where its file was found,
and which symbols it has. For a file that is missing, say what that costs.`,
		Example: `  corewalk modules core.4711
  corewalk modules core.4711 --sysroot ./image --symbols ./build`,
	})
}
