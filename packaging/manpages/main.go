// Manpages writes corewalk's man pages and shell completions under a folder that stands for /usr/share.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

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
	root.DisableAutoGenTag = true
	err := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "corewalk", Manual: "corewalk manual"}, folder("man/man1")),
		root.GenBashCompletionFileV2(filepath.Join(folder("bash-completion/completions"), "corewalk"), true),
		root.GenZshCompletionFile(filepath.Join(folder("zsh/vendor-completions"), "_corewalk")),
		root.GenFishCompletionFile(filepath.Join(folder("fish/vendor_completions.d"), "corewalk.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}
