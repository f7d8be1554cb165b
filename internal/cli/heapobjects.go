package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func heapObjectsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "objects TARGET CLASS",
		Short: "List the objects of a class, filtered and sorted by their fields",
		Long: `List the objects of a class, whose package may be left out, and in whose name * stands for any text.
Garbage counts too, unless --where says reachable.

An expression is written as in Java or C#, and runs no code of the target. It can name the object's
fields and paths from them (owner.name, items[0], prices["a"]), static fields (Shop.LIMIT), and
retained, shallow, reachable, address and class. It has == != < <= > >= && || ! + - * / % & | and
instanceof, and these functions: size, isEmpty, contains, containsKey, get, equals, startsWith,
endsWith, matches, hasFlag, any, all, count, sum, and retained.`,
		Example: `  corewalk heap objects core.4711 Cart --sort retained --show 'owner, items.size()'
  corewalk heap objects core.4711 Order --where 'tier == 3 && owner != "x"'
  corewalk heap objects core.4711 Cart --where 'items.any(price > 100) && retained > 1MB'`,
	}
	var query inspect.ObjectsQuery
	conditions := cmd.Flags().StringArray("where", nil, "list only the objects for which `EXPR` is true; repeatable")
	cmd.Flags().StringArrayVar(&query.Show, "show", nil, "show the value of each `EXPR,…` in place of the first fields")
	orders := cmd.Flags().StringArray("sort", nil, "sort by `EXPR`: numbers from the largest, and texts from A")
	cmd.Flags().BoolVar(&query.Reverse, "reverse", false, "turn the order round")
	cmd.Flags().BoolVar(&query.Subclasses, "subclasses", false, "list the objects of its subclasses too")
	top := cmd.Flags().Uint32("top", 40, "list at most `N` objects; 0 lists up to a million")
	return question[*report.HeapObjects]{
		buildsGraph: true,
		operands: func(_ *cobra.Command, operands []string) error {
			if len(operands) != 1 {
				return errors.New("name one class after the target")
			}
			if query.Sort = strings.Join(*orders, ""); len(*orders) > 1 {
				return errors.New("give --sort once")
			}
			if query.Where = strings.Join(*conditions, ") && ("); len(*conditions) > 1 {
				query.Where = "(" + query.Where + ")"
			}
			query.Class, query.Limit = operands[0], min(cmp.Or(int(*top), inspect.MaxObjects), inspect.MaxObjects)
			return query.Check()
		},
		explore: func(ctx context.Context, explorer *inspect.Explorer) (*report.HeapObjects, error) {
			return explorer.Objects(ctx, query)
		},
		asText: (*text.Printer).HeapObjects,
	}.bind(cmd)
}
