// Package cli is the command line. Each command is a file that turns flags into one call, and hands
// the answer to a renderer.
package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"corewalk/internal/render/text"
)

// exitCode is also the error of a command that has printed all that it has to say.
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

// Main runs the process's command line and returns its exit code.
func Main() int {
	// Most runs end before they have allocated this much. The pages are never touched, but Go's collector
	// counts them, and so stays out of a short run and out of a live process's pause.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	return int(execute(NewCommand()))
}

func execute(root *cobra.Command) exitCode {
	started := false
	superviseAll(root, &started)
	cmd, err := root.ExecuteC()
	if code, silent := errors.AsType[exitCode](err); silent {
		return code
	}
	if err == nil || errors.Is(err, syscall.EPIPE) { // a reader such as head has seen enough
		return exitAnswered
	}
	cmd.PrintErrln("corewalk:", text.Escape(err.Error()))
	if _, wrong := errors.AsType[usageError](err); wrong || !started {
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
			return supervise(cmd, func() error { return run(cmd, args) })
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
	go func() { done <- contain(run) }()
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
	return errors.New("interrupted")
}

func contain(run func() error) (err error) {
	// A mapped core that shrinks, or whose disk fails, raises SIGBUS.
	debug.SetPanicOnFault(true)
	if os.Getenv("COREWALK_TRACEBACK") != "" {
		return run()
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errors.New("a file was cut short, or its disk failed, while it was being read")
		default:
			err = fmt.Errorf("internal error: %v (set COREWALK_TRACEBACK=1 for the details to report)", cause)
		}
	}()
	return run()
}
