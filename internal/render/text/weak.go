package text

import (
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// notStrong prints the totals of what no strong path reaches.
func (p *Printer) notStrong(rest report.NotStrong, gaps []report.Gap) {
	for _, held := range rest.WeaklyHeld {
		name, _ := digest.Reachability(held.Strength)
		p.line(plain.of(name + ": " + amountOf(held.Count, held.Bytes)))
	}
	if rest.Garbage.Count > 0 {
		p.line(plain.of(digest.Garbage(gaps) + ": " + amountOf(rest.Garbage.Count, rest.Garbage.Bytes)))
	}
}

// weakHolders prints the holders of each strength.
func (p *Printer) weakHolders(rest report.NotStrong) {
	for _, held := range rest.WeaklyHeld {
		name, until := digest.Reachability(held.Strength)
		for _, holder := range held.Holders {
			p.paragraph()
			p.line(strong.f("%s: %s", name, byteSize(holder.Held.Bytes)), plain.f(" in %s, through ", counted(holder.Held.Count, "object")),
				strong.of(digest.WeakHolderName(holder)), faint.f(" (%s)", until))
			switch {
			case holder.Address == 0:
				p.line(faint.of("   Root:"))
			case holder.References == 1:
				p.line(faint.f("   Path to that reference, at %v:", holder.Address))
			default:
				p.line(faint.f("   Path to one of those references, at %v:", holder.Address))
			}
			p.heapPath(holder.DisplayPath)
			p.line(faint.of("   What is held:"))
			p.contents(holder.Contents)
		}
	}
}
