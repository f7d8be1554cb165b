package text

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// What prints a paragraph for each address.
func (p *Printer) What(answer *report.What) {
	for i := range answer.Places {
		place := &answer.Places[i]
		summary := plain.of(place.Summary)
		if place.Kind == model.PlaceUnknown {
			summary = warning.of("unknown: " + place.Summary)
		}
		p.paragraph()
		if place.In != "" {
			p.line(faint.of(place.In))
		}
		if place.Kind == model.PlaceValue {
			p.variables("", []report.Variable{*place.Object})
			continue
		} else if place.Expression != "" && place.Class == nil {
			summary = plain.of(place.Expression + ", " + place.Summary)
		}
		p.line(strong.of(place.Address.String()), plain.of("  "), summary, faint.of(extent(place)))
		p.calls(place.Calls)
		if object := place.Object; object != nil && place.Class == nil {
			if object.Value != object.Type+"@"+object.Address.String() {
				p.line(plain.of("  " + object.Value + object.Unavailable))
			}
			p.parts("  ", object)
		}
		if class := place.Class; class != nil {
			if len(class.Extends) > 0 {
				p.line(faint.of("  extends " + strings.Join(class.Extends, ", ")))
			}
			p.variables("  ", class.Statics)
		}
		p.table(instructionRows(place.Instructions))
		if place.Memory != nil {
			p.rawMemory(place.Address, place.Memory)
		}
	}
}

// extent says where in its function, object or mapping an address is.
func extent(place *report.Place) string {
	var facts []string
	if place.Offset != 0 {
		facts = append(facts, place.Start.String()+" + "+strconv.FormatInt(place.Offset, 10))
	}
	if place.Size != 0 {
		facts = append(facts, counted(place.Size, "byte"))
	}
	if len(facts) == 0 {
		return ""
	}
	return " (" + strings.Join(facts, ", ") + ")"
}

func (p *Printer) calls(calls []report.Frame) {
	rows := table{indent: "  ", widest: widestName}
	for i := range calls {
		rows.row(append(frameCells(&calls[i], false), bytecodeOffset(&calls[i]))...)
	}
	p.table(&rows)
}

func bytecodeOffset(call *report.Frame) span {
	if call.Offset == nil {
		return span{}
	}
	return faint.f("offset %d", *call.Offset)
}

func instructionRows(instructions []report.Instruction) *table {
	rows := &table{indent: "  ", widest: 44}
	for _, in := range instructions {
		mark, text := plain.of(" "), plain.of(in.Text)
		if in.Current {
			mark, text = strong.of("▶"), strong.of(in.Text)
		}
		rows.row(mark, faint.of(in.Address.String()), faint.of(in.Bytes), text, faint.of(in.Target))
	}
	return rows
}

// rawMemory prints sixteen bytes to a row: as words, and as text.
func (p *Printer) rawMemory(start report.Addr, raw *report.RawMemory) {
	const perRow = 16
	data, _ := hex.DecodeString(raw.Bytes) // it was made by hex
	rows, words, wordSize := table{indent: "  "}, raw.Words, 8
	if len(words) > len(data)/wordSize {
		wordSize = 4
	}
	for row := range slices.Chunk(data, perRow) {
		var numbers []string
		for part := range slices.Chunk(row, wordSize) {
			if len(part) < wordSize {
				numbers = append(numbers, fmt.Sprintf("% x", part))
			} else {
				numbers, words = append(numbers, fmt.Sprintf("%0*x", 2*wordSize, uint64(words[0]))), words[1:]
			}
		}
		letters := slices.Clone(row)
		for i, b := range letters {
			if b < ' ' || b > '~' {
				letters[i] = '.'
			}
		}
		rows.row(faint.of(start.String()), plain.of(strings.Join(numbers, " ")), faint.of(string(letters)))
		start += perRow
	}
	p.table(&rows)
	if raw.Unavailable != "" {
		p.line(warning.of("  " + raw.Unavailable))
	}
}
