package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// argumentKind says what completes a command's argument.
type argumentKind int

const (
	takesOther argumentKind = iota
	takesLocation
	takesExpression
)

type command struct {
	// names holds the full name, and then any short ones. A prefix that fits one command also serves.
	names []string
	usage string
	help  string
	run   func(p *prompt, argument string) error
	takes argumentKind
	// repeats says that an empty line runs it again, without its argument.
	repeats bool
}

func commands() []command {
	names := strings.Fields
	return []command{
		{names("break b br"), "[LOCATION] [if CONDITION]", "Stop at Shop.cs:41, at 41, or at Shop.Add", (*prompt).setBreakpoint, takesLocation, false},
		{names("tbreak tb"), "[LOCATION] [if CONDITION]", "Stop there once", (*prompt).setTemporary, takesLocation, false},
		{names("condition"), "ID [CONDITION]", "Set or remove a breakpoint's condition", (*prompt).condition, takesExpression, false},
		{names("ignore"), "ID COUNT", "Pass over the next hits", (*prompt).ignore, takesOther, false},
		{names("hits"), "ID [TEST]", "Stop only at some hits: 3, >= 3 or % 3", (*prompt).hits, takesOther, false},
		{names("delete d"), "[ID…]", "Remove these breakpoints, or all", (*prompt).delete, takesOther, false},
		{names("clear"), "[LOCATION]", "Remove the breakpoints in a method or on a line", (*prompt).clear, takesLocation, false},
		{names("disable dis"), "[ID…]", "Turn breakpoints off", (*prompt).disable, takesOther, false},
		{names("enable"), "[ID…]", "Turn them on again", (*prompt).enable, takesOther, false},
		{names("catch"), "throw [TYPE] | unhandled | none", "Choose the exceptions that stop the program", (*prompt).catch, takesOther, false},
		{names("run r"), "[ARGS]", "Start the program, or start it again", (*prompt).run, takesOther, false},
		{names("start"), "[ARGS]", "Run to the first line of Main", (*prompt).start, takesOther, false},
		{names("continue c cont"), "", "Run on; Ctrl-C pauses", (*prompt).resume, takesOther, true},
		{names("next n"), "[COUNT]", "Run to the next line, over calls", (*prompt).next, takesOther, true},
		{names("step s"), "[COUNT]", "Run to the next line, into calls", (*prompt).step, takesOther, true},
		{names("finish fin out"), "", "Run until the selected frame returns", (*prompt).finish, takesOther, true},
		{names("backtrace bt where"), "[full] [COUNT]", "Show the stack; full adds variables", (*prompt).backtrace, takesOther, false},
		{names("frame f"), "[N]", "Select a frame, and show it", (*prompt).selectFrame, takesOther, false},
		{names("up"), "[COUNT]", "Select the caller", (*prompt).up, takesOther, true},
		{names("down"), "[COUNT]", "Select the callee", (*prompt).down, takesOther, true},
		{names("thread t"), "[ID | NAME | apply all COMMAND]", "Select a thread", (*prompt).selectThread, takesOther, false},
		{names("print p"), "EXPRESSION", "Show a value, with its fields or elements", (*prompt).print, takesExpression, false},
		{names("list l"), "[LOCATION]", "Show source", (*prompt).list, takesLocation, true},
		{names("info i"), "locals | args | threads | breakpoints [LOCATION]", "List these", (*prompt).info, takesOther, false},
		{names("detach"), "", "Quit, and leave an attached program running", (*prompt).detach, takesOther, false},
		{names("kill"), "", "End a launched program", (*prompt).kill, takesOther, false},
		{names("help h"), "[COMMAND]", "Show this", (*prompt).help, takesOther, false},
		{names("quit q exit"), "", "End a launched program, or leave an attached one running", (*prompt).quit, takesOther, false},
	}
}

func subjects() []command {
	return []command{
		{names: []string{"args"}, run: (*prompt).arguments},
		{names: []string{"breakpoints"}, run: (*prompt).breakpoints, takes: takesLocation},
		{names: []string{"locals"}, run: (*prompt).locals},
		{names: []string{"threads"}, run: (*prompt).threads},
	}
}

// cut splits off the first word.
func cut(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}

func lookUp(table []command, word string) (command, error) {
	word = strings.ToLower(word)
	var fitting []string
	var found command
	for _, c := range table {
		if slices.Contains(c.names, word) {
			return c, nil
		}
		if strings.HasPrefix(c.names[0], word) {
			fitting, found = append(fitting, c.names[0]), c
		}
	}
	switch len(fitting) {
	case 0:
		return command{}, fmt.Errorf("there is no command %q; type help", word)
	case 1:
		return found, nil
	default:
		return command{}, fmt.Errorf("say which: %s", strings.Join(fitting, ", "))
	}
}

func (p *prompt) dispatch(line string) error {
	word, argument := cut(line)
	p.repeat = ""
	// info's subjects serve as commands too, where they are spelled out.
	if i := slices.IndexFunc(subjects(), func(c command) bool { return strings.EqualFold(c.names[0], word) }); i >= 0 {
		return p.info(line)
	}
	c, err := lookUp(commands(), word)
	if err != nil {
		return err
	}
	if c.usage == "" && argument != "" {
		return fmt.Errorf("%s takes no argument", c.names[0])
	}
	if c.repeats {
		p.repeat = c.names[0]
	}
	return c.run(p, argument)
}

func (p *prompt) info(argument string) error {
	word, rest := cut(argument)
	subject, err := lookUp(subjects(), word)
	if err != nil {
		return errors.New("info lists locals, args, threads or breakpoints")
	}
	return subject.run(p, rest)
}

func (p *prompt) help(argument string) error {
	shown := commands()
	if argument != "" {
		word, _ := cut(argument)
		c, err := lookUp(shown, word)
		if err != nil {
			return err
		}
		shown = []command{c}
	}
	for _, c := range shown {
		synopsis := strings.Join(c.names[:min(len(c.names), 2)], ", ") + " " + c.usage
		if len(synopsis) > 37 {
			p.Out.Say("%s", synopsis)
			synopsis = ""
		}
		p.Out.Say("%-38s%s", synopsis, c.help)
	}
	return nil
}

// number reads an optional count or index.
func number(text string, otherwise int) (int, error) {
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "#"), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return int(n), nil
}
