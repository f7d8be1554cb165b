package cli

import (
	"os"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/page"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report TARGET -o FILE [--heap]",
		GroupID: groupSave,
		Short:   "Write one HTML page to hand to the team",
		Long: `Write one self-contained HTML page: the verdict, the threads with a search, a flame graph,
the lock graph, the modules and the gaps. It holds names and no values, and loads nothing from the network.`,
		Example: `  corewalk report core.4711 -o incident.html
  corewalk report 4711 --heap -o leak.html
  corewalk report java_pid4711.hprof -o leak.html`,
	}
	var withHeap bool
	cmd.Flags().BoolVar(&withHeap, "heap", false, "add a histogram of classes and a treemap of retained sizes")
	flags, file := addTarget(cmd, noOperands), addOutput(cmd, "the page")
	flags.addMemory(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var answer *report.Page
		err := file.write(cmd, func(out *os.File) (err error) {
			answer, err = withTarget(cmd, flags, args, func(target *inspect.Target) (*report.Page, error) {
				return target.Page(cmd.Context(), withHeap)
			})
			if err != nil {
				return err
			}
			return page.Write(out, answer, version())
		})
		if err != nil {
			return err
		}
		cmd.PrintErrln("Wrote", text.Escape(file.path))
		return finishOnStderr(cmd, answer.Triage.Header)
	}
	return cmd
}
