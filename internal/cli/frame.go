package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func frameCommand() *cobra.Command {
	var number int
	return question[*report.FrameDetail]{
		operands: func(_ *cobra.Command, operands []string) (err error) {
			if len(operands) != 2 {
				return errors.New("after the target, name a thread and the number of one of its frames")
			}
			if number, err = strconv.Atoi(strings.TrimPrefix(operands[1], "#")); err != nil || number < 0 {
				return fmt.Errorf("%q is not the number of a frame", operands[1])
			}
			return nil
		},
		ask: func(ctx context.Context, target *inspect.Target, operands []string) (*report.FrameDetail, error) {
			return target.Frame(ctx, operands[0], number)
		},
		asText: (*text.Printer).Frame,
	}.bind(&cobra.Command{
		Use:     "frame TARGET THREAD N",
		GroupID: groupTarget,
		Short:   "Show one frame, slot by slot",
		Long: `Show one frame in full: its addresses and registers, its variables, operands and monitors,
and each of its words with what it is for and whether it holds a reference.

THREAD is a name, a tid, or # and the runtime's id. N is the number that the stacks command
shows, from 0 for the youngest frame.`,
		Example: `  corewalk frame core.4711 main 4
  corewalk frame 4711 '#21' 0 --format json`,
	})
}
