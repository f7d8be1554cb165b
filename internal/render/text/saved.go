package text

import (
	"corewalk/internal/report"
)

// Capture says what was captured.
func (p *Printer) Capture(answer *report.Capture) {
	p.line(plain.f("Wrote %s: %s of process %d.", answer.File, counted(answer.Threads, "thread"), answer.PID))
	p.line(plain.f("It holds %s in a sparse file of %s: compress it before you copy it.", byteSize(answer.Copied), byteSize(answer.Bytes)))
	p.line(plain.of("A core holds all of a process's data. To share less, see: corewalk pack"))
}

// Pack says what was packed, and what that reveals.
func (p *Printer) Pack(answer *report.Pack) {
	p.line(plain.f("Wrote %s: %s, %s.", answer.File, counted(answer.Threads, "thread"), byteSize(answer.Bytes)))
	p.line(plain.of("It reveals file paths, the names of threads, classes and methods, and the pointers and small numbers on the stacks."))
	if answer.Locals {
		p.line(plain.of("It also reveals the values of local variables, strings included."))
	} else {
		p.line(plain.of("To include the values of local variables, add --locals."))
	}
}
