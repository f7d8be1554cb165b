package text

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/report"
)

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
