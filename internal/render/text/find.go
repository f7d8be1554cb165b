package text

import (
	"strconv"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// HeapFind prints each match with its owners.
func (p *Printer) HeapFind(answer *report.HeapFind) {
	p.heapHeading(answer.Target, answer.Heap)
	p.paragraph()
	who, manner := counted(answer.Count, "object")+" hold ", ""
	switch {
	case answer.Count == 0 && len(answer.Gaps) > 0:
		who = "No string or array that could be read holds "
	case answer.Count == 0:
		who = "No string or array holds "
	case answer.Count == 1:
		who = "1 object holds "
	}
	if answer.IgnoreCase {
		manner = ", in any case"
	}
	p.line(strong.of(who+strconv.Quote(answer.Text)), plain.of(manner))
	for _, match := range answer.Matches {
		p.paragraph()
		p.textMatch(match)
		p.ownership(match, answer.Gaps)
	}
	if len(answer.Matches) == 0 {
		return
	}
	p.paragraph()
	if more := answer.Count - int64(len(answer.Matches)); more > 0 {
		p.line(faint.f("… %s more; raise --top to see them", count(more)))
	}
	p.line(faint.of("An owner may itself be garbage. `corewalk heap path` with an address says whether a root leads there."))
}

func (p *Printer) textMatch(match report.TextMatch) {
	size := counted(match.Length, "character")
	if match.InBytes {
		size = counted(match.Length, "byte") + ", as " + string(match.Encoding)
	}
	if strings.HasPrefix(match.Text, "…") {
		size += ", at offset " + count(match.Offset)
	}
	p.line(managed.of(match.Display), plain.f(" at %v", match.Address), faint.f(" (%s)", size))
	before, after, _ := strings.Cut(match.Text, match.Match)
	p.line(plain.of(`  "`+before), strong.of(match.Match), plain.of(after+`"`))
}

func (p *Printer) ownership(match report.TextMatch, gaps []report.Gap) {
	for _, owner := range match.Owners {
		var object span
		if owner.Address != 0 {
			object = plain.f(" of the %s at %v", owner.Display, owner.Address)
		}
		p.line(faint.of("  held by "), strong.of(owner.DisplayField), object)
		if len(owner.DisplayVia) > 0 {
			p.line(faint.of("    → " + strings.Join(owner.DisplayVia, " → ")))
		}
	}
	switch {
	case match.MoreOwners:
		p.line(faint.of("  and by others"))
	case match.Garbage:
		p.line(faint.of("  " + strings.ToLower(digest.Garbage(gaps))))
	case match.Strength != "":
		name, until := digest.Reachability(match.Strength)
		p.line(faint.f("  %s, at best (%s)", strings.ToLower(name), until))
	}
}
