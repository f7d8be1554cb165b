package cli

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "capture PID -o FILE",
		GroupID: groupSave,
		Short:   "Write a core of a running process",
		Long: `Write an ELF core of a running process, which goes on running. gdb and jhsdb read it too.

The process is paused only while the memory that it has touched is copied. The file is sparse, and
holds the libraries' code, so that it opens on another machine.`,
		Example: `  corewalk capture 4711 -o shop.core
  corewalk heap leaks shop.core`,
	}
	var pid int
	cmd.Flags().IntVar(&pid, "pid", 0, "capture the running process `N`, in place of PID")
	file, output := addOutput(cmd, "the core"), addFormat(cmd, (*text.Printer).Capture)
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		if pid == 0 && len(args) == 1 {
			pid, err = strconv.Atoi(args[0])
			args = nil
		}
		if err != nil || pid <= 0 || len(args) > 0 {
			return errors.New("name one running process by its id")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return save(cmd, file, output, func(core *os.File) (*report.Capture, error) {
			progress, erase := showProgress(cmd)
			defer erase()
			return inspect.Capture(cmd.Context(), pid, core, file.path, progress)
		})
	}
	return cmd
}
