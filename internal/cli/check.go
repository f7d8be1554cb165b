package cli

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"corewalk/internal/cil/check"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check ASSEMBLY...",
		GroupID: groupAssembly,
		Short:   "Find metadata that will break a runtime or its AOT compiler",
		Long: `Find metadata that will break a runtime or its AOT compiler: malformed delegates, enums and
interfaces, inheritance cycles, duplicate members, bad indices, signatures and method bodies.

Each ASSEMBLY is a file, or a folder that is searched at any depth. References are followed into the
assemblies beside it, among the others given, and under --symbols. The exit code is 1 if there are problems.`,
		Example: `  corewalk check Generated.dll
  corewalk check bin/Release --symbols /usr/lib/mono/4.5`,
		Args: cobra.MinimumNArgs(1),
	}
	folders := addAssemblyFolders(cmd, "referenced assemblies")
	output := addFormat(cmd, (*text.Printer).Check)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := check.Files(cmd.Context(), args, *folders)
		if err != nil {
			return err
		}
		answer := &report.Check{Header: report.NewHeader(found.Gaps), Assemblies: found.Assemblies, Skipped: found.Skipped,
			Problems: report.NewProblems(found.Problems), MissingReferences: found.MissingReferences}
		err = output.print(cmd, answer)
		if len(answer.Problems) > 0 && (err == nil || errors.Is(err, exitPartial) || errors.Is(err, syscall.EPIPE)) {
			return exitFailed
		}
		return err
	}
	return cmd
}
