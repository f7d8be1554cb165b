package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/folded"
	"corewalk/internal/render/jstack"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func stacksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stacks TARGET",
		GroupID: groupTarget,
		Short:   "Show every thread, with native and managed frames in one stack",
		Long: `Show every thread, with native and managed frames in one stack.
Text groups equal stacks and folds recursion; the other formats fold nothing.

THREAD is a name, a tid, or # and the runtime's id. In a name, * stands for any text.`,
		Example: `  corewalk stacks core.4711
  corewalk stacks 4711 --thread main --thread 'worker-*'
  corewalk stacks core.4711 --thread main --locals
  corewalk stacks java_pid4711.hprof --locals
  corewalk stacks 4711 --samples 5
  corewalk stacks core.4711 --format jstack > threads.txt`,
	}
	var options inspect.StacksOptions
	cmd.Flags().StringArrayVar(&options.Threads, "thread", nil, "show only this `THREAD`; repeatable")
	cmd.Flags().BoolVar(&options.Locals, "locals", false, "show this, arguments and local variables with their values")
	cmd.Flags().IntVar(&options.Samples, "samples", 1, "look at a live process `N` times, 250 ms apart, and mark the threads that did not move")
	return question[*report.Stacks]{
		showsStacks: true,
		operands: func(cmd *cobra.Command, operands []string) error {
			if options.Samples < 1 {
				return errors.New("--samples must be at least 1")
			}
			if chosen := cmd.Flag("format").Value.String(); options.Locals && chosen != "text" && chosen != "json" {
				return fmt.Errorf("--format %s has no place for --locals; use text or json", chosen)
			}
			return noOperands(cmd, operands)
		},
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.Stacks, error) {
			return target.Stacks(ctx, options)
		},
		asText:  (*text.Printer).Stacks,
		formats: []format[*report.Stacks]{{"jstack", jstack.Write}, {"folded", folded.Write}},
	}.bind(cmd)
}
