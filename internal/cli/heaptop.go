package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func heapTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top TARGET [ADDRESS]",
		Short: "Show what retains the heap, or what an object retains, largest first",
		Long: `Show the top of the dominator tree or, for an address or a static field, what that object retains.
An object retains what would be freed with it. The answer goes on below whatever is large.

The children of a collection are its entries, labelled by key or index, so keys are shown unless you give --no-keys.
Other children are labelled by the field or root that holds them, or as shared if several others do.`,
		Example: `  corewalk heap top core.4711
  corewalk heap top core.4711 0x7ff4a2c18
  corewalk heap top core.4711 Shop.CACHE --depth 1 --top 100`,
	}
	top := cmd.Flags().Uint16("top", 10, "show at most `N` children of each object; 0 shows all")
	depth := cmd.Flags().Uint8("depth", 0, "show `N` levels below every object; by default, go on only below the large ones")
	noKeys := cmd.Flags().Bool("no-keys", false, "leave out the keys of maps and the elements of sets, for an answer that will be shared")
	var address report.Addr
	var path string
	return question[*report.HeapTop]{
		buildsGraph: true,
		operands: func(_ *cobra.Command, operands []string) error {
			switch {
			case *depth > heapgraph.MaxTreeDepth:
				return fmt.Errorf("--depth is at most %d", heapgraph.MaxTreeDepth)
			case len(operands) > 1:
				return errors.New("name at most one address after the target")
			case len(operands) == 0:
				return nil
			}
			location, err := parseLocation(operands[0])
			if address, path = location.Offset, location.Expression; err != nil || address == 0 && path == "" {
				return fmt.Errorf("%q is not the hex address of an object, nor a path to one from a static field", operands[0])
			}
			return nil
		},
		explore: func(ctx context.Context, explorer *inspect.Explorer) (*report.HeapTop, error) {
			if path != "" {
				var err error
				if address, err = explorer.AddressOf(ctx, path); err != nil {
					return nil, err
				}
			}
			return explorer.TopDown(ctx, address, cmp.Or(int(*top), math.MaxInt32), int(*depth), *noKeys)
		},
		asText: (*text.Printer).HeapTop,
	}.bind(cmd)
}
