package text

import (
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Groups prints each bug with what it was seen in.
func (p *Printer) Groups(answer *report.Groups) {
	crashed := 0
	for _, group := range answer.Groups {
		crashed += group.Count
	}
	switch {
	case crashed > 0:
		p.line(alarm.of(counted(len(answer.Groups), "bug")), strong.of(" in "+counted(crashed, "file")))
	case len(answer.NotCrashed) > 0:
		p.line(strong.of("No crash shows in the " + counted(len(answer.NotCrashed), "file") + " that could be read"))
		return
	default:
		p.line(warning.of("No file could be read"))
	}
	for _, group := range answer.Groups {
		p.paragraph()
		p.line(alarm.of(count(group.Count)+" × "), strong.of(group.Summary))
		if group.Mixed {
			p.line(warning.of("  That is the example's verdict. These crashes share only their kind, and may be several bugs."))
		}
		rows := &table{indent: "  "}
		rows.row(faint.of("seen in"), plain.of(groupEvidence(group)))
		rows.row(faint.of("example"), plain.of(group.Example))
		rows.row(faint.of("signature"), faint.of(group.Signature))
		p.table(rows)
	}
	if healthy := answer.NotCrashed; len(healthy) > 0 {
		p.paragraph()
		p.line(plain.of("No crash shows in " + digest.FirstOf(healthy, 5)))
	}
	if crashed > len(answer.Groups) {
		p.paragraph()
		p.line(faint.of("Every file of each group: --format json"))
	}
}

// groupEvidence returns such as "2 cores and 5 logs, of HotSpot 17.0.15 (6), 8u452 (1)".
func groupEvidence(group report.Group) string {
	var kinds, runtimes []string
	for _, kind := range []struct {
		count int
		noun  string
	}{{group.Cores, "core"}, {group.Packs, "pack"}, {group.Logs, "log"}, {group.Dumps, "heap dump"}} {
		if kind.count > 0 {
			kinds = append(kinds, counted(kind.count, kind.noun))
		}
	}
	for i, runtime := range group.Runtimes {
		words := runtime.Version
		if i == 0 || runtime.Name != group.Runtimes[i-1].Name || words == "" {
			words = strings.TrimSpace(runtime.Title + " " + words)
		}
		if runtime.Count < group.Count {
			words += " (" + count(runtime.Count) + ")"
		}
		runtimes = append(runtimes, words)
	}
	if len(runtimes) == 0 {
		return strings.Join(kinds, ", ")
	}
	return strings.Join(kinds, ", ") + ", of " + digest.FirstOf(runtimes, 8)
}
