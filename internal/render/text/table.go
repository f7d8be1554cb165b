package text

import (
	"strings"

	"corewalk/internal/report"
)

// columnGap separates two columns.
const columnGap = 2

// table aligns rows by their width on a terminal.
type table struct {
	indent string
	// right marks the columns, by index, that are aligned to the right, as numbers are.
	right map[int]bool
	// widest, if set, is the width past which a cell no longer widens its column, but only pushes its own row.
	widest int
	rows   [][]span
}

// row adds a row. Its last cell takes no part in alignment unless it is aligned to the right.
func (t *table) row(cells ...span) {
	for len(cells) > 0 && cells[len(cells)-1].text == "" {
		cells = cells[:len(cells)-1]
	}
	t.rows = append(t.rows, cells)
}

// heading adds a row of column titles.
func (t *table) heading(titles ...string) { t.row(report.Each(titles, faint.of)...) }

func (t *table) columnWidths() []int {
	var widths []int
	for _, row := range t.rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if w := width(cell.text); (i < len(row)-1 || t.right[i]) && (t.widest == 0 || w <= t.widest) {
				widths[i] = max(widths[i], w)
			}
		}
	}
	return widths
}

// titledTable prints a section, unless its table is empty.
func (p *Printer) titledTable(title string, rows *table) {
	if len(rows.rows) > 0 {
		p.section(title)
		p.table(rows)
	}
}

// table prints t. A column that is empty in every row takes no room.
func (p *Printer) table(t *table) {
	widths := t.columnWidths()
	for _, row := range t.rows {
		p.raw(t.indent)
		at, column := 0, 0
		for i, cell := range row {
			if cell.text != "" {
				w, start := width(cell.text), column
				if t.right[i] {
					start += max(widths[i]-w, 0)
				}
				if at > 0 {
					start = max(start, at+columnGap)
				}
				p.raw(strings.Repeat(" ", start-at))
				p.write(cell)
				at = start + w
			}
			if widths[i] > 0 {
				column += widths[i] + columnGap
			}
		}
		p.raw("\n")
		p.inParagraph = true
	}
}
