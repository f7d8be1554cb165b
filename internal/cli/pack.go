package cli

import (
	"os"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pack TARGET -o FILE",
		GroupID: groupSave,
		Short:   "Write a small file that gives the same answers elsewhere",
		Long: `Write a small file from which triage, stacks, locks and modules give the same answers on any
machine, with no other file. It is made to be attached to a bug report.

A pack holds the structures that those answers need, and of each stack its pointers and small numbers.
It holds no arguments, environment or unrelated heap, and the values of local variables only with --locals.`,
		Example: `  corewalk pack core.4711 -o crash.pack
  corewalk crash.pack
  corewalk pack core.4711 --locals -o crash-with-values.pack`,
	}
	var locals bool
	cmd.Flags().BoolVar(&locals, "locals", false, "include the values of local variables, for stacks --locals")
	flags, file, output := addTarget(cmd, noOperands), addOutput(cmd, "the pack"), addFormat(cmd, (*text.Printer).Pack)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return save(cmd, file, output, func(pack *os.File) (*report.Pack, error) {
			return withTarget(cmd, flags, args, func(target *inspect.Target) (*report.Pack, error) {
				return target.Pack(cmd.Context(), pack, file.path, locals)
			})
		})
	}
	return cmd
}
