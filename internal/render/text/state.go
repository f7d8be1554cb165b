package text

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// RuntimeState prints the short parts first. If brief, it leaves out the counters and the flags that nobody set.
func (p *Printer) RuntimeState(answer *report.RuntimeState, brief bool) {
	p.target(answer.Target)
	p.programFacts(&answer.Program)
	if answer.HeapLimit > 0 {
		p.line(plain.of("The heap's limit is " + byteSize(answer.HeapLimit)))
	}
	if f := answer.ObjectFormat; f != nil {
		p.line(plain.f("Objects have headers of %d bytes and references of %d, and are aligned to %d", f.Header, f.Reference, f.Alignment))
	}
	p.heapState(answer)
	listSection(p, "Class metadata", answer.Metadata, func(space report.MetadataSpace) []span {
		now, counted := "not known", ""
		if c := space.Counted; c != nil {
			counted = fmt.Sprintf("%s used of %s committed, as last counted for jstat", byteSize(c.Used), byteSize(c.Committed))
		}
		if space.Used != nil {
			now = digest.Usage(*space.Used, space.Limit)
		} else if space.Limit > 0 {
			now += ", of " + byteSize(space.Limit)
		}
		return []span{plain.of(space.Name), plain.of(now), faint.of(counted)}
	})
	if len(answer.Metadata) > 0 && answer.Metadata[0].Used == nil {
		p.line(faint.of("  The present use is known only with the runtime's symbols."))
	}
	listSection(p, "Generated code", answer.Code, func(space report.CodeSpace) []span {
		return []span{plain.of(space.Name), plain.of(digest.Usage(space.Used, space.Limit))}
	})
	listSection(p, "The runtime's mutexes that are held", answer.Mutexes, func(mutex report.RuntimeMutex) []span {
		owner := "a thread that is not known"
		if mutex.Owner != nil {
			owner = mutex.Owner.Label()
		}
		return []span{plain.of(mutex.Name), faint.of(mutex.Address.String()), plain.of("by " + owner)}
	})
	listSection(p, "Flags that were set", flagsWhere(answer.Flags, false), flagRow)
	listSection(p, "Properties", slices.Sorted(maps.Keys(answer.Properties)), func(name string) []span {
		return []span{plain.of(name + "=" + answer.Properties[name])}
	})
	if !brief {
		listSection(p, "Other flags", flagsWhere(answer.Flags, true), flagRow)
		listSection(p, "Counters", answer.Counters, counterRow)
	}
}

func (p *Printer) heapState(answer *report.RuntimeState) {
	title := "Heap"
	if answer.RegionSize != 0 {
		title += ", in regions of " + byteSize(answer.RegionSize)
	}
	listSection(p, title, answer.Spaces, func(space report.HeapSpace) []span {
		row := []span{plain.of(space.Name), plain.of(digest.Usage(space.Used, space.Capacity))}
		if space.Regions != 0 {
			row = append(row, faint.of(counted(space.Regions, "region")))
		}
		return row
	})
	listSection(p, "Generations, as last counted for jstat", answer.Generations, func(g report.Generation) []span {
		return []span{plain.of(g.Name), plain.of(digest.Usage(g.Used, g.Capacity)), faint.of("at most " + byteSize(g.Max))}
	})
	if c := answer.Collections; c != nil {
		listSection(p, "Collections", c.Kinds, func(kind report.CollectionKind) []span {
			return []span{plain.of(kind.Name), plain.of(count(kind.Count)), plain.f("%.3f s", kind.Seconds)}
		})
		listSection(p, "The last collections", c.Recent, func(r report.RecentCollection) []span {
			return []span{plain.f("at %.3f s", r.StartSeconds), plain.of(byteSize(r.UsedBefore) + " → " + byteSize(r.UsedAfter)), faint.f("in %.3f s", r.EndSeconds-r.StartSeconds)}
		})
		if c.LastCause != "" {
			p.line(plain.of("  The last was for: " + c.LastCause))
		}
		if c.CurrentCause != "" {
			p.line(warning.of("  One is under way, for: " + c.CurrentCause))
		}
	}
}

// listSection prints a section with a row for each item, unless there is none.
func listSection[Item any](p *Printer, title string, items []Item, row func(Item) []span) {
	rows := table{indent: "  ", widest: 56}
	for _, item := range items {
		rows.row(row(item)...)
	}
	p.titledTable(title, &rows)
}

func flagsWhere(flags []report.Flag, isDefault bool) []report.Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f report.Flag) bool { return (f.Origin == model.FlagDefault) != isDefault })
}

func flagRow(flag report.Flag) []span {
	origin := strings.ReplaceAll(string(flag.Origin), "_", " ")
	if flag.OnCommandLine && flag.Origin != model.FlagCommandLine {
		origin = "command line, then " + origin
	}
	return []span{plain.of(flag.Name), plain.of(flag.Value), faint.of(origin)}
}

func counterRow(counter report.Counter) []span {
	var value string
	switch {
	case counter.Value != nil:
		value = strconv.FormatInt(*counter.Value, 10)
	case counter.Ratio != nil:
		value = strconv.FormatFloat(*counter.Ratio, 'g', -1, 64)
	case counter.Text != nil:
		value = `"` + *counter.Text + `"`
	}
	return []span{plain.of(counter.Name), plain.of(value), faint.of(counter.Unit)}
}
