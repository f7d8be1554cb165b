package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/cil/files"
	"corewalk/internal/cil/lines"
	"corewalk/internal/cil/query"
	"corewalk/internal/cil/sym"
	"corewalk/internal/render/text"
)

func linesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "lines ASSEMBLY METHOD [IL_OFFSET]",
		GroupID: groupAssembly,
		Short:   "Show the source positions, scopes and locals of a method",
		Long: `Show the source positions, scopes and locals of a method, or those of one IL offset.

METHOD is a name, in full or just its end, or a token. A parameter list chooses among overloads.
IL_OFFSET is written 0x1a, IL_001a or 26. The symbols may be an .mdb file, a portable PDB or
an embedded PDB.`,
		Example: `  corewalk lines Shop.exe Cart.Checkout
  corewalk lines Shop.exe 'Acme.Cart.Add(string, int)' 0x1a
  corewalk lines Shop.exe 0x06000012 --symbols build/`,
		Args: cobra.RangeArgs(2, 3),
	}
	folders := addAssemblyFolders(cmd, "symbol files")
	output := addFormat(cmd, (*text.Printer).Lines)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		offset, err := parseILOffset(args[2:])
		if err != nil {
			return err
		}
		return withAssembly(args[0], *folders, func(set *files.Set, assembly *files.Assembly) error {
			methods, err := query.Methods(assembly.Image, args[1], nil)
			if err != nil {
				return err
			}
			symbols, err := set.SymbolsOf(assembly)
			if errors.Is(err, sym.ErrNone) {
				return fmt.Errorf("%s has no symbols inside it or beside it (%s); name their folder with --symbols",
					assembly.Path, strings.Join(sym.Beside(assembly.Path), ", "))
			} else if err != nil {
				return err
			}
			answer, err := lines.Of(assembly, symbols, methods, offset)
			if err != nil {
				return err
			}
			return output.print(cmd, &answer)
		})
	}
	return cmd
}

func parseILOffset(args []string) (int, error) {
	if len(args) == 0 {
		return lines.Whole, nil
	}
	digits, base := strings.ToLower(strings.Trim(args[0], "[]:")), 10
	for _, prefix := range []string{"0x", "il_"} {
		if rest, ok := strings.CutPrefix(digits, prefix); ok {
			digits, base = rest, 16
		}
	}
	offset, err := strconv.ParseUint(digits, base, 31)
	if err != nil || base == 10 && len(digits) > 1 && digits[0] == '0' { // 0010 could be either base
		return 0, usagef("%q is not an IL offset: write 0x1a, IL_001a or 26", args[0])
	}
	return int(offset), nil
}
