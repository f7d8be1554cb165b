package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
)

func groupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "group PATH...",
		GroupID: groupTarget,
		Short:   "Say which of many crashes are the same bug",
		Long: `Say which of many crashes are the same bug, with the count, the runtimes and one example of each.

Each PATH is a core, a pack, a heap dump, a crash log, or a folder that is searched at any depth.
A file that can't be read is a gap, and the rest go on.`,
		Example: `  corewalk group /var/crash
  corewalk group hs_err_pid*.log core.* --symbols ./build --format json`,
		Args: cobra.MinimumNArgs(1),
	}
	flags, output := addFileFlags(cmd), addFormat(cmd, (*text.Printer).Groups)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := flags.checkFolders(); err != nil {
			return err
		}
		progress, erase := showProgress(cmd)
		answer, err := inspect.Group(cmd.Context(), paths, flags.files, progress)
		erase()
		if err != nil {
			return err
		}
		err = output.print(cmd, answer)
		if errors.Is(err, exitPartial) && len(answer.Groups)+len(answer.NotCrashed) == 0 {
			return exitFailed
		}
		return err
	}
	return cmd
}
