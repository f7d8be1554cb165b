package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"corewalk/internal/outfile"
	"corewalk/internal/report"
)

// outputFlags are -o and --force, for a command that makes a file.
type outputFlags struct {
	path  string
	force bool
}

func addOutput(cmd *cobra.Command, what string) *outputFlags {
	flags := &outputFlags{}
	cmd.Flags().StringVarP(&flags.path, "output", "o", "", "write "+what+" to this `FILE`")
	cmd.Flags().BoolVar(&flags.force, "force", false, "replace the file if it exists")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return flags
}

// write makes the file, which is private, and appears only if fill succeeds. Do the work inside fill,
// so that a path which can't be written is refused before a process is paused.
func (o *outputFlags) write(cmd *cobra.Command, fill func(*os.File) error) error {
	if o.path == "" || o.path == "-" {
		return usagef("-o needs the name of a file")
	}
	if err := o.refuseInputs(cmd.Flags().Args()); err != nil {
		return err
	}
	err := outfile.Write(cmd.Context(), o.path, o.force, fill)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; add --force to replace it", o.path)
	}
	return err
}

// save makes the file, and then prints the answer that says what it holds.
func save[T report.Answer](cmd *cobra.Command, file *outputFlags, output *formatFlag[T], fill func(*os.File) (T, error)) error {
	var answer T
	err := file.write(cmd, func(out *os.File) (err error) {
		answer, err = fill(out)
		return err
	})
	if err != nil {
		return err
	}
	return output.print(cmd, answer)
}

// refuseInputs keeps --force from destroying the only core that there is.
func (o *outputFlags) refuseInputs(inputs []string) error {
	output, err := os.Stat(o.path)
	if err != nil {
		return nil // a file that does not exist is not an input
	}
	for _, name := range inputs {
		if input, err := os.Stat(name); err == nil && os.SameFile(input, output) {
			return fmt.Errorf("%s is the file being read; choose another name for the output", o.path)
		}
	}
	return nil
}
