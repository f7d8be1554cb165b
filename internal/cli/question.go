package cli

import (
	"context"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// question is a command that asks one thing of a target and prints the answer.
type question[T report.Answer] struct {
	// operands checks what follows TARGET. If it is nil, nothing may.
	operands cobra.PositionalArgs
	ask      func(ctx context.Context, target *inspect.Target, operands []string) (T, error)
	asText   func(*text.Printer, T)
	formats  []format[T]
	// showsStacks is set if the answer names every frame.
	showsStacks bool
}

// bind gives cmd the flags and the behaviour of the question, and returns it.
func (q question[T]) bind(cmd *cobra.Command) *cobra.Command {
	if q.operands == nil {
		q.operands = noOperands
	}
	flags, output := addTarget(cmd, q.operands), addFormat(cmd, q.asText, q.formats...)
	flags.forStacks = q.showsStacks
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		answer, err := withTarget(cmd, flags, args, func(target *inspect.Target) (T, error) {
			return q.ask(cmd.Context(), target, flags.operands(args))
		})
		if err != nil {
			return err
		}
		return output.print(cmd, answer)
	}
	return cmd
}
