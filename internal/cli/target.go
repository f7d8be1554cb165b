package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"corewalk/internal/inspect"
	"corewalk/internal/process"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// targetFlags are the flags of a command whose first operand is a TARGET.
type targetFlags struct {
	pid       int
	files     process.Options
	forStacks bool
	forMemory bool
	still     bool
	memory    memorySize
}

// addTarget gives cmd the flags of a target. The operands after TARGET must pass the given check.
func addTarget(cmd *cobra.Command, operands cobra.PositionalArgs) *targetFlags {
	flags := addFileFlags(cmd)
	cmd.Flags().IntVar(&flags.pid, "pid", 0, "read the running process `N`, in place of TARGET")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed("pid") && flags.pid <= 0:
			return fmt.Errorf("--pid %d is not a process id", flags.pid)
		case flags.pid == 0 && len(args) == 0:
			return errors.New("name a core file, a pack, a heap dump, a crash log or a process id")
		}
		return operands(cmd, flags.operands(args))
	}
	return flags
}

// addFileFlags gives cmd only the flags that say where a target's files are.
func addFileFlags(cmd *cobra.Command) *targetFlags {
	flags := &targetFlags{}
	flags.files.Warn = warnOnStderr(cmd)
	cmd.Flags().StringVar(&flags.files.Sysroot, "sysroot", "", "find the target's files under `DIR`, a copy of its root folder")
	cmd.Flags().StringArrayVar(&flags.files.Symbols, "symbols", nil, "search `DIR` for binaries, assemblies and symbol files; repeatable")
	cobra.CheckErr(errors.Join(cmd.MarkFlagDirname("sysroot"), cmd.MarkFlagDirname("symbols")))
	return flags
}

func warnOnStderr(cmd *cobra.Command) func(message string) {
	return func(message string) { cmd.PrintErrln("corewalk:", text.Escape(message)) }
}

// noOperands is the check of a command that takes nothing after TARGET.
func noOperands(_ *cobra.Command, operands []string) error {
	if len(operands) > 0 {
		return fmt.Errorf("one target at a time: %q is one too many", operands[0])
	}
	return nil
}

// operands returns the arguments after TARGET.
func (f *targetFlags) operands(args []string) []string {
	if f.pid != 0 {
		return args
	}
	return args[1:]
}

// source reads TARGET, the first of args. An existing file wins over a process id.
func (f *targetFlags) source(args []string) (source.Spec, error) {
	source := source.Spec{PID: f.pid, Files: f.files, ForStacks: f.forStacks, ForMemory: f.forMemory, Still: f.still, Memory: f.memory.bytes}
	if err := f.checkFolders(); err != nil || f.pid != 0 {
		return source, err
	}
	if _, err := os.Lstat(args[0]); errors.Is(err, fs.ErrNotExist) && args[0] != "-" {
		if source.PID, err = strconv.Atoi(args[0]); err != nil || source.PID <= 0 {
			return source, fmt.Errorf("%s: no such file", args[0])
		}
		return source, nil
	}
	source.Path = args[0]
	return source, nil
}

// checkFolders refuses a mistyped folder, which would otherwise look like one that lacks the files.
func (f *targetFlags) checkFolders() error {
	for _, folder := range f.files.Symbols {
		if _, err := os.Stat(folder); err != nil {
			return fmt.Errorf("--symbols %s: %w", folder, errors.Unwrap(err))
		}
	}
	if f.files.Sysroot == "" {
		return nil
	}
	info, err := os.Stat(f.files.Sysroot)
	if err != nil {
		return fmt.Errorf("--sysroot %s: %w", f.files.Sysroot, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return fmt.Errorf("--sysroot %s: not a folder", f.files.Sysroot)
	}
	return nil
}

// withTarget opens the target for the time of work, and shows the progress of both.
func withTarget[T report.Answer](cmd *cobra.Command, flags *targetFlags, args []string, work func(*inspect.Target) (T, error)) (none T, err error) {
	source, err := flags.source(args)
	if err != nil {
		return none, err
	}
	var erase func()
	source.Progress, erase = showProgress(cmd)
	defer erase()
	target, err := inspect.Open(cmd.Context(), source)
	if err != nil {
		return none, err
	}
	defer target.Close()
	answer, err := work(target)
	if err == nil {
		target.Finish(answer)
	}
	return answer, err
}

// question is a command that asks one thing of a target and prints the answer.
type question[T report.Answer] struct {
	// operands checks what follows TARGET. If it is nil, nothing may.
	operands cobra.PositionalArgs
	ask      func(ctx context.Context, target *inspect.Target, operands []string) (T, error)
	asText   func(*text.Printer, T)
	formats  []format[T]
	// showsStacks is set if the answer names every frame.
	showsStacks bool
	// measures is set if the answer is about resident memory.
	measures bool
	// buildsGraph is set if the answer may take the graph of the heap.
	buildsGraph bool
	// explore, in place of ask, is for a question about the objects of a heap. A running process is copied for it.
	explore func(ctx context.Context, explorer *inspect.Explorer) (T, error)
}

// bind gives cmd the flags and the behaviour of the question, and returns it.
func (q question[T]) bind(cmd *cobra.Command) *cobra.Command {
	if q.operands == nil {
		q.operands = noOperands
	}
	if q.explore != nil {
		q.ask = func(ctx context.Context, target *inspect.Target, _ []string) (none T, _ error) {
			explorer, err := target.Explorer(ctx)
			if err != nil {
				return none, err
			}
			return q.explore(ctx, explorer)
		}
	}
	flags, output := addTarget(cmd, q.operands), addFormat(cmd, q.asText, q.formats...)
	flags.forStacks, flags.forMemory, flags.still = q.showsStacks, q.measures, q.explore != nil
	if q.buildsGraph {
		flags.addMemory(cmd)
	}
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
