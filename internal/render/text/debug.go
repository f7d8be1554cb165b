package text

import (
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Say prints one line of a debugger's own.
func (p *Printer) Say(format string, args ...any) { p.line(plain.f(format, args...)) }

// Complain prints why a debugger's command failed.
func (p *Printer) Complain(err error) { p.line(warning.of(err.Error())) }

// Stop prints why a program stopped, and in which thread.
func (p *Printer) Stop(stop *report.Stop) {
	var cause span
	switch stop.Reason {
	case model.StopBreakpoint:
		cause = strong.of("Breakpoint " + strings.Join(report.Each(stop.Breakpoints, strconv.Itoa), ", ") + " hit")
	case model.StopThrown:
		cause = alarm.of("Exception thrown")
	case model.StopUnhandled:
		cause = alarm.of("Unhandled exception")
	case model.StopAsked:
		cause = strong.of("Debugger.Break called")
	case model.StopPause:
		cause = strong.of("Paused")
	default:
		return
	}
	thread := plain.of(" in thread " + stop.Thread.Label() + digest.IDs(&stop.Thread))
	if stop.Exception != nil {
		thread.text += ": " + stop.Exception.String()
	}
	p.line(cause, thread)
	if stop.Problem != "" {
		p.line(warning.of(stop.Problem))
	}
}

// NumberedFrame prints one frame as a stack would.
func (p *Printer) NumberedFrame(number int, frame *report.Frame) {
	var rows table
	rows.row(append([]span{faint.f("#%d", number)}, frameCells(frame, true)...)...)
	p.table(&rows)
}

// ThreadList prints a line for each thread, with its youngest frame that has source.
func (p *Printer) ThreadList(threads []report.Thread, current int64) {
	var rows table
	for i := range threads {
		thread, mark := &threads[i], " "
		if thread.ID == current {
			mark = "*"
		}
		cells := []span{strong.f("%s %d", mark, thread.ID), plain.of(thread.Name), faint.of(digest.State(thread))}
		if len(thread.Frames) > 0 {
			cells = append(cells, frameCells(&thread.Frames[thread.FirstWithSource()], true)...)
		}
		rows.row(cells...)
	}
	p.table(&rows)
}

// Listing prints numbered lines of source.
func (p *Printer) Listing(listing report.Listing) {
	digits := len(strconv.Itoa(listing.First + len(listing.Lines) - 1))
	for i, line := range listing.Lines {
		number, text := listing.First+i, strings.TrimRight("  "+strings.ReplaceAll(line, "\t", "    "), " ")
		if number == listing.Current {
			p.line(good.f("▶ %*d", digits, number), strong.of(text))
		} else {
			p.line(faint.f("  %*d", digits, number), plain.of(text))
		}
	}
}

// Variable prints a variable as a stack's locals are printed, indented by its depth in another.
func (p *Printer) Variable(v report.Variable, depth int) {
	p.line(plain.of(strings.Repeat("  ", depth)), variable(v))
}

// Breakpoint prints a breakpoint and its places.
func (p *Printer) Breakpoint(b *model.Breakpoint) {
	title, facts := strong.f("Breakpoint %d", b.ID), breakpointFacts(b)
	switch len(b.Places) {
	case 0:
		p.line(title, plain.of(" at "+b.Location+facts), warning.of(", pending: "+b.Problem))
		return
	case 1:
		place := new(report.NewFrame(&b.Places[0]))
		p.line(title, plain.of(" at "), managed.of(digest.FullName(place)), plain.of(", "+digest.Place(place)+facts))
	default:
		p.line(title, plain.of(" at "+b.Location+", "+counted(len(b.Places), "place")+facts))
		rows := table{indent: "    ", widest: widestName}
		for i := range b.Places {
			rows.row(frameCells(new(report.NewFrame(&b.Places[i])), true)...)
		}
		p.table(&rows)
	}
	if b.Problem != "" {
		p.line(warning.of("    " + b.Problem))
	}
}

func breakpointFacts(b *model.Breakpoint) string {
	var facts string
	add := func(applies bool, fact string) {
		if applies {
			facts += ", " + fact
		}
	}
	add(b.Condition != "", "if "+b.Condition)
	add(b.HitCondition != "", "when hits "+b.HitCondition)
	add(b.Temporary, "temporary")
	add(b.Disabled, "disabled")
	add(b.Hits > 0, fmt.Sprint("hit ", counted(b.Hits, "time")))
	return facts
}
