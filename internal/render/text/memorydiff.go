package text

import (
	"fmt"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// MemoryDiff prints the conclusion, and then the parts, with the items that changed the most.
func (p *Printer) MemoryDiff(answer *report.MemoryDiff) {
	if answer.Cause != "" {
		p.line(alarm.of(answer.Summary))
	} else {
		p.line(strong.of(answer.Summary))
	}
	p.line(faint.of("Before  "), plain.of(memorySideFacts(answer.Before)))
	p.line(faint.of("After   "), plain.of(memorySideFacts(answer.After)))

	smallest := max(answer.Change, -answer.Change, 10<<20) / shownMemoryShare
	rows, next := table{right: map[int]bool{0: true, 1: true}}, ""
	rows.heading("CHANGE", "NOW", "PART")
	for _, part := range answer.Parts {
		change := plain
		if part.Kind == answer.Cause {
			change, next = warning, part.Next
		}
		rows.row(change.of(part.Bound.Qualifier()+signedSize(part.Change)), plain.of(byteSize(part.Bytes)), strong.of(part.Title))
		addPartItems(&rows, part, smallest)
	}
	p.paragraph()
	p.table(&rows)

	tracked := table{right: rows.right}
	addItemChanges(&tracked, answer.Tracked, smallest)
	p.titledTable("Committed, by the runtime's own tracking", &tracked)
	if next != "" {
		p.paragraph()
		p.line(strong.of("Next: "), plain.of(next))
	}
}

// addPartItems adds rows that add up to the part. Outside malloc, owners hold what other rows list, and so stay out of the columns.
func addPartItems(rows *table, part report.MemoryPartChange, smallest int64) {
	overlaps := func(item report.MemoryItemChange) bool {
		return item.Owner != "" && part.Kind != model.MemoryMallocUsed
	}
	rest := report.MemoryItemChange{Name: "the rest", Bytes: part.Bytes, Change: part.Change}
	shown := addItemChanges(rows, slices.DeleteFunc(slices.Clone(part.Items), overlaps), smallest)
	for _, item := range shown {
		rest.Bytes, rest.Change = rest.Bytes-item.Bytes, rest.Change-item.Change
	}
	if len(shown) > 0 && rest.Bytes >= 0 {
		addItemChanges(rows, []report.MemoryItemChange{rest}, smallest)
	}
	for _, item := range part.Items {
		if overlaps(item) && max(item.Change, -item.Change) >= smallest {
			rows.row(plain.of(""), plain.of(""), plain.of("  of these, "+signedSize(item.Change)+" is "+itemChangeName(item)))
		}
	}
}

func itemChangeName(item report.MemoryItemChange) string {
	name := item.Name
	switch {
	case item.Count == 0 && item.CountChange < 0:
		name += ", all gone"
	case item.CountChange != 0:
		name += " (" + signed(item.CountChange) + ")"
	}
	if item.Address != 0 {
		name += ", as at " + item.Address.String()
	}
	return name
}

func addItemChanges(rows *table, items []report.MemoryItemChange, smallest int64) (shown []report.MemoryItemChange) {
	for _, item := range items {
		if max(item.Change, -item.Change) < smallest || len(shown) == shownMemoryItems {
			continue
		}
		rows.row(faint.of(signedSize(item.Change)), faint.of(byteSize(item.Bytes)), plain.of("  "+itemChangeName(item)))
		shown = append(shown, item)
	}
	return shown
}

func memorySideFacts(side report.MemorySide) string {
	if side.Basis != model.ResidencyMeasured {
		return fmt.Sprintf("pid %d, at least %s: such a core does not tell all that was resident", side.Target.PID, byteSize(side.Bytes))
	}
	return fmt.Sprintf("pid %d, %s", side.Target.PID, byteSize(side.Bytes))
}

func signedSize(bytes int64) string {
	switch {
	case bytes > 0:
		return "+" + byteSize(bytes)
	case bytes < 0:
		return "-" + byteSize(-bytes)
	default:
		return "0"
	}
}

// outsideHeap leads an answer about the heap, if that is the wrong place to look.
func (p *Printer) outsideHeap(outside *report.OutsideHeap) {
	if outside != nil {
		p.line(warning.of(outside.Summary+". "), plain.of(outside.Next))
	}
}
