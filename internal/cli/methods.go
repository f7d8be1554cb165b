package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func methodsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "methods TARGET [PATTERN]",
		GroupID: groupTarget,
		Short:   "List compiled code: ranges, tiers and line tables",
		Long: `List the methods that the runtime has compiled, with the addresses of their code and their tier.

PATTERN chooses those whose class and name contain it, in any letter case; * stands for any text.`,
		Example: `  corewalk methods core.4711
  corewalk methods core.4711 Shop.checkout --lines`,
	}
	lines := cmd.Flags().Bool("lines", false, "add each method's table of native offsets, bytecode offsets and lines")
	return question[*report.Methods]{
		operands: func(_ *cobra.Command, operands []string) error {
			if len(operands) > 1 {
				return fmt.Errorf("one pattern at a time: %q is one too many", operands[1])
			}
			return nil
		},
		ask: func(ctx context.Context, target *inspect.Target, operands []string) (*report.Methods, error) {
			return target.Methods(ctx, cmp.Or(operands...), *lines)
		},
		asText: (*text.Printer).Methods,
	}.bind(cmd)
}
