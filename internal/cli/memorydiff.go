package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func memoryDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show which parts of the resident memory grew",
		Long: `Show which parts of the resident memory grew, and in them which files, threads, chunk sizes and owners.
Each target is a core or a process id. Capture the process, wait while it grows, and compare the capture with it.

Swap counts as memory. Where a core gives only a lower bound, a change is marked "at least", "at most" or "about".`,
		Example: `  corewalk capture 4711 -o monday.core
  corewalk memory diff monday.core 4711`,
		Args: beforeAndAfter,
	}
	options := ownerFlags(cmd)
	flags, output := addFileFlags(cmd), addFormat(cmd, func(p *text.Printer, answer *report.MemoryDiff) {
		p.MemoryDiff(answer)
		p.ShorterPause(answer.Header, shorterPause(*options, answer.After.Target))
	})
	flags.forMemory = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sides, err := withBoth(cmd, flags, args, func(target *inspect.Target, ctx context.Context) (*inspect.MemoryCensus, error) {
			return target.Memory(ctx, *options)
		})
		if err != nil {
			return err
		}
		return output.print(cmd, inspect.DiffMemory(sides[0], sides[1]))
	}
	return cmd
}

func beforeAndAfter(_ *cobra.Command, args []string) error {
	if len(args) != 2 {
		return errors.New("name two targets: the earlier and the later")
	}
	return nil
}

// withBoth asks the same of two targets, one after the other.
func withBoth[T report.Answer](cmd *cobra.Command, flags *targetFlags, args []string, ask func(*inspect.Target, context.Context) (T, error)) (sides [2]T, err error) {
	for i := 0; i < len(sides) && err == nil; i++ {
		sides[i], err = withTarget(cmd, flags, args[i:i+1], func(target *inspect.Target) (T, error) {
			answer, err := ask(target, cmd.Context())
			if err != nil {
				err = fmt.Errorf("%s: %w", args[i], err)
			}
			return answer, err
		})
	}
	return sides, err
}
