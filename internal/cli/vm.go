package cli

import (
	"context"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func vmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "vm TARGET [--properties]",
		GroupID: groupTarget,
		Short:   "Show the runtime's own state: flags, heap spaces, collections, counters",
		Long: `Show the runtime's own state: the heap's spaces and generations, its collections, the space of classes
and of code against their limits, who holds the runtime's own mutexes, every flag with the value that is in
effect and its origin, and the performance counters. A heap dump has only the version, the properties,
the heap's limit and the format of objects.`,
		Example: `  corewalk vm core.4711 --brief
  corewalk vm 4711 | grep MaxHeapSize
  corewalk vm core.4711 --properties`,
	}
	var properties, brief bool
	cmd.Flags().BoolVar(&properties, "properties", false, "add the system properties and the command line, which can hold passwords")
	cmd.Flags().BoolVar(&brief, "brief", false, "leave the counters, and the flags that have their default values, out of the text")
	return question[*report.RuntimeState]{
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.RuntimeState, error) {
			return target.RuntimeState(ctx, properties)
		},
		asText: func(p *text.Printer, answer *report.RuntimeState) { p.RuntimeState(answer, brief) },
	}.bind(cmd)
}
