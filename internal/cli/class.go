package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/outfile"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func classCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "class TARGET PATTERN [-o DIR]",
		GroupID: groupTarget,
		Short:   "Show loaded Java classes, or write them as class files",
		Long: `Show the loaded classes whose names contain PATTERN, in any letter case, with their loaders, members
and bytecode. * stands for any text. A class's whole name chooses only it and the classes nested in it.

With -o, rebuild them as class files, for javap or a decompiler. That includes the classes which
were generated in memory, and the changes that agents have made.

A heap dump has only the loaders, superclasses and fields.`,
		Example: `  corewalk class core.4711 com.acme.Shop
  corewalk class 4711 '*Proxy*' --brief
  corewalk class core.4711 com.acme. -o classes`,
	}
	var folder string
	var brief, force bool
	cmd.Flags().StringVarP(&folder, "output", "o", "", "write the class files under `DIR`")
	cmd.Flags().BoolVar(&force, "force", false, "replace class files that exist")
	cmd.Flags().BoolVar(&brief, "brief", false, "leave out members and bytecode")
	cobra.CheckErr(cmd.MarkFlagDirname("output"))
	return question[*report.LoadedClasses]{
		operands: func(_ *cobra.Command, operands []string) error {
			if len(operands) != 1 {
				return errors.New("name one pattern after the target, such as com.acme.Shop; '*' is for all classes")
			}
			if folder == "-" || folder == "" && cmd.Flags().Changed("output") {
				return errors.New("-o needs the name of a folder")
			}
			return nil
		},
		ask: func(ctx context.Context, target *inspect.Target, operands []string) (*report.LoadedClasses, error) {
			answer, files, err := target.Classes(ctx, inspect.ClassesOptions{Pattern: operands[0], Members: !brief && folder == "", Files: folder != ""})
			if err != nil {
				return nil, err
			}
			for i, file := range files {
				answer.Classes[i].File = filepath.Join(folder, filepath.FromSlash(file.Path))
				if _, err := os.Lstat(answer.Classes[i].File); err == nil && !force {
					return nil, fmt.Errorf("%s already exists; add --force to replace it", answer.Classes[i].File)
				}
			}
			for i, file := range files {
				if err := writeClassFile(ctx, answer.Classes[i].File, file.Content, force); errors.Is(err, fs.ErrExist) {
					return nil, fmt.Errorf("%w; classes whose names differ only in letter case need a file system that tells them apart", err)
				} else if err != nil {
					return nil, err
				}
			}
			return answer, nil
		},
		asText: (*text.Printer).LoadedClasses,
	}.bind(cmd)
}

func writeClassFile(ctx context.Context, path string, content []byte, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return outfile.Write(ctx, path, replace, func(file *os.File) error {
		_, err := file.Write(content)
		return err
	})
}
