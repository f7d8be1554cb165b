package cli

import (
	"github.com/spf13/cobra"

	"corewalk/internal/cil/files"
)

// addAssemblyFolders gives --symbols to a command that reads files and no target.
func addAssemblyFolders(cmd *cobra.Command, what string) *[]string {
	folders := cmd.Flags().StringArray("symbols", nil, "search this `DIR`, at any depth, for "+what+" (repeatable)")
	cobra.CheckErr(cmd.MarkFlagDirname("symbols"))
	return folders
}

func withAssembly(path string, folders []string, use func(*files.Set, *files.Assembly) error) error {
	set, err := files.NewSet(folders...)
	if err != nil {
		return err
	}
	defer set.Close()
	assembly, err := set.Open(path)
	if err != nil {
		return err
	}
	return use(set, assembly)
}
