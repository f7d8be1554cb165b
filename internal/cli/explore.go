package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"corewalk/internal/explore"
	"corewalk/internal/inspect"
	"corewalk/internal/report"
)

func exploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explore TARGET [--port N]",
		GroupID: groupTarget,
		Short:   "Browse the threads, their variables and the heap",
		Long: `Serve the target to a browser on this machine, and print the address. The page has all that report's has, with the
variables of each frame, the dominator tree, classes and their instances, an object inspector and a query box.

Whoever has the address can read every value of the target. A running process is triaged, and then paused once more
for a private copy, from which all values are read. Ctrl-C ends the server.`,
		Example: `  corewalk explore core.4711
  corewalk explore java_pid4711.hprof

  From another machine:
  ssh -t -L 7411:127.0.0.1:7411 HOST corewalk explore 4711 --port 7411`,
	}
	var port uint16
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on port `N` of 127.0.0.1, and not on any that is free")
	flags := addTarget(cmd, noOperands)
	flags.forStacks = true
	flags.addMemory(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := explore.Listen(port) // first, so that no process is paused in vain
		if err != nil {
			return err
		}
		defer server.Close()
		// It is left open, so that Ctrl-C need not wait for the heap to load. Its files have no names.
		target, err := openExploration(cmd, flags, args)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), server.URL()); err != nil {
			return err
		}
		cmd.PrintErrln("Open this address in a browser, and keep it private. Ctrl-C ends the server.")
		page, _ := target.Page()
		if err := finishOnStderr(cmd, report.Header{PausedMS: page.Triage.PausedMS, Pauses: page.Triage.Pauses}); err != nil {
			return err
		}
		return server.Serve(cmd.Context(), target, version())
	}
	return cmd
}

func openExploration(cmd *cobra.Command, flags *targetFlags, args []string) (*inspect.Exploration, error) {
	spec, err := flags.source(args)
	if err != nil {
		return nil, err
	}
	var erase func()
	spec.Progress, erase = showProgress(cmd)
	defer erase()
	return inspect.Explore(cmd.Context(), spec)
}
