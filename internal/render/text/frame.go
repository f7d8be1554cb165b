package text

import (
	"cmp"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Frame prints one frame in full.
func (p *Printer) Frame(answer *report.FrameDetail) {
	facts := ", " + frameKind(&answer.Frame)
	if found := answer.Frame.FoundBy; found != "" { // a log does not say
		facts += ", found by " + strings.ReplaceAll(string(found), "_", " ")
	}
	p.line(strong.f("Frame %d of %s", answer.Number, answer.Thread.Label()), faint.of(facts))
	if len(answer.Calls) > 0 {
		p.calls(answer.Calls)
	} else {
		p.calls([]report.Frame{answer.Frame})
	}
	p.paragraph()
	p.addresses(&answer.FrameLayout)
	p.signal(answer.Signal)
	p.variableSection("Variables", answer.Frame.Locals)
	p.variableSection("Expression stack", answer.Expressions)
	p.variableSection("Monitors", answer.Monitors)
	p.variableSection("Saved", answer.Saved)
	p.registers("Registers", answer.Registers)
	p.titledTable("Instructions", instructionRows(answer.Instructions))
	p.slots(answer.Slots)
	p.notes(answer.Notes)
}

func frameKind(frame *report.Frame) string {
	switch {
	case frame.Kind != model.FrameJIT:
		return string(frame.Kind)
	case frame.Deoptimized:
		return "compiled and deoptimized"
	default:
		return "compiled"
	}
}

func (p *Printer) addresses(layout *report.FrameLayout) {
	rows := table{indent: "  "}
	for _, record := range append([]report.Record{
		{Name: "pc", Address: layout.PC}, {Name: "sp", Address: layout.SP}, {Name: "fp", Address: layout.FP},
		{Name: "unextended sp", Address: layout.UnextendedSP}, {Name: "younger frame's sp", Address: layout.YoungerSP},
		{Name: "caller's sp", Address: layout.CallerSP}, {Name: "return address", Address: layout.ReturnAddress},
	}, layout.Records...) {
		if record.Address != 0 || record.Name == "pc" && len(layout.Registers) > 0 {
			rows.row(faint.of(record.Name), plain.of(record.Address.String()), plain.of(record.Text))
		}
		if record.Name == "return address" && layout.Size != 0 {
			rows.row(faint.of("size"), plain.of(counted(layout.Size, "byte")))
		}
	}
	p.table(&rows)
}

func (p *Printer) variableSection(title string, variables []report.Variable) {
	if len(variables) > 0 {
		p.section(title)
		p.variables("  ", variables)
	}
}

func (p *Printer) signal(signal *report.SignalDetail) {
	if signal == nil {
		return
	}
	p.section("Signal")
	facts := cmp.Or(signal.Name, "not recorded")
	if signal.Cause != "" {
		facts += ": " + signal.Cause
	}
	if signal.Address != nil {
		facts += " at " + signal.Address.String()
	}
	p.line(plain.of("  " + facts))
	p.registers("Saved context at "+signal.Context.String(), signal.Registers)
}

func (p *Printer) registers(title string, registers []report.Register) {
	rows := table{indent: "  ", right: map[int]bool{1: true}}
	for _, register := range registers {
		rows.row(faint.of(register.Name), plain.of(register.Value.String()), reference(register.Reference, register.Object))
	}
	p.titledTable(title, &rows)
}

func reference(is bool, object string) span {
	if !is {
		return span{}
	}
	return managed.of(strings.TrimSpace("→ " + object))
}

func (p *Printer) slots(slots []report.Slot) {
	rows := table{indent: "  ", right: map[int]bool{1: true}, widest: 40}
	for _, slot := range slots {
		value := plain.of(slot.Value.String())
		if slot.Unavailable != "" {
			value = warning.of("unreadable")
		}
		rows.row(faint.of(slot.Address.String()), value, plain.of(slot.Use), reference(slot.Reference, slot.Object))
	}
	p.titledTable("Slots", &rows)
}
