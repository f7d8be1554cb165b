package cli

import (
	"errors"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/cil/disasm"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/query"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

type ilFlags struct {
	typeName, method, resources string
	force                       bool
	output                      *formatFlag[*report.Disassembly]
}

func ilCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "il ASSEMBLY",
		GroupID: groupAssembly,
		Short:   "Disassemble an assembly",
		Long: `Disassemble an assembly into ILAsm syntax, with source lines where there are symbols.

No referenced assembly is needed. A damaged member is marked DAMAGED in place, and the rest still
prints. Names may be given in full or just by their end, as C#, ILAsm or a stack trace spells them.`,
		Example: `  corewalk il Shop.exe > Shop.il
  corewalk il Generated.dll --type Acme.Odd
  corewalk il Shop.exe --type Cart --method 'Add(string, int)'`,
		Args: cobra.ExactArgs(1),
	}
	flags := ilFlags{output: addFormat(cmd, func(*text.Printer, *report.Disassembly) {})} // text is streamed
	cmd.Flags().StringVar(&flags.typeName, "type", "", "print only the types of this `NAME` or token")
	cmd.Flags().StringVar(&flags.method, "method", "", "print only the methods of this `NAME` or token")
	cmd.Flags().StringVar(&flags.resources, "resources", "", "write the embedded resources, which ilasm needs, into this `DIR`")
	cmd.Flags().BoolVar(&flags.force, "force", false, "replace resource files that exist")
	folders := addAssemblyFolders(cmd, "symbol files")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withAssembly(args[0], *folders, func(set *files.Set, assembly *files.Assembly) error {
			return flags.run(cmd, set, assembly)
		})
	}
	return cmd
}

func (f *ilFlags) run(cmd *cobra.Command, set *files.Set, assembly *files.Assembly) error {
	options, err := f.choose(assembly)
	if err != nil {
		return err
	}
	if symbols, err := set.SymbolsOf(assembly); err == nil {
		options.Symbols = symbols
	} else if !errors.Is(err, sym.ErrNone) {
		cmd.PrintErrln("corewalk: no source lines:", text.Escape(err.Error()))
	}
	var unsaved []model.Gap
	if f.resources != "" {
		if unsaved, err = disasm.SaveResources(cmd.Context(), assembly.Image, f.resources, f.force); err != nil {
			return err
		}
	}
	// Little stays alive while much is allocated, so collecting less often saves a tenth of the time for 10 MB more.
	defer debug.SetGCPercent(debug.SetGCPercent(300))
	out, listing := cmd.OutOrStdout(), &strings.Builder{}
	if f.output.chosen == "json" {
		out = listing
	}
	gaps, err := disasm.Write(cmd.Context(), out, assembly.Image, options)
	if gaps = append(gaps, unsaved...); err != nil {
		return err
	}
	if f.output.chosen == "json" {
		return f.output.print(cmd, &report.Disassembly{Header: report.NewHeader(gaps), IL: listing.String()})
	}
	return finishOnStderr(cmd, report.NewHeader(gaps))
}

func (f *ilFlags) choose(assembly *files.Assembly) (options disasm.Options, err error) {
	if f.typeName != "" {
		if options.Types, err = query.Types(assembly.Image, f.typeName); err != nil {
			return options, err
		}
	}
	if f.method != "" {
		options.Methods, err = query.Methods(assembly.Image, f.method, options.Types)
		options.Types = nil
	}
	return options, err
}
