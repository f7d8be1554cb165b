package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/debugger"
	"corewalk/internal/debugger/soft"
	"corewalk/internal/lang/expr"
	"corewalk/internal/report"
)

const (
	// linesAround is the source shown on each side of a stop, and linesListed that of list.
	linesAround, linesListed = 2, 10
	shownElements            = 100
)

func (p *prompt) showFrame() {
	if frame, err := p.selected(); err == nil {
		p.Out.NumberedFrame(p.frame, frame)
		p.showSource(linesAround)
	}
}

// showSource shows the selected frame's line, and reports whether it could.
func (p *prompt) showSource(around int) bool {
	frame, err := p.selected()
	if err != nil {
		return false
	}
	first := max(frame.Line-around, 1)
	err = p.showLines(p.Sources.Find(frame.Model()), first, frame.Line+around+1-first)
	p.listed.file = "" // list starts afresh around the stop
	return err == nil
}

func (p *prompt) showLines(path string, first, count int) error {
	text, err := debugger.ReadText(path)
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if first > len(lines) {
		return fmt.Errorf("%s has only %d lines", path, len(lines))
	}
	listing := report.Listing{First: first, Lines: lines[first-1 : min(first-1+count, len(lines))]}
	if frame, err := p.selected(); err == nil && p.Sources.Find(frame.Model()) == path {
		listing.Current = frame.Line
	}
	p.Out.Listing(listing)
	p.listed.file, p.listed.next = path, first+len(listing.Lines)
	return nil
}

func (p *prompt) place(location soft.Location) (*report.Frame, error) {
	places := p.session.Find(location)
	if len(places) == 0 {
		return nil, fmt.Errorf("no loaded assembly has %s", location)
	}
	return new(report.NewFrame(&places[0])), nil
}

func (p *prompt) list(argument string) error {
	if argument == "" && p.listed.file != "" {
		return p.showLines(p.listed.file, p.listed.next, linesListed)
	}
	frame, err := p.selected()
	if argument != "" {
		var location soft.Location
		if location, err = p.location(argument); err == nil {
			frame, err = p.place(location)
		}
	} else if !p.session.Started() {
		frame, err = p.entry()
	}
	if err != nil {
		return err
	}
	path := p.Sources.Find(frame.Model())
	switch {
	case frame.File == "":
		return fmt.Errorf("%s has no symbols for %s; build it with -debug", frame.Module, frame.Name())
	case path == "":
		return fmt.Errorf("can't find %s; give its folder with --source", frame.File)
	}
	return p.showLines(path, max(frame.Line-linesListed/2, 1), linesListed)
}

func (p *prompt) backtrace(argument string) error {
	if _, err := p.selected(); err != nil {
		return err
	}
	words := strings.Fields(argument)
	full := slices.Contains(words, "full")
	count, err := number(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "full" }), " "), len(p.thread.Frames))
	if err != nil {
		return err
	}
	thread := p.thread
	thread.Frames = slices.Clone(thread.Frames[:min(count, len(thread.Frames))])
	for i := 0; full && i < len(thread.Frames); i++ {
		values, err := p.variables(i, func(expr.Member) bool { return true })
		if err != nil {
			return err
		}
		for _, value := range values {
			thread.Frames[i].Locals = append(thread.Frames[i].Locals, report.NewVariable(value.Shown()))
		}
	}
	p.Out.Stack(&thread)
	return nil
}

func (p *prompt) variables(frame int, wanted func(expr.Member) bool) ([]expr.Value, error) {
	if _, err := p.selected(); err != nil {
		return nil, err
	}
	scope, err := p.session.Scope(p.thread.ID, frame)
	if err != nil {
		return nil, err
	}
	members, err := scope.Variables()
	return expr.ReadAll(slices.DeleteFunc(members, func(m expr.Member) bool { return !wanted(m) })), err
}

func (p *prompt) locals(string) error    { return p.showVariables(false, "No locals.") }
func (p *prompt) arguments(string) error { return p.showVariables(true, "No arguments.") }

func (p *prompt) showVariables(arguments bool, none string) error {
	values, err := p.variables(p.frame, func(m expr.Member) bool { return m.IsArgument() == arguments })
	for _, value := range values {
		p.Out.Variable(report.NewVariable(value.Shown()), 0)
	}
	if len(values) == 0 && err == nil {
		p.Out.Say("%s", none)
	}
	return err
}

func (p *prompt) print(expression string) error {
	scope, err := p.scope()
	if err != nil {
		return err
	}
	value, err := expr.Evaluate(expression, scope)
	if err != nil {
		return err
	}
	p.Out.Variable(report.NewVariable(value.Shown()), 0)
	if !value.Expands() {
		return nil
	}
	fields, fieldsErr := value.Members()
	elements, elementsErr := value.Page(0, shownElements)
	for _, part := range append(expr.ReadAll(fields), elements...) {
		p.Out.Variable(report.NewVariable(part.Shown()), 1)
	}
	if len(elements) == shownElements && value.Elements.Len > shownElements {
		p.Out.Say("  … %d more", value.Elements.Len-shownElements)
	}
	return errors.Join(fieldsErr, elementsErr)
}

func (p *prompt) moveTo(text string, otherwise int, target func(n int) int) error {
	n, err := number(text, otherwise)
	if err != nil {
		return err
	}
	if _, err := p.selected(); err != nil {
		return err
	}
	if n = target(n); n < 0 || n >= len(p.thread.Frames) {
		return fmt.Errorf("the frames are 0 to %d", len(p.thread.Frames)-1)
	}
	p.frame = n
	p.showFrame()
	return nil
}

func (p *prompt) selectFrame(n string) error {
	return p.moveTo(n, p.frame, func(n int) int { return n })
}
func (p *prompt) up(n string) error   { return p.moveTo(n, 1, func(n int) int { return p.frame + n }) }
func (p *prompt) down(n string) error { return p.moveTo(n, 1, func(n int) int { return p.frame - n }) }

// allThreads returns the threads with their frames.
func (p *prompt) allThreads() ([]report.Thread, error) {
	threads, err := p.session.Threads()
	for i := 0; i < len(threads) && err == nil; i++ {
		threads[i], err = p.session.Thread(threads[i].ID)
	}
	if err != nil {
		return nil, err
	}
	return report.Each(threads, report.NewDebuggedThread), nil
}

func (p *prompt) threads(string) error {
	threads, err := p.allThreads()
	if err == nil {
		p.Out.ThreadList(threads, p.thread.ID)
	}
	return err
}

func (p *prompt) selectThread(argument string) error {
	threads, err := p.allThreads()
	if err != nil {
		return err
	}
	if word, rest := cut(argument); word == "apply" {
		return p.applyToAll(threads, rest)
	}
	if argument == "" {
		argument = strconv.FormatInt(p.thread.ID, 10)
	}
	i := slices.IndexFunc(threads, func(t report.Thread) bool {
		return strconv.FormatInt(t.ID, 10) == strings.TrimPrefix(argument, "#") || t.Name == strings.Trim(argument, `"`)
	})
	if i < 0 {
		return fmt.Errorf("there is no thread %s; see info threads", argument)
	}
	p.thread, p.frame = threads[i], p.session.OwnFrame(threads[i].ID)
	p.Out.ThreadHeading(&p.thread)
	p.showFrame()
	return nil
}

func (p *prompt) applyToAll(threads []report.Thread, argument string) error {
	which, line := cut(argument)
	word, _ := cut(line)
	if c, err := lookUp(commands(), word); which != "all" || err != nil || !slices.Contains([]string{"backtrace", "print", "info"}, c.names[0]) {
		return errors.New("write thread apply all, and then backtrace, print or info")
	}
	defer func(thread report.Thread, frame int) { p.thread, p.frame = thread, frame }(p.thread, p.frame)
	for _, thread := range threads {
		p.thread, p.frame = thread, p.session.OwnFrame(thread.ID)
		p.Out.ThreadHeading(&thread)
		if err := p.dispatch(line); err != nil {
			p.Out.Complain(err)
		}
	}
	return nil
}
