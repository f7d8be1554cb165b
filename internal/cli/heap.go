package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func heapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "heap",
		GroupID: groupTarget,
		Short:   "Count the heap's objects, find leaks, or write an HPROF file",
		Long: `Count the heap's objects, find leaks, or write an HPROF file.
TARGET is a core, a heap dump or a process id. A running process is paused while its heap is walked.`,
		Example: `  corewalk heap classes core.4711
  corewalk heap leaks java_pid4711.hprof`,
		// Most of the memory is arrays with no pointers, so collecting often is cheap, and keeps the peak low.
		PersistentPreRun: func(*cobra.Command, []string) { debug.SetGCPercent(30) },
	}
	cmd.AddCommand(heapClassesCommand(), heapLeaksCommand(), heapObjectsCommand(), heapTopCommand(), heapPathCommand(), heapLoadersCommand(), heapDiffCommand(), heapDumpCommand())
	cmd.AddCommand(heapFindCommand(), heapWasteCommand())
	return cmd
}

func heapLeaksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leaks TARGET",
		Short: "Show what retains the most, and its path from a root",
		Long: `Show the objects that retain the most, what piles up in each, and the shortest path to it from a root.
An object retains what would be freed with it. Weak, soft and phantom references retain nothing.
The answer says if a few entries hold most of a suspect, and if nothing stands out. It shows no values.`,
		Example: `  corewalk heap leaks core.4711`,
	}
	top := cmd.Flags().Uint16("top", 5, "show at most `N` suspects; 0 shows all that retain 1% of the heap")
	return question[*report.HeapLeaks]{
		buildsGraph: true,
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.HeapLeaks, error) {
			return target.HeapLeaks(ctx, cmp.Or(int(*top), heapgraph.MaxSuspects))
		},
		asText: func(p *text.Printer, answer *report.HeapLeaks) { p.HeapLeaks(answer, targetAsTyped(cmd)) },
	}.bind(cmd)
}

func heapPathCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "path TARGET ADDRESS_OR_CLASS",
		Short: "Show why an object, or the objects of a class, are alive",
		Long: `Show the shortest path from a root to the object at an address, in a static field, or at the end of a path from either.
For a class, group its objects by the way in which they are held, and show a path for each group.
The package may be left out.`,
		Example: `  corewalk heap path core.4711 0x7ff4a2c18
  corewalk heap path core.4711 com.acme.Order
  corewalk heap path core.4711 'Shop.CACHE["a"].owner'
  corewalk heap path core.4711 'byte[]' --top 10`,
	}
	const maxPaths = 1000
	top := cmd.Flags().Uint16("top", 5, "show at most `N` paths for a class; 0 shows up to 1,000")
	var query inspect.PathQuery
	return question[*report.HeapPath]{
		buildsGraph: true,
		operands: func(_ *cobra.Command, operands []string) (err error) {
			if len(operands) != 1 {
				return errors.New("name one address or class after the target")
			}
			query, err = pathQuery(operands[0])
			return err
		},
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.HeapPath, error) {
			query.Limit = cmp.Or(int(*top), maxPaths)
			return target.HeapPath(ctx, query)
		},
		asText: (*text.Printer).HeapPath,
	}.bind(cmd)
}

// pathQuery reads an address, or else a class or an expression. No class begins with a digit, or is eight or more hex digits.
func pathQuery(operand string) (inspect.PathQuery, error) {
	const shortestBareAddress = 8
	operand = strings.TrimSpace(operand)
	addr, isAddress := parseAddress(operand)
	switch numeric := operand == "" || '0' <= operand[0] && operand[0] <= '9'; {
	case isAddress && (numeric || strings.Contains(operand, "0x") || len(strings.Trim(operand, "[]")) >= shortestBareAddress):
		return inspect.PathQuery{Address: addr}, nil
	case numeric && (!strings.HasPrefix(operand, "0x") || !strings.Contains(operand, ".")):
		return inspect.PathQuery{}, fmt.Errorf("%q is neither a hex address nor a class", operand)
	default:
		return inspect.PathQuery{Class: operand}, nil
	}
}

func heapDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Show which classes grew between two heaps",
		Long: `Show which classes grew between two heaps. Each is a core, a heap dump or a process id,
so a core can be compared with the process that it was captured from.`,
		Example: `  corewalk heap diff monday.core tuesday.core
  corewalk heap diff monday.core 4711`,
		Args: beforeAndAfter,
	}
	top := cmd.Flags().Uint16("top", defaultClasses/2, "show the `N` classes that grew the most as text, and as many that shrank; 0 shows all")
	flags := addFileFlags(cmd)
	output := addFormat(cmd, func(p *text.Printer, answer *report.HeapDiff) { p.HeapDiff(answer, int(*top)) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sides, err := withBoth(cmd, flags, args, (*inspect.Target).HeapSide)
		if err != nil {
			return err
		}
		return output.print(cmd, inspect.DiffHeaps(sides[0], sides[1]))
	}
	return cmd
}

func heapDumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dump TARGET -o FILE",
		Short: "Write a JVM's heap as an HPROF file",
		Long: `Write a JVM's heap as an HPROF file, which Eclipse MAT and VisualVM open.
A name that ends in .gz has it compressed.`,
		Example: `  corewalk heap dump core.4711 -o heap.hprof
  corewalk heap dump 4711 -o heap.hprof.gz`,
	}
	flags, file, output := addTarget(cmd, noOperands), addOutput(cmd, "the dump"), addFormat(cmd, (*text.Printer).HeapDump)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return save(cmd, file, output, func(out *os.File) (*report.HeapDump, error) {
			return withTarget(cmd, flags, args, func(target *inspect.Target) (*report.HeapDump, error) {
				return target.HeapDump(cmd.Context(), out, file.path)
			})
		})
	}
	return cmd
}
