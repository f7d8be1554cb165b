// Package text prints answers for people. Each kind of answer is a method of Printer, in a file of
// its own. All output goes through spans, which are escaped, so no target can control the terminal.
package text

import (
	"bufio"
	"fmt"
	"io"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Options say what the output device can do.
type Options struct {
	Color bool
}

// Printer writes text. Flush reports the first error.
type Printer struct {
	out     *bufio.Writer
	options Options
	// inParagraph says that the last line was not empty.
	inParagraph bool
}

// NewPrinter returns a Printer that writes to out.
func NewPrinter(out io.Writer, options Options) *Printer {
	return &Printer{out: bufio.NewWriterSize(out, 64<<10), options: options}
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.out.Flush() }

// style is the parameter of an ANSI "select graphic rendition" sequence.
type style string

// The styles, by meaning. They use only the basic colours, which a terminal's theme keeps readable.
const (
	plain   style = ""
	strong  style = "1"
	faint   style = "2"
	alarm   style = "1;31"
	good    style = "1;32"
	warning style = "33"
	managed style = "36"
)

// span is text in one style.
type span struct {
	text  string
	style style
}

func (s style) of(text string) span { return span{text, s} }

func (s style) f(format string, args ...any) span { return span{fmt.Sprintf(format, args...), s} }

// line prints the spans and ends the line.
func (p *Printer) line(spans ...span) {
	for _, s := range spans {
		p.write(s)
	}
	p.raw("\n")
	p.inParagraph = len(spans) > 0
}

// paragraph leaves one empty line, except at the start.
func (p *Printer) paragraph() {
	if p.inParagraph {
		p.line()
	}
}

func (p *Printer) section(title string) {
	p.paragraph()
	p.line(strong.of(title))
}

func (p *Printer) write(s span) {
	if !p.options.Color || s.style == plain || s.text == "" {
		p.raw(Escape(s.text))
		return
	}
	p.raw("\x1b[" + string(s.style) + "m" + Escape(s.text) + "\x1b[0m")
}

func (p *Printer) raw(text string) {
	_, _ = p.out.WriteString(text) // bufio keeps the error for Flush
}

// Pauses says what an answer cost a running process.
func (p *Printer) Pauses(header report.Header) {
	if sentence := digest.Pauses(header); sentence != "" {
		p.paragraph()
		p.line(plain.of(sentence))
	}
}

// Warnings prints why an answer deserves less trust than usual, if it does.
func (p *Printer) Warnings(warnings []string) {
	for _, text := range warnings {
		p.paragraph()
		p.line(warning.of("Warning: "), plain.of(text))
	}
}

// Gaps prints what an answer lacks, if anything.
func (p *Printer) Gaps(gaps []report.Gap) {
	if len(gaps) == 0 {
		return
	}
	p.paragraph()
	p.line(warning.of("This answer is incomplete:"))
	for _, gap := range gaps {
		p.line(warning.of("  ! "), strong.of(gap.What), plain.of(": "+gap.Why))
		if gap.Fix != "" {
			p.line(plain.of("    Fix: " + string(gap.Fix)))
		}
	}
}

// Short names for the spellings that nearly every line of text needs.

func count[N int | int64](n N) string { return digest.Count(n) }

func counted[N int | int64](n N, noun string) string { return digest.Counted(n, noun) }

func byteSize(bytes int64) string { return digest.ByteSize(bytes) }
