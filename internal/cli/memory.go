package cli

import (
	"context"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func memoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "memory TARGET",
		GroupID: groupTarget,
		Short:   "Say where the resident memory went",
		Long: `Say where the resident memory of a process went: to the managed heap, the collector's tables, class metadata,
compiled code, thread stacks, malloc, mapped files, or elsewhere. The parts add up to the resident size.
It needs no flag of the runtime and no symbols, and works on a plain native process too.

Native memory is charged to the managed objects that hold it, such as direct buffers, with their path from a root.

A running process, or a core from "corewalk capture", gives exact figures, with swap and the container's
limit. Any other core gives a lower bound.`,
		Example: `  corewalk memory 4711
  corewalk memory core.4711 --format json`,
	}
	options := ownerFlags(cmd)
	cmd.AddCommand(memoryDiffCommand())
	return question[*inspect.MemoryCensus]{
		measures: true,
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*inspect.MemoryCensus, error) {
			return target.Memory(ctx, *options)
		},
		asText: func(p *text.Printer, answer *inspect.MemoryCensus) {
			p.Memory(answer.Memory)
			p.ShorterPause(answer.Header, shorterPause(*options, answer.Target))
		},
	}.bind(cmd)
}

// shorterPause names the flags that are left to try.
func shorterPause(options inspect.MemoryOptions, target report.Target) string {
	switch {
	case options.NoOwners || target.Runtime == nil:
		return ""
	case options.NoPaths:
		return "For a shorter pause, add --no-owners."
	default:
		return "For a shorter pause, add --no-paths, or for the shortest --no-owners."
	}
}

func ownerFlags(cmd *cobra.Command) *inspect.MemoryOptions {
	var options inspect.MemoryOptions
	cmd.Flags().BoolVar(&options.NoPaths, "no-paths", false, "don't look for what keeps the owners of native memory alive, which takes most of the time")
	cmd.Flags().BoolVar(&options.NoOwners, "no-owners", false, "don't walk the managed heap at all, for the shortest pause")
	return &options
}
