package prompt

import (
	"errors"
	"regexp"
	"strings"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

var argumentWord = regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`)

// rewind makes sure that the program waits at its start.
func (p *prompt) rewind(argument string) error {
	if argument == "" && !p.session.Started() && !p.session.Ended() {
		return nil
	}
	var args []string
	for _, match := range argumentWord.FindAllStringSubmatch(argument, -1) {
		args = append(args, strings.Join(match[1:], ""))
	}
	p.thread = report.Thread{}
	if err := p.session.Restart(p.ctx, args); err != nil {
		return err
	}
	p.Out.Say("Starting the program again, as pid %d.", p.session.PID())
	return nil
}

func (p *prompt) run(argument string) error {
	if err := p.rewind(argument); err != nil {
		return err
	}
	return p.resume("")
}

func (p *prompt) start(argument string) error {
	if err := p.rewind(argument); err != nil {
		return err
	}
	entry, err := p.session.Entry()
	if err != nil {
		return err
	}
	if _, err := p.session.Break(entry, soft.Terms{Temporary: true}); err != nil {
		return err
	}
	return p.resume("")
}

// entry returns the first line of Main.
func (p *prompt) entry() (*report.Frame, error) {
	location, err := p.session.Entry()
	if err != nil {
		return nil, err
	}
	return p.place(location)
}

func (p *prompt) resume(string) error {
	p.beforeRunning()
	if err := p.session.Continue(); err != nil {
		return err
	}
	_, err := p.wait()
	return err
}

// beforeRunning gets the debugger's output ahead of the program's, and drops a stale Ctrl-C.
func (p *prompt) beforeRunning() {
	_ = p.Out.Flush() // the next one reports it
	select {
	case <-p.Interrupts:
	default:
	}
}

func (p *prompt) next(count string) error { return p.stepBy(soft.Over, count) }
func (p *prompt) step(count string) error { return p.stepBy(soft.Into, count) }
func (p *prompt) finish(string) error     { return p.stepBy(soft.Out, "") }

func (p *prompt) stepBy(depth soft.Depth, count string) error {
	steps, err := number(count, 1)
	if err != nil {
		return err
	}
	if !p.session.Started() {
		return p.start("")
	}
	for range steps {
		p.beforeRunning()
		if _, err := p.selected(); err != nil {
			return err
		}
		frame := p.frame
		if depth == soft.Into {
			frame = 0
		}
		if err := p.session.Step(p.thread.ID, frame, depth); err != nil {
			return err
		}
		if stop, err := p.wait(); stop == nil || stop.Reason != model.StopStep {
			return err
		}
	}
	return nil
}

func (p *prompt) detach(string) error {
	if p.session.PID() != 0 {
		return errors.New("a launched program ends with the debugger; use delete and continue to let it run")
	}
	return errQuit
}

func (p *prompt) kill(string) error {
	if p.session.PID() == 0 {
		return errors.New("corewalk did not start this program, and won't end it; quit leaves it running")
	}
	p.session.Close()
	p.thread = report.Thread{}
	p.Out.Say("The program has been ended.")
	return nil
}

func (p *prompt) quit(string) error { return errQuit }
