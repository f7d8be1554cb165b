package text

import (
	"strings"

	"corewalk/internal/report"
)

// HeapLoaders prints the leaks of loaders with what keeps them, and then all loaders or domains.
func (p *Printer) HeapLoaders(answer *report.HeapLoaders) {
	p.target(answer.Target)
	p.paragraph()
	if len(answer.Leaks) == 0 {
		p.line(good.of(answer.Summary))
	} else {
		p.line(warning.of(answer.Summary))
	}
	for i, leak := range answer.Leaks {
		if len(answer.Leaks) > 1 {
			p.paragraph()
			p.line(strong.f("%d. %s", i+1, leak.Summary))
		}
		p.loaderLeak(leak)
	}
	if len(answer.Domains) > 0 {
		p.domainUses(answer.Domains)
		p.duplicates(answer, "Assemblies that a domain has loaded several times")
	} else {
		p.loaderKinds(answer.Kinds)
		p.duplicates(answer, "Classes that several live loaders define")
	}
	for _, note := range answer.Notes {
		p.paragraph()
		p.line(faint.of(note))
	}
}

func (p *Printer) loaderLeak(leak report.LoaderLeak) {
	var facts []string
	if leak.Class != "" {
		p.line(plain.f("   %s × ", count(leak.Count)), managed.of(leak.Class), plain.f(", such as %v", leak.Address), faint.of(prefixed(" from ", leak.Origin)))
		facts = append(facts, counted(leak.Instances.Count, "instance")+" of "+countedClasses(leak.Classes))
	}
	if leak.Retained != nil {
		facts = append(facts, byteSize(*leak.Retained)+" retained")
	}
	if leak.Metadata != nil {
		facts = append(facts, byteSize(*leak.Metadata)+" of metadata")
	}
	if len(facts) > 0 {
		p.line(plain.of("   " + strings.Join(facts, ", ")))
	}
	if len(leak.InUse) > 0 {
		p.line(plain.f("   Not counted, since in use: %s, such as %v", counted(len(leak.InUse), "more loader"), leak.InUse[0]))
	} else if leak.Class != "" && !leak.Stopped {
		p.line(faint.of("   Nothing marks them as stopped, so the program may be using some."))
	}
	for _, holding := range leak.HeldBy {
		p.loaderHolding(holding)
	}
	if leak.Next != "" {
		p.line(faint.of("   Next: "), plain.of(leak.Next))
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func countedClasses(classes int) string {
	if classes == 1 {
		return "1 class"
	}
	return count(classes) + " classes"
}

func (p *Printer) loaderHolding(holding report.LoaderHolding) {
	p.line(faint.f("   %s held by:", count(holding.Loaders)))
	p.heapPath(holding.Path)
	p.line(faint.of("     = "), managed.of(holding.Class), faint.f(" at %v", holding.Address))
}

// optionalSize spells bytes that may be unknown.
func optionalSize(bytes *int64) span {
	if bytes == nil {
		return faint.of("-")
	}
	return plain.of(byteSize(*bytes))
}

func (p *Printer) loaderKinds(kinds []report.LoaderKind) {
	rows := table{right: map[int]bool{0: true, 1: true, 2: true, 3: true, 4: true}}
	rows.heading("LOADERS", "CLASSES", "INSTANCES", "RETAINED", "METADATA", "KIND")
	for _, kind := range kinds {
		var others []string
		for i, number := range []int{kind.Leaked, kind.SoftlyHeld, kind.Garbage, kind.Unreachable - kind.SoftlyHeld - kind.Garbage} {
			if number > 0 {
				others = append(others, count(number)+[]string{" of them leaked", " more softly held", " more garbage", " more not strongly held"}[i])
			}
		}
		rows.row(plain.of(count(kind.Count)), plain.of(count(kind.Classes)), plain.of(count(kind.Instances.Count)),
			optionalSize(kind.Retained), optionalSize(kind.Metadata), managed.of(kind.Class), faint.of(strings.Join(others, ", ")))
	}
	p.paragraph()
	p.table(&rows)
	for _, kind := range kinds {
		// Where each is held in its own way, as reflection's are, one path says nothing of the kind.
		const few = 3
		if sound := kind.Count - kind.Leaked; len(kind.HeldBy) > 0 && (kind.HeldBy[0].Loaders > 1 || sound <= few) {
			p.paragraph()
			p.line(plain.f("Not leaked: %s × ", count(sound)), managed.of(kind.Class))
			p.loaderHolding(kind.HeldBy[0])
		}
	}
}

func (p *Printer) domainUses(domains []report.DomainUse) {
	const mostShown = 40
	rows := table{right: map[int]bool{0: true, 1: true, 2: true, 3: true, 4: true, 5: true}}
	rows.heading("ID", "ASSEMBLIES", "IN MEMORY", "OBJECTS", "BYTES", "METADATA", "DOMAIN")
	for _, domain := range domains[:min(len(domains), mostShown)] {
		rows.row(plain.of(count(domain.ID)), plain.of(count(domain.Assemblies)), plain.of(count(domain.InMemory)), plain.of(count(domain.Objects.Count)),
			plain.of(byteSize(domain.Objects.Bytes)), optionalSize(domain.Metadata), managed.of(domain.Name))
	}
	p.paragraph()
	p.table(&rows)
	if more := len(domains) - mostShown; more > 0 {
		p.line(faint.f("… %s more; --format json lists all", count(more)))
	}
}

func (p *Printer) duplicates(answer *report.HeapLoaders, title string) {
	if answer.DuplicateCount == 0 {
		return
	}
	rows := table{indent: "  ", right: map[int]bool{0: true}}
	for _, duplicate := range answer.Duplicates {
		rows.row(plain.of(count(duplicate.Copies)+" ×"), managed.of(duplicate.Name))
	}
	if more := answer.DuplicateCount - len(answer.Duplicates); more > 0 {
		rows.row(span{}, moreClasses(more))
	}
	p.paragraph()
	p.line(plain.f("%s: %s", title, count(answer.DuplicateCount)))
	p.table(&rows)
}
