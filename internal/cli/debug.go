package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"corewalk/internal/debugger"
	"corewalk/internal/debugger/prompt"
	"corewalk/internal/debugger/soft"
)

type debugFlags struct {
	attach, mono             string
	files, commands, sources []string
	monoArgs                 []string
	batch                    bool
}

func debugCommand() *cobra.Command {
	var flags debugFlags
	cmd := &cobra.Command{
		Use:   "debug PROGRAM [ARGS…] | --attach HOST:PORT",
		Short: "Stop a Mono program at breakpoints, and look around",
		Long: `Run a Mono program under a debugger with gdb's commands, or attach to one that was started with
--debugger-agent=transport=dt_socket,server=y,address=HOST:PORT. Type help at the prompt for the commands.

Quitting ends a launched program, and leaves an attached one running with no breakpoints.
Flags go before PROGRAM: what follows it is the program's.`,
		Example: `  corewalk debug Shop.exe --port 8080
  corewalk debug --attach 127.0.0.1:55555
  printf 'b Shop.cs:41\nrun\nbt full\n' | corewalk debug Shop.exe`,
		GroupID:               groupDebug,
		Annotations:           map[string]string{handlesInterrupt: ""},
		DisableFlagsInUseLine: true,
		RunE:                  flags.run,
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&flags.attach, "attach", "", "connect to the debugger agent at `HOST:PORT`")
	cmd.Flags().StringVar(&flags.mono, "mono", "mono", "launch with this Mono `EXECUTABLE`")
	cmd.Flags().StringArrayVar(&flags.monoArgs, "mono-arg", nil, "pass this `FLAG` to Mono (repeatable)")
	cmd.Flags().StringArrayVarP(&flags.files, "commands", "x", nil, "first run the commands in this `FILE` (repeatable)")
	cmd.Flags().StringArrayVarP(&flags.commands, "eval", "e", nil, "then run this `COMMAND` (repeatable)")
	cmd.Flags().BoolVar(&flags.batch, "batch", false, "quit after those commands, and fail if one does")
	cmd.Flags().StringArrayVar(&flags.sources, "source", nil, "also search this `DIR` for source files (repeatable)")
	return cmd
}

func (f *debugFlags) run(cmd *cobra.Command, args []string) error {
	if (f.attach == "") == (len(args) == 0) {
		return usagef("give either a program or --attach HOST:PORT")
	}
	if _, _, err := net.SplitHostPort(f.attach); f.attach != "" && err != nil {
		return usagef("--attach needs HOST:PORT, such as 127.0.0.1:55555")
	}
	options, err := f.options(cmd, args)
	if err != nil {
		return err
	}
	// A closed terminal or pipe must not leave a launched program behind, or an attached one stopped.
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	session, err := f.open(ctx, cmd, args, options.Input)
	if err != nil {
		return err
	}
	defer session.Close()

	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	options.Interrupts = interrupts
	if err = prompt.Run(ctx, session, options); errors.Is(err, prompt.ErrScript) {
		return exitFailed
	}
	return err
}

func (f *debugFlags) options(cmd *cobra.Command, args []string) (prompt.Options, error) {
	folders := f.sources
	if len(args) > 0 {
		folders = append(folders, filepath.Dir(args[0]))
	}
	options := prompt.Options{
		Out: newPrinter(cmd.OutOrStdout()), Err: newPrinter(cmd.ErrOrStderr()),
		Sources: debugger.NewSources(append(folders, ".")...),
	}
	for _, name := range f.files {
		lines, err := prompt.ReadScript(name)
		if err != nil {
			return options, err
		}
		options.Script = append(options.Script, lines...)
	}
	options.Script = append(options.Script, f.commands...)
	var err error
	switch {
	case f.batch:
	case term.IsTerminal(int(os.Stdin.Fd())):
		options.Input, err = prompt.NewTerminal(os.Stdin, cmd.OutOrStdout())
	default:
		options.Input = prompt.NewPipe(os.Stdin)
	}
	return options, err
}

func (f *debugFlags) open(ctx context.Context, cmd *cobra.Command, args []string, input prompt.Input) (*soft.Session, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if f.attach != "" {
		return soft.Attach(ctx, strings.TrimSpace(f.attach), soft.Patience)
	}
	program := soft.Program{
		Path: args[0], Args: args[1:], Runtime: f.mono, RuntimeArgs: f.monoArgs,
		Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	}
	if terminal, ok := input.(*prompt.Terminal); ok {
		program.Stdin = terminal.ProgramInput
	} else if f.batch && !term.IsTerminal(int(os.Stdin.Fd())) {
		program.Stdin = os.Stdin
	}
	return soft.Launch(ctx, program, soft.Patience)
}
