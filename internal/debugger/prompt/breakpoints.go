package prompt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/model"
)

// location reads one that may be a bare line of the current file, or nothing for the current line.
func (p *prompt) location(text string) (soft.Location, error) {
	line, err := strconv.Atoi(text)
	if text != "" && err != nil {
		return soft.ParseLocation(text)
	}
	frame, err := p.selected()
	if err != nil && text != "" {
		frame, err = p.entry()
	}
	if err != nil || frame.File == "" {
		return soft.Location{}, errors.New("there is no current file; give FILE:LINE or a method")
	}
	if text == "" {
		line = frame.Line
	}
	return soft.AtLine(frame.File, line)
}

var ifClause = regexp.MustCompile(`(?:^|\s)if\b`)

func (p *prompt) addBreakpoint(argument string, terms soft.Terms) error {
	if at := ifClause.FindStringIndex(argument); at != nil {
		argument, terms.Condition = strings.TrimSpace(argument[:at[0]]), argument[at[1]:]
		if terms.Condition == "" {
			return errors.New("a condition must follow if")
		}
	}
	location, err := p.location(argument)
	if err != nil {
		return err
	}
	return p.showBreakpoint(p.session.Break(location, terms))
}

func (p *prompt) showBreakpoint(b model.Breakpoint, err error) error {
	if err == nil {
		p.Out.Breakpoint(&b)
	}
	return err
}

func (p *prompt) setBreakpoint(argument string) error { return p.addBreakpoint(argument, soft.Terms{}) }

func (p *prompt) setTemporary(argument string) error {
	return p.addBreakpoint(argument, soft.Terms{Temporary: true})
}

func (p *prompt) change(id string, alter func(*soft.Terms, int)) error {
	if id == "" {
		return errors.New("give a breakpoint's number")
	}
	n, err := number(id, 0)
	if err != nil {
		return err
	}
	return p.showBreakpoint(p.session.Change(n, alter))
}

func (p *prompt) condition(argument string) error {
	id, condition := cut(argument)
	return p.change(id, func(terms *soft.Terms, _ int) { terms.Condition = condition })
}

func (p *prompt) hits(argument string) error {
	id, test := cut(argument)
	return p.change(id, func(terms *soft.Terms, _ int) { terms.HitCondition = test })
}

func (p *prompt) ignore(argument string) error {
	id, text := cut(argument)
	count, err := number(text, -1)
	if err != nil || count < 0 {
		return errors.New("give a breakpoint's number, and how many hits to pass over")
	}
	return p.change(id, func(terms *soft.Terms, hits int) { terms.HitCondition = fmt.Sprintf("> %d", hits+count) })
}

// each acts on the breakpoints whose numbers are listed, or on all.
func (p *prompt) each(list string, act func(id int) error) error {
	ids := strings.Fields(list)
	if len(ids) == 0 {
		for _, b := range p.session.Breakpoints() {
			ids = append(ids, strconv.Itoa(b.ID))
		}
	}
	for _, text := range ids {
		id, err := number(text, 0)
		if err == nil {
			err = act(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *prompt) remove(id int) error {
	err := p.session.Remove(id)
	if err == nil {
		p.Out.Say("Deleted breakpoint %d.", id)
	}
	return err
}

func (p *prompt) delete(list string) error { return p.each(list, p.remove) }

func (p *prompt) disable(list string) error { return p.setDisabled(list, true) }
func (p *prompt) enable(list string) error  { return p.setDisabled(list, false) }

func (p *prompt) setDisabled(list string, disabled bool) error {
	return p.each(list, func(id int) error {
		return p.showBreakpoint(p.session.Change(id, func(terms *soft.Terms, _ int) { terms.Disabled = disabled }))
	})
}

func (p *prompt) clear(argument string) error {
	location, err := p.location(argument)
	if err != nil {
		return err
	}
	found := p.session.BreakpointsAt(location)
	if len(found) == 0 {
		return fmt.Errorf("%s has no breakpoint", location)
	}
	for _, b := range found {
		if err := p.remove(b.ID); err != nil {
			return err
		}
	}
	return nil
}

func (p *prompt) breakpoints(argument string) error {
	list, none := p.session.Breakpoints(), "There are no breakpoints."
	if argument != "" {
		location, err := p.location(argument)
		if err != nil {
			return err
		}
		list, none = p.session.BreakpointsAt(location), location.String()+" has no breakpoint."
	}
	for i := range list {
		p.Out.Breakpoint(&list[i])
	}
	if len(list) == 0 {
		p.Out.Say("%s", none)
	}
	return nil
}

func (p *prompt) catch(argument string) error {
	catches := p.session.Catches()
	switch kind, class := cut(argument); strings.ToLower(kind) {
	case "":
	case "throw", "thrown":
		catches.Thrown, catches.Types = true, slices.Concat(catches.Types, strings.Fields(class))
		if class == "" {
			catches.Types = nil
		}
	case "unhandled", "uncaught":
		catches = soft.Catches{Unhandled: true}
	case "none", "off":
		catches = soft.Catches{}
	default:
		return errors.New("write catch throw, catch throw TYPE, catch unhandled or catch none")
	}
	if err := p.session.Catch(catches); err != nil {
		return err
	}
	var which []string
	if catches.Thrown && len(catches.Types) == 0 {
		which = append(which, "all")
	} else if which = slices.Clone(catches.Types); catches.Unhandled {
		which = append(which, "unhandled ones")
	}
	if len(which) == 0 {
		which = append(which, "none")
	}
	p.Out.Say("Exceptions that stop the program: %s.", strings.Join(which, ", "))
	return nil
}
