// Package cli is the command line. Each command is a file that turns flags into one call, and hands
// the answer to a renderer.
package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"corewalk/internal/guard"
	"corewalk/internal/inspect"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
)

// exitCode is also an error, which a command returns when it has already printed its message.
//
//nolint:errname // it is a code first
type exitCode int

//nolint:errname // they are codes first
const (
	exitAnswered exitCode = 0
	exitFailed   exitCode = 1
	exitUsage    exitCode = 2
	exitPartial  exitCode = 3
)

func (code exitCode) Error() string { return fmt.Sprintf("exit code %d", int(code)) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// handlesInterrupt is the annotation of a command for which Ctrl-C does not mean quit.
const handlesInterrupt = "handles-interrupt"

// cleanupTime is how long an interrupted command has to notice and clean up.
const cleanupTime = time.Second

var errInterrupted = errors.New("interrupted")

// Main runs the process's command line and returns its exit code.
func Main() int {
	guard.CatchFatalErrors()
	// Most runs end before they have allocated this much. The pages are never touched, but Go's collector
	// counts them, and so stays out of a short run and out of a live process's pause.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	return int(execute(NewCommand()))
}

func execute(root *cobra.Command) exitCode {
	started := false
	superviseAll(root, &started)
	cmd, err := root.ExecuteC()
	if code, printed := errors.AsType[exitCode](err); printed {
		return code
	}
	if err == nil || errors.Is(err, syscall.EPIPE) { // a reader such as head has closed the pipe
		return exitAnswered
	}
	if errors.Is(err, errInterrupted) {
		// A terminal that is stopped, or a full pipe, must not keep corewalk from ending.
		defer time.AfterFunc(cleanupTime, func() { os.Exit(int(exitFailed)) }).Stop()
	}
	cmd.PrintErrln("corewalk:", text.Escape(err.Error()))
	if _, isUsage := errors.AsType[usageError](err); isUsage || !started {
		cmd.PrintErrf("Usage: %s\nSee: %s --help\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// superviseAll wraps every command. An error that comes before any has started is cobra's, about usage.
func superviseAll(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			ctx, pauses := inspect.WithPauseLog(cmd.Context())
			cmd.SetContext(ctx)
			err := supervise(cmd, func() error { return run(cmd, args) })
			if header := pauses.Header(); err != nil && header.Pauses > 0 {
				return fmt.Errorf("%w. %s", err, digest.Pauses(header))
			}
			return err
		}
	}
	for _, child := range cmd.Commands() {
		superviseAll(child, started)
	}
}

// supervise turns Ctrl-C into the end of the command's context, and a panic into an error.
func supervise(cmd *cobra.Command, run func() error) error {
	signals := []os.Signal{syscall.SIGTERM}
	if _, own := cmd.Annotations[handlesInterrupt]; !own {
		signals = append(signals, os.Interrupt)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), signals...)
	defer stop()
	cmd.SetContext(ctx)

	done := make(chan error, 1)
	guard.Go(func() { done <- guard.Run(run) })
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case err := <-done:
			if err == nil {
				return nil
			}
		case <-time.After(cleanupTime):
		}
	}
	return errInterrupted
}
