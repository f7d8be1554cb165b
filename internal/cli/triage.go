package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"corewalk/internal/inspect"
	"corewalk/internal/prefix"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func triageCommand() *cobra.Command {
	return bindTriage(&cobra.Command{
		Use:     "triage TARGET",
		GroupID: groupTarget,
		Short:   "Say what happened (the default command)",
		Long: `Say what happened: the verdict, the threads that matter in full, and the rest grouped.
For a running process, also show which threads use the most CPU.
For a heap dump, say which thread ran out of memory, and what holds the heap.`,
		Example: `  corewalk triage core.4711
  corewalk triage java_pid4711.hprof
  corewalk triage --pid 4711 --format json`,
	})
}

func bindTriage(cmd *cobra.Command) *cobra.Command {
	return question[*report.Triage]{
		showsStacks: true,
		buildsGraph: true,
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.Triage, error) {
			return target.Triage(ctx)
		},
		asText: func(p *text.Printer, answer *report.Triage) { p.Triage(answer, targetAsTyped(cmd)) },
	}.bind(cmd)
}

// targetAsTyped returns the words that name the same target in another command.
func targetAsTyped(cmd *cobra.Command) string {
	var words []string
	for _, operand := range cmd.Flags().Args() {
		if operand == "-" || prefix.Any(operand, "/dev/fd/", "/dev/stdin") { // what came through a pipe is used up
			operand = "FILE"
		} else if strings.HasPrefix(operand, "-") {
			operand = "./" + operand
		}
		words = append(words, shellWord(operand))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Name != "format" && flag.Name != "memory" && flag.Name != "top" { // not every command has them
				words = append(words, "--"+flag.Name, shellWord(value))
			}
		}
	})
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	if word == "" || word[0] == '~' || strings.ContainsAny(word, " \t\n\"'`$&|;<>()*?[]{}!#") {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
