package text

import (
	"cmp"
	"fmt"
	"strings"

	"corewalk/internal/report"
)

// CrashReport prints the threads of a runtime's crash report.
func (p *Printer) CrashReport(answer *report.Symbolicated) {
	for _, thread := range answer.Threads {
		p.paragraph()
		if title := strong.f("%q", thread.Name); thread.Crashed {
			p.line(title, alarm.of(" crashed"))
		} else {
			p.line(title)
		}
		p.traceFrames(thread.Frames)
		for _, exception := range thread.Exceptions {
			p.line(plain.of("Exception "), strong.of(exception.Type))
			p.traceFrames(exception.Frames)
		}
	}
}

func (p *Printer) traceFrames(frames []report.TraceFrame) {
	unnamed := 0
	for i, frame := range frames {
		if frame.Native && frame.Function == "" {
			if unnamed++; i+1 == len(frames) || !frames[i+1].Native || frames[i+1].Function != "" {
				p.line(faint.f("  … %s without a name", counted(unnamed, "native frame")))
				unnamed = 0
			}
			continue
		}
		p.traceFrame(frame)
	}
}

func (p *Printer) traceFrame(frame report.TraceFrame) {
	offset := ""
	if frame.Offset != nil {
		offset = fmt.Sprintf(" [0x%05x]", *frame.Offset)
	}
	switch name := managed.of(cmp.Or(frame.Method, "method "+frame.Token)); {
	case frame.Native:
		p.line(plain.of("  at "+frame.Function), faint.of(strings.TrimRight(" "+frame.Module, " ")))
	case frame.Token == "":
		p.line(faint.f("  … %s, in %s", frame.Unresolved, frame.Module))
	case frame.Line > 0:
		p.line(plain.of("  at "), name, faint.of(offset), plain.f(" in %s:%d", frame.File, frame.Line))
	default:
		p.line(plain.of("  at "), name, faint.of(offset), plain.of(" in "+frame.Module), warning.f(" [no line: %s]", frame.Unresolved))
	}
}
