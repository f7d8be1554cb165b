package cli

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"corewalk/internal/debugger/adapter"
	"corewalk/internal/process"
	"corewalk/internal/source"
)

func dapCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dap",
		Short: "Serve an editor, by the Debug Adapter Protocol on stdin and stdout",
		Long: `Let an editor debug a Mono program, or browse any core, pack, heap dump or process as a stopped program.

launch takes program, args, cwd, env and runtimeExecutable.
attach takes address and port of a Mono debugger agent, or target: a core, a pack, a heap dump or a process id.`,
		Example: `  corewalk dap

  In Neovim, with nvim-dap:
  require("dap").adapters.corewalk = { type = "executable", command = "corewalk", args = { "dap" } }`,
		GroupID: groupDebug,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An editor that goes away must not leave a launched program behind, or an attached one stopped.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			return adapter.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), func(target string, files process.Options) (source.Spec, error) {
				files.Warn = warnOnStderr(cmd)
				return (&targetFlags{files: files}).source([]string{target})
			})
		},
	}
}
