// Package prompt is the terminal's front end to a live Mono program. Its commands are gdb's.
package prompt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"corewalk/internal/debugger"
	"corewalk/internal/debugger/soft"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// Options say where commands come from, and where answers go.
type Options struct {
	// Script holds the commands to run first.
	Script []string
	// Input gives the commands after those. If it is nil, the session ends with the script.
	Input    Input
	Out, Err *text.Printer
	Sources  *debugger.Sources
	// Interrupts pause the program.
	Interrupts <-chan os.Signal
}

// ErrScript says that a command of a script failed, and has said why.
var ErrScript = errors.New("a command failed")

var errQuit = errors.New("quit")

type prompt struct {
	Options
	ctx     context.Context
	session *soft.Session

	// The selected thread, with its frames, and the selected frame.
	thread report.Thread
	frame  int
	// listed is where a bare list goes on, if file is set.
	listed struct {
		file string
		next int
	}
	// repeat is what an empty line at a terminal does.
	repeat string
	// lost is why the program ended, if it was not by itself.
	lost error
}

// Run takes commands until the user quits or the input ends. The caller closes the session.
func Run(ctx context.Context, session *soft.Session, options Options) error {
	p := &prompt{Options: options, ctx: ctx, session: session}
	if terminal, ok := p.Input.(*Terminal); ok {
		terminal.complete = p.complete
	}
	if err := p.greet(); err != nil {
		return err
	}
	for _, line := range p.Script {
		if err := p.execute(line); errors.Is(err, errQuit) {
			return p.lost
		} else if err != nil && p.Input == nil {
			return errors.Join(p.lost, ErrScript)
		} else if err != nil {
			break
		}
	}
	for p.Input != nil && p.lost == nil {
		line, err := p.Input.Line(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			return err
		}
		if _, typed := p.Input.(*Terminal); typed && strings.TrimSpace(line) == "" {
			line = p.repeat
		}
		if errors.Is(p.execute(line), errQuit) {
			break
		}
	}
	return p.lost
}

func (p *prompt) greet() error {
	runtime := "Mono " + p.session.Version()
	switch pid := p.session.PID(); {
	case pid != 0:
		p.Out.Say("%s, pid %d, waits to start the program. Type help for the commands.", runtime, pid)
	case !p.session.Started():
		p.Out.Say("Attached to %s, which waits to start its program. Type help for the commands.", runtime)
	default:
		p.Out.Say("Attached to %s. Type help for the commands.", runtime)
		if err := p.session.Pause(); err != nil {
			return err
		}
		p.report(p.session.Poll())
	}
	return p.Out.Flush()
}

// execute runs one line, and says so if it fails.
func (p *prompt) execute(line string) error {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
		return nil
	}
	p.report(p.session.Poll())
	err := p.lost
	if err == nil {
		err = p.dispatch(line)
	}
	if err != nil && !errors.Is(err, errQuit) {
		p.report(p.session.Poll()) // the cause may be that the program is gone
	}
	if p.Out.Flush() != nil || p.ctx.Err() != nil || p.lost != nil && !p.canRestart() {
		return errQuit
	}
	if p.lost != nil {
		err, p.lost = p.lost, nil
	}
	if err != nil && !errors.Is(err, errQuit) {
		p.Err.Complain(err)
		_ = p.Err.Flush() // there is nowhere else to say it
	}
	return err
}

// canRestart reports whether there is someone to type run after the program has died.
func (p *prompt) canRestart() bool {
	_, typed := p.Input.(*Terminal)
	return typed && p.session.PID() != 0
}

// wait lets the program run until it stops or ends. Ctrl-C pauses it.
func (p *prompt) wait() (*report.Stop, error) {
	if terminal, ok := p.Input.(*Terminal); ok {
		defer terminal.lend()()
	}
	for {
		select {
		case <-p.session.Ready():
		case <-p.Interrupts:
			p.Out.Say("")
			if err := p.session.Pause(); err != nil && !errors.Is(err, soft.ErrEnded) {
				return nil, err
			}
		case <-p.ctx.Done():
			return nil, errQuit
		}
		if stop := p.report(p.session.Poll()); stop != nil || p.session.Ended() {
			return stop, nil
		}
		_ = p.Out.Flush() // the next one reports it
	}
}

func (p *prompt) report(events []soft.Event) (stop *report.Stop) {
	for _, event := range events {
		switch {
		case event.Changed != nil:
			p.Out.Breakpoint(event.Changed)
		case event.Stop != nil:
			stop = report.NewStop(event.Stop)
			p.stopped(stop)
		case event.End.Err != nil:
			p.lost, p.thread = event.End.Err, report.Thread{}
		default:
			p.thread = report.Thread{}
			p.Out.Say("The program exited with code %d.", event.End.ExitCode)
		}
	}
	return stop
}

func (p *prompt) stopped(stop *report.Stop) {
	before := p.thread
	p.thread, p.frame = stop.Thread, 0
	if stop.Reason != model.StopBreakpoint && stop.Reason != model.StopStep {
		p.frame = p.session.OwnFrame(p.thread.ID)
	}
	p.Out.Stop(stop)
	// A step within one call shows just its line, as in gdb.
	sameCall := stop.Reason == model.StopStep && len(before.Frames) == len(p.thread.Frames) && len(before.Frames) > 0 &&
		before.Frames[0].Signature == p.thread.Frames[0].Signature
	if !sameCall || !p.showSource(0) {
		p.showFrame()
	}
}

func (p *prompt) selected() (*report.Frame, error) {
	switch {
	case p.session.Ended():
		return nil, soft.ErrEnded
	case !p.session.Started():
		return nil, errors.New("the program has not started; type run")
	case p.frame >= len(p.thread.Frames):
		return nil, fmt.Errorf("thread %s has no managed frames", p.thread.Label())
	default:
		return &p.thread.Frames[p.frame], nil
	}
}

func (p *prompt) scope() (expr.Scope, error) {
	if _, err := p.selected(); err != nil {
		return nil, err
	}
	return p.session.Scope(p.thread.ID, p.frame)
}
