package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func heapFindCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "find TARGET TEXT",
		Short: "Show the strings and arrays that hold a text, and their owners",
		Long: `Show the strings, string builders and arrays that hold a text, with what is around it and the field
that owns each. Arrays of bytes are searched as UTF-8, Latin-1 and UTF-16. Garbage counts too.
Put -- before a text that begins with a dash.`,
		Example: `  corewalk heap find core.4711 /checkout
  corewalk heap find java_pid4711.hprof -i 'select * from orders'`,
	}
	const maxMatches = 10_000
	var query inspect.FindQuery
	top := cmd.Flags().Uint16("top", 40, "show at most `N` matches; 0 shows up to 10,000")
	cmd.Flags().BoolVarP(&query.IgnoreCase, "ignore-case", "i", false, "take upper and lower case for the same")
	return question[*report.HeapFind]{
		buildsGraph: true,
		operands: func(_ *cobra.Command, operands []string) error {
			if len(operands) != 1 {
				return errors.New("name one text after the target, in quotes if it has spaces")
			}
			query.Text, query.Limit = operands[0], cmp.Or(int(*top), maxMatches)
			return query.Check()
		},
		explore: func(ctx context.Context, explorer *inspect.Explorer) (*report.HeapFind, error) {
			return explorer.Find(ctx, query)
		},
		asText: (*text.Printer).HeapFind,
	}.bind(cmd)
}
