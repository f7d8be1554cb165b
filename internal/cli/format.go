package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"corewalk/internal/render/json"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// format is a way to print an answer, besides text and JSON. Its gaps and pauses go to stderr.
type format[T report.Answer] struct {
	name  string
	write func(io.Writer, T) error
}

// formatFlag is --format, for a command whose answer is a T.
type formatFlag[T report.Answer] struct {
	chosen string
	names  []string
	asText func(*text.Printer, T)
	others []format[T]
}

// addFormat gives cmd a --format flag. A command then ends with a call of print:
//
//	output := addFormat(cmd, (*text.Printer).Modules)
//	...
//	return output.print(cmd, answer)
func addFormat[T report.Answer](cmd *cobra.Command, asText func(*text.Printer, T), others ...format[T]) *formatFlag[T] {
	flag := &formatFlag[T]{chosen: "text", names: []string{"text", "json"}, asText: asText, others: others}
	for _, other := range others {
		flag.names = append(flag.names, other.name)
	}
	cmd.Flags().Var(flag, "format", "print the answer as "+flag.choices())
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(flag.names, cobra.ShellCompDirectiveNoFileComp)))
	return flag
}

func (f *formatFlag[T]) String() string { return f.chosen }
func (f *formatFlag[T]) Type() string   { return "FORMAT" }

func (f *formatFlag[T]) Set(name string) error {
	f.chosen = strings.ToLower(name)
	if !slices.Contains(f.names, f.chosen) {
		return fmt.Errorf("choose %s", f.choices())
	}
	return nil
}

func (f *formatFlag[T]) choices() string {
	last := len(f.names) - 1
	return strings.Join(f.names[:last], ", ") + " or " + f.names[last]
}

// print writes the answer with its gaps, and returns exitPartial if there are any.
func (f *formatFlag[T]) print(cmd *cobra.Command, answer T) error {
	out := cmd.OutOrStdout()
	for _, other := range f.others {
		if other.name == f.chosen {
			if err := other.write(out, answer); err != nil {
				return err
			}
			return finishOnStderr(cmd, *answer.Head())
		}
	}
	if f.chosen == "json" {
		if err := json.Write(out, answer); err != nil {
			return err
		}
		return exitFor(answer.Head().Gaps)
	}
	printer := newPrinter(out)
	f.asText(printer, answer)
	return finish(printer, *answer.Head())
}

// finishOnStderr ends a command whose output has no place for gaps.
func finishOnStderr(cmd *cobra.Command, header report.Header) error {
	return finish(newPrinter(cmd.ErrOrStderr()), header)
}

func finish(printer *text.Printer, header report.Header) error {
	printer.Pauses(header)
	printer.Warnings(header.Warnings)
	printer.Gaps(header.Gaps)
	if err := printer.Flush(); err != nil {
		return err
	}
	return exitFor(header.Gaps)
}

func exitFor(gaps []report.Gap) error {
	if len(gaps) > 0 {
		return exitPartial
	}
	return nil
}

func newPrinter(out io.Writer) *text.Printer {
	return text.NewPrinter(out, text.Options{Color: isTerminal(out) && os.Getenv("NO_COLOR") == ""})
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
