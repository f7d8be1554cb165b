package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// completeFirstWord offers files where a command could stand too. A shell completes files by itself
// only when it is offered nothing, and "co" is the start of both "completion" and "core".
func completeFirstWord(root *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	hasPrefix := func(cmd *cobra.Command) bool { return strings.HasPrefix(cmd.Name(), typed) }
	if typed == "" || len(args) > 0 || root.Flags().NFlag() > 0 || !slices.ContainsFunc(root.Commands(), hasPrefix) {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var files []cobra.Completion
	entries, _ := os.ReadDir(".") // a folder that can't be listed has nothing to offer
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, typed) {
			files = append(files, name)
		}
	}
	return files, cobra.ShellCompDirectiveDefault
}
