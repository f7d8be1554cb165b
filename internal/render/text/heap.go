package text

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// HeapClasses prints the largest classes or groups: top of them, or all if top is zero.
func (p *Printer) HeapClasses(answer *report.HeapClasses, top int) {
	p.heapHeading(answer.Target, answer.Heap)
	all, title := answer.Classes, "CLASS"
	if answer.GroupedBy != "" {
		all, title = report.Each(answer.Groups, groupRow), strings.ToUpper(string(answer.GroupedBy))
	}
	shown := all[:min(len(all), cmp.Or(top, math.MaxInt))]
	rest := all[len(shown):]
	rows := table{right: map[int]bool{0: true, 1: true, 2: true, 3: true}}
	if answer.Reachable == nil {
		rows.heading("", "BYTES", "SHARE", "OBJECTS", title)
	} else {
		p.line(plain.of("Strongly reachable: " + amountOf(answer.Reachable.Count, answer.Reachable.Bytes)))
		rows.heading("RETAINED", "SHARE", "OWN BYTES", "OBJECTS", title)
	}
	add := func(style style, class report.ClassCount, name span) {
		switch bytes, objects := style.of(count(class.Bytes)), style.of(count(class.Count)); {
		case answer.Reachable == nil:
			rows.row(span{}, bytes, faint.of(share(class.Bytes, answer.Heap.Bytes)), objects, name)
		case class.Retained == nil: // those of several rows can't be added up
			rows.row(span{}, span{}, bytes, objects, name)
		default:
			rows.row(style.of(count(*class.Retained)), faint.of(share(*class.Retained, answer.Reachable.Bytes)), bytes, objects, name)
		}
	}
	for _, class := range shown {
		add(plain, class, managed.of(class.Display))
	}
	if others := digest.Total(rest); len(rest) > 0 {
		add(faint, report.ClassCount{Count: others.Count, Bytes: others.Bytes}, moreClasses(len(rest)))
	}
	p.paragraph()
	p.table(&rows)
}

func groupRow(group report.ClassGroup) report.ClassCount {
	group.Display = digest.GroupName(group)
	return group.ClassCount
}

func moreClasses(classes int) span {
	return faint.f("… %s more; --top 0 lists all", count(classes))
}

func share(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}

func amountOf(objects, bytes int64) string {
	return counted(objects, "object") + ", " + byteSize(bytes)
}

func (p *Printer) heapHeading(target report.Target, heap report.HeapSummary) {
	p.target(target)
	p.line(plain.of(heapFacts(heap)))
}

func heapFacts(heap report.HeapSummary) string {
	which := "garbage included"
	if heap.Collector == "" {
		return "Heap: " + amountOf(heap.Objects, heap.Bytes) + ", " + which
	}
	facts := heap.Collector + " heap: " + byteSize(heap.Used) + " used"
	if heap.Max > 0 {
		facts += " of " + byteSize(heap.Max)
	}
	if heap.Traced {
		which = "traced from the roots"
	}
	return facts + "; " + amountOf(heap.Objects, heap.Bytes) + ", " + which
}

// HeapLeaks prints each suspect with its path and its contents. The operand is the target as the user typed it.
func (p *Printer) HeapLeaks(answer *report.HeapLeaks, operand string) {
	p.outsideHeap(answer.OutsideHeap)
	p.heapHeading(answer.Target, answer.Heap)
	p.line(plain.of("Strongly reachable: " + amountOf(answer.Reachable.Count, answer.Reachable.Bytes)))
	p.notStrong(answer.NotStrong, answer.Gaps)
	p.paragraph()
	if answer.Conclusion == report.NothingStandsOut {
		p.line(good.of(digest.NoSuspects(answer)))
		p.largestHolders(answer, operand)
		const slight = 10 // one in so many of the reachable bytes, as the caches of a runtime are
		if slices.ContainsFunc(answer.WeaklyHeld, func(held report.WeaklyHeld) bool { return slight*held.Bytes > answer.Reachable.Bytes }) {
			p.weakHolders(answer.NotStrong)
		}
		return
	}
	if note := digest.NoSuspects(answer); note != "" {
		p.line(warning.of(note))
	}
	for i, suspect := range answer.Suspects {
		p.paragraph()
		who, path := plain.f(" at %v retains ", suspect.Address), "Path from a root:"
		if suspect.Count > 1 {
			who, path = plain.f(": %s together retain ", counted(suspect.Count, "instance")), fmt.Sprintf("Path to one of them, at %v:", suspect.Address)
		}
		p.line(strong.f("%d. %s", i+1, suspect.Display), who, strong.of(byteSize(suspect.Retained)),
			plain.f(" (%s) in %s", share(suspect.Retained, answer.Reachable.Bytes), counted(suspect.Objects, "object")))
		if suspect.Outliers != nil {
			p.line(plain.of("   "), warning.of(digest.Outliers(suspect)), plain.of(": "+digest.OutlierSizes(suspect.Outliers)))
			p.line(faint.of("   See what is in them: " + digest.OutlierCommand(suspect, operand)))
		}
		p.line(faint.of("   " + path))
		p.heapPath(suspect.DisplayPath)
		p.line(faint.of("   What piles up in it:"))
		p.contents(suspect.Contents)
		for _, loader := range suspect.Loaders {
			p.line(warning.of("   "+digest.KeepsLoaders(loader)), managed.of(loader.Display))
		}
	}
	p.weakHolders(answer.NotStrong)
}

// largestHolders lists suspects that are none, each in a line.
func (p *Printer) largestHolders(answer *report.HeapLeaks, operand string) {
	rows := table{indent: "  ", right: map[int]bool{0: true, 1: true}}
	for _, holder := range answer.Suspects {
		name, held := holder.Display, fmt.Sprintf("at %v, from %s", holder.Address, holder.DisplayPath[0])
		if holder.Count > 1 {
			name, held = count(holder.Count)+" × "+name, ""
		}
		rows.row(plain.of(byteSize(holder.Retained)), faint.of(share(holder.Retained, answer.Reachable.Bytes)), managed.of(name), faint.of(held))
	}
	if len(rows.rows) > 0 {
		p.line(plain.of("The largest holders are these:"))
		p.table(&rows)
	}
	p.line(faint.of("If memory grows all the same, see what grows: corewalk heap diff EARLIER LATER"))
	p.line(faint.of("Every holder: corewalk heap top " + operand))
}

func (p *Printer) contents(classes []report.ClassCount) {
	rows := table{indent: "     ", right: map[int]bool{0: true, 1: true}}
	for _, class := range classes {
		rows.row(plain.of(byteSize(class.Bytes)), plain.of(count(class.Count)+" ×"), managed.of(class.Display))
	}
	p.table(&rows)
}

func (p *Printer) heapPath(path []string) {
	for i, step := range path {
		if i == 0 {
			p.line(plain.of("     "), strong.of(step))
		} else {
			p.line(faint.of("     → "), plain.of(step))
		}
	}
}

// HeapPath prints why objects are alive.
func (p *Printer) HeapPath(answer *report.HeapPath) {
	p.heapHeading(answer.Target, answer.Heap)
	for _, held := range answer.Paths {
		p.paragraph()
		if held.Count == 1 {
			p.line(strong.of(held.Display), plain.f(" at %v (%s) is held by:", held.Address, byteSize(held.Bytes)))
		} else {
			p.line(strong.f("%s × %s", count(held.Count), held.Display), plain.f(" (%s) are held like the one at %v:", byteSize(held.Bytes), held.Address))
		}
		p.heapPath(held.DisplayPath)
		if held.Roots > 1 {
			p.line(faint.f("     They hang from %s like this one.", counted(held.Roots, "root")))
		}
	}
	p.paragraph()
	if others := answer.Others; others.Count > 0 {
		p.line(plain.f("Held in other ways: %s. Raise --top to see them.", amountOf(others.Count, others.Bytes)))
	}
	if lost := answer.Unreachable; lost.Count > 0 {
		p.line(plain.f("No strong path leads to %s.", amountOf(lost.Count, lost.Bytes)))
		p.notStrong(answer.NotStrong, answer.Gaps)
		p.weakHolders(answer.NotStrong)
	}
}

// HeapDiff prints the classes that grew the most, and then those that shrank the most: top of each, or all if top is zero.
func (p *Printer) HeapDiff(answer *report.HeapDiff, top int) {
	before, after := answer.Before.Heap, answer.After.Heap
	p.outsideHeap(answer.OutsideHeap)
	p.line(faint.of("Before  "), plain.of(sideFacts(answer.Before)))
	p.line(faint.of("After   "), plain.of(sideFacts(answer.After)))
	p.line(faint.of("Change  "), strong.f("%s objects, %s bytes", signed(after.Objects-before.Objects), signed(after.Bytes-before.Bytes)))
	if len(answer.Classes) == 0 {
		return
	}
	rows := table{right: map[int]bool{0: true, 1: true, 2: true, 3: true}}
	rows.heading("BYTES", "OBJECTS", "BYTES NOW", "OBJECTS NOW", "CLASS")
	hidden := 0
	for i, class := range answer.Classes {
		change, rank := warning, i
		if class.BytesChange < 0 {
			change, rank = plain, len(answer.Classes)-1-i
		}
		if top > 0 && rank >= top {
			hidden++
			continue
		}
		rows.row(change.of(signed(class.BytesChange)), change.of(signed(class.CountChange)),
			faint.of(count(class.Bytes)), faint.of(count(class.Count)), managed.of(class.Display))
	}
	if hidden > 0 {
		rows.row(span{}, span{}, span{}, span{}, moreClasses(hidden))
	}
	p.paragraph()
	p.table(&rows)
}

func sideFacts(side report.HeapSide) string {
	if side.Target.Kind == model.TargetHPROF {
		return digest.DumpFact(side.Target) + "; " + amountOf(side.Heap.Objects, side.Heap.Bytes)
	}
	return fmt.Sprintf("pid %d, %s", side.Target.PID, heapFacts(side.Heap))
}

func signed(change int64) string {
	if change > 0 {
		return "+" + count(change)
	}
	return count(change)
}

// HeapDump says what was written.
func (p *Printer) HeapDump(answer *report.HeapDump) {
	p.heapHeading(answer.Target, answer.Heap)
	p.line(plain.f("Wrote %s: %s. It holds all of the program's data.", answer.File, byteSize(answer.FileBytes)))
}
