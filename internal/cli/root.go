package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// The headings under which the help text lists commands.
const (
	groupTarget   = "target"
	groupSave     = "save"
	groupAssembly = "assembly"
	groupDebug    = "debug"
)

// NewCommand returns the tree of commands.
func NewCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := bindTriage(&cobra.Command{
		Use:   "corewalk TARGET",
		Short: "Tell what happened to a HotSpot JVM or Mono, from a core dump or a running process",
		Long: `Tell what happened to a HotSpot JVM or Mono, from a core dump or a running process.

TARGET is a core file, a pack or a process id. With no command, corewalk runs triage on it.
The exit code is 0 for a whole answer, 3 for one with gaps, 1 for none and 2 for wrong usage.`,
		Example: `  corewalk core.4711
  corewalk 4711
  corewalk stacks core.4711 --format json`,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	})
	root.Args = cobra.MatchAll(noMistypedCommand, root.Args)
	root.AddGroup(
		&cobra.Group{ID: groupTarget, Title: "Ask about a core, a pack or a process:"},
		&cobra.Group{ID: groupSave, Title: "Save and share:"},
		&cobra.Group{ID: groupAssembly, Title: "Assemblies and symbol files:"},
		&cobra.Group{ID: groupDebug, Title: "Debug:"},
	)
	root.AddCommand(commands()...)
	return root
}

// noMistypedCommand tells a wrong command from a missing file. A command is a bare word that
// resembles a real one, or has operands after it.
func noMistypedCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || strings.ContainsAny(args[0], `./\0123456789`) || args[0] == "-" || args[0] == "" {
		return nil
	}
	if _, err := os.Lstat(args[0]); err == nil {
		return nil
	}
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(similar, " or "))
	}
	if len(args) > 1 || cmd.Flags().Changed("pid") {
		return fmt.Errorf("unknown command %q", args[0])
	}
	return nil
}
