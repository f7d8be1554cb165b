// Manpages writes corewalk's man pages and shell completions under a folder that stands for /usr/share.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"corewalk/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	folder := func(name string) string {
		path := filepath.Join(os.Args[1], name)
		if err := os.MkdirAll(path, 0o755); err != nil {
			log.Fatal(err)
		}
		return path
	}
	root := cli.NewCommand()
	err := errors.Join(
		writeManPages(folder("man/man1")),
		root.GenBashCompletionFileV2(filepath.Join(folder("bash-completion/completions"), "corewalk"), true),
		root.GenZshCompletionFile(filepath.Join(folder("zsh/vendor-completions"), "_corewalk")),
		root.GenFishCompletionFile(filepath.Join(folder("fish/vendor_completions.d"), "corewalk.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}

func writeManPages(folder string) error {
	root := cli.NewCommand()
	root.DisableAutoGenTag = true
	root.InitDefaultVersionFlag()
	describeFlags(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "corewalk", Manual: "corewalk manual"}, folder)
}

// describeFlags writes the OPTIONS of each page, as --help has them. Cobra's own would show a flag's
// default where its text speaks of N or DIR.
func describeFlags(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	options := "\n\n# OPTIONS\n"
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			options += option(flag)
		}
		flag.Hidden = true
	})
	cmd.Long = cmp.Or(cmd.Long, cmd.Short) + options
	cmd.Use += " [flags]"
	for _, child := range cmd.Commands() {
		describeFlags(child)
	}
}

// option returns a flag's entry, as a Markdown definition.
func option(flag *pflag.Flag) string {
	term := "**--" + flag.Name + "**"
	if flag.Shorthand != "" {
		term = "**-" + flag.Shorthand + "**, " + term
	}
	operand, usage := pflag.UnquoteUsage(flag)
	if operand != "" {
		term += " *" + operand + "*"
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return fmt.Sprintf("%s\n: %s\n\n", term, usage)
}
