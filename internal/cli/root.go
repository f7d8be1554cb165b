package cli

import "github.com/spf13/cobra"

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
	root := &cobra.Command{
		Use:           "corewalk TARGET",
		Short:         "Tell what happened to a HotSpot JVM or Mono, from a core dump or a running process",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupTarget, Title: "Ask about a core, a pack or a process:"},
		&cobra.Group{ID: groupSave, Title: "Save and share:"},
		&cobra.Group{ID: groupAssembly, Title: "Assemblies and symbol files:"},
		&cobra.Group{ID: groupDebug, Title: "Debug:"},
	)
	root.AddCommand(commands()...)
	return root
}
