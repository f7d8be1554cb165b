package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/render/text"
	"corewalk/internal/symbols"
)

func symbolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "symbols FILE...",
		GroupID: groupAssembly,
		Short:   "Tell whether a binary has debug symbols, and where",
		Long: `Tell whether a binary has debug symbols, and where: its CPU and identity, which of exports, symbol
table, unwind tables and line information it has, and where its separate debug file is or should be.

FILE is an ELF, Mach-O or PE file, a .dSYM folder, an assembly, or a .pdb or .mdb file.`,
		Example: `  corewalk symbols libshop.so
  corewalk symbols shop-server --find handle_order
  corewalk symbols Shop.exe libshop.so --symbols build/`,
		Args: cobra.MinimumNArgs(1),
	}
	flags, output := addFileFlags(cmd), addFormat(cmd, (*text.Printer).Symbols)
	wanted := cmd.Flags().String("find", "", "say whether a debugger can break on the function or method `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("find") && strings.TrimSpace(*wanted) == "" {
			return usagef("--find needs the name of a function")
		}
		if err := flags.checkFolders(); err != nil {
			return err
		}
		answer, err := symbols.Of(args, *wanted, flags.files)
		if err != nil {
			return err
		}
		return output.print(cmd, answer)
	}
	return cmd
}
