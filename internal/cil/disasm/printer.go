package disasm

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"corewalk/internal/cil"
	"corewalk/internal/model"
)

// A printer makes the text of one part after another, on one goroutine.
// The methods that print a piece of a line return the printer, so that a line can be written as one chain.
type printer struct {
	*module
	r     *cil.Reader
	ctx   context.Context
	sink  chan<- chunk
	spare <-chan []byte

	buf    []byte
	gaps   []model.Gap
	depth  int
	margin string // starts every line, after the indent

	// typeParams and methodParams name the type parameters in scope. Without a name, one prints as its number.
	typeParams, methodParams []string
	specDepth                int
	instructions             []cil.Instruction // reused from method to method
}

const (
	chunkSize  = 64 << 10
	damageMark = "DAMAGED"
	spaces     = "                                                                "
)

func (p *printer) flush() {
	p.r.Spend(len(p.buf))
	select {
	case p.sink <- chunk{p.buf, p.gaps}:
	case <-p.ctx.Done():
	}
	p.gaps = nil
	select {
	case p.buf = <-p.spare:
	default:
		p.buf = make([]byte, 0, chunkSize+chunkSize/8)
	}
}

// stopped tells loops that their output is no longer wanted.
func (p *printer) stopped() bool { return p.r.Exhausted() || p.ctx.Err() != nil }

func (p *printer) text(s string) *printer {
	p.buf = append(p.buf, s...)
	return p
}

// textIf prints s if a condition holds.
func (p *printer) textIf(condition bool, s string) *printer {
	if condition {
		p.text(s)
	}
	return p
}

// comma prints what stands before the i-th item of a list.
func (p *printer) comma(i int) *printer { return p.textIf(i > 0, ", ") }

// trim takes back the space after the last word.
func (p *printer) trim() *printer {
	p.buf = bytes.TrimSuffix(p.buf, []byte(" "))
	return p
}

func (p *printer) number(n int64) *printer {
	p.buf = strconv.AppendInt(p.buf, n, 10)
	return p
}

const hexDigits = "0123456789abcdef"

// hex prints n with at least the given number of digits.
func (p *printer) hex(n uint64, digits int) *printer {
	for digits < 16 && n>>(4*digits) != 0 {
		digits++
	}
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		p.buf = append(p.buf, hexDigits[n>>shift&0xf])
	}
	return p
}

// start begins a line with its indent and some text.
func (p *printer) start(s string) *printer { return p.indent().text(p.margin).text(s) }

func (p *printer) indent() *printer { return p.text(spaces[:min(2*p.depth, len(spaces))]) }

func (p *printer) end() {
	if p.buf = append(p.buf, '\n'); len(p.buf) >= chunkSize {
		p.flush()
	}
}

func (p *printer) line(s string) { p.start(s).end() }

// linef prints a line. Its arguments must not hold text from the assembly.
func (p *printer) linef(format string, args ...any) { p.line(fmt.Sprintf(format, args...)) }

func (p *printer) open() {
	p.line("{")
	p.depth++
}

func (p *printer) close() {
	p.depth--
	p.line("}")
}

// markReadError reports the reader's error, if it has one, as damage to a row.
func (p *printer) markReadError(row cil.Token) { p.markDamage(row, p.r.TakeErr()) }

func (p *printer) markDamage(row cil.Token, err error) {
	if err == nil || p.r.Exhausted() {
		return
	}

	p.gaps = append(p.gaps, model.Gap{What: p.r.Describe(row), Why: model.WithFix(err, model.FixDamagedFile)})
	p.start("// " + damageMark + ": ").comment(err.Error()).end()
}

// bytes prints a list of bytes in parentheses, with their ASCII beside them, and ends the line.
func (p *printer) bytes(data []byte) {
	const perLine = 16
	p.text("(")
	if len(data) <= perLine {
		p.byteRow(data, " )")
		return
	}
	p.end()
	for ; len(data) > perLine && !p.r.Exhausted(); data = data[perLine:] {
		p.start("   ").byteRow(data[:perLine], "  ")
	}
	p.start("   ").byteRow(data[:min(len(data), perLine)], " )")
}

func (p *printer) byteRow(row []byte, tail string) {
	const upper = "0123456789ABCDEF"
	letters := 0
	for _, b := range row {
		p.buf = append(p.buf, ' ', upper[b>>4], upper[b&0xf])
		if isPrintable(b) {
			letters++
		}
	}
	p.textIf(letters > 0 || tail != "  ", tail)
	if letters > 0 {
		p.text(" // ")
		for _, b := range row {
			if !isPrintable(b) || b == '\\' { // a backslash would continue the comment
				b = '.'
			}
			p.buf = append(p.buf, b)
		}
	}
	p.end()
}
