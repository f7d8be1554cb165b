package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// defaultClasses is the number of classes that fit on a screen.
const defaultClasses = 40

func heapClassesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "classes TARGET",
		Short: "Count objects and bytes by class, package or loader",
		Long: `Count objects and bytes by class. Garbage that no collection has removed yet counts too,
except under ZGC and Shenandoah, whose heaps are traced from the roots.

With --retained, each row also has what its objects retain: their own bytes and all that would be freed
with them. That takes as long as heap leaks.`,
		Example: `  corewalk heap classes core.4711
  corewalk heap classes 4711 --top 0
  corewalk heap classes core.4711 --retained --by package`,
	}
	top := cmd.Flags().Uint16("top", defaultClasses, "show the `N` largest rows as text; 0 shows all, as JSON always does")
	retained := cmd.Flags().Bool("retained", false, "add what the objects of each row retain, and sort by that")
	var by groupingFlag
	cmd.Flags().Var(&by, "by", "give a row to each class, package or loader")
	choices := []string{byClass, string(report.ByPackage), string(report.ByLoader)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	return question[*report.HeapClasses]{
		buildsGraph: true,
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.HeapClasses, error) {
			if *retained {
				return target.RetainedClasses(ctx, by.Grouping)
			}
			return target.HeapGroups(ctx, by.Grouping)
		},
		asText: func(p *text.Printer, answer *report.HeapClasses) { p.HeapClasses(answer, int(*top)) },
	}.bind(cmd)
}

// byClass is the value of --by that groups nothing.
const byClass = "class"

// groupingFlag is --by.
type groupingFlag struct{ report.Grouping }

func (f *groupingFlag) String() string { return string(f.Grouping) }
func (f *groupingFlag) Type() string   { return "KIND" }

func (f *groupingFlag) Set(name string) error {
	switch by := report.Grouping(name); by {
	case report.ByPackage, report.ByLoader:
		f.Grouping = by
	case byClass:
		f.Grouping = ""
	default:
		return fmt.Errorf("choose %s, %s or %s", byClass, report.ByPackage, report.ByLoader)
	}
	return nil
}
