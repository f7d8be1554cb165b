package inspect

import (
	"context"

	"corewalk/internal/analysis/waste"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// WasteLimits bounds the groups that are listed, and the duplicated values of each. With no values, none is read.
type WasteLimits = waste.Limits

// Waste finds duplicate strings and arrays, and empty and sparse collections, by the field that owns them.
func (e *Explorer) Waste(ctx context.Context, limits WasteLimits) (*report.HeapWaste, error) {
	graph, err := e.graph(ctx)
	if err != nil {
		return nil, err
	}
	found, err := waste.Analyze(ctx, waste.Heap{Readable: e.heap.Readable, Graph: graph, Space: e.target.space, Progress: e.target.progress}, limits)
	if err != nil {
		return nil, withFix(err)
	}
	var gaps model.Gaps
	answer := &report.HeapWaste{
		Target: e.target.info(), Heap: reportSummary(graph.Summary), Reachable: report.Amount(found.Reachable),
		Kinds: report.Each(found.Totals, reportWasteTotal), MoreGroups: found.MoreGroups,
		Groups: report.Each(found.Groups, func(g *waste.Group) report.WasteGroup { return e.reportWasteGroup(g, &gaps) }),
	}
	for _, total := range found.Totals {
		answer.Wasted += total.Bytes
	}
	answer.Header = e.header(found.Gaps, gaps.List())
	return answer, nil
}

var wasteKinds = [...]report.WasteTotal{
	waste.DuplicateStrings:  {Kind: report.DuplicateStrings, Advice: "keep one copy of each: intern them where they are read or made, or use an enum"},
	waste.DuplicateArrays:   {Kind: report.DuplicateArrays, Advice: "share one copy of each, if nothing writes to them"},
	waste.EmptyCollections:  {Kind: report.EmptyCollections, Advice: "make them when the first item comes, or share one empty instance"},
	waste.SparseCollections: {Kind: report.SparseCollections, Advice: "start with a smaller capacity, or trim or copy them once they are filled or drained"},
	waste.SparseArrays:      {Kind: report.SparseArrays, Advice: "make them shorter or later, or pool them; a buffer may need its room"},
}

func reportWasteTotal(t waste.Total) report.WasteTotal {
	total := wasteKinds[t.Kind]
	total.Count, total.Wasted = t.Count, t.Bytes
	return total
}

func (e *Explorer) reportWasteGroup(g *waste.Group, gaps *model.Gaps) report.WasteGroup {
	group := report.WasteGroup{
		Kind: wasteKinds[g.Kind].Kind, Field: g.Field.Name, DisplayField: g.Field.Display, InThreads: g.InThreads, Class: g.Class.Name, Display: g.Class.Display,
		Address: g.Example, Count: g.Count, Wasted: g.Bytes, Used: g.Used, Capacity: g.Capacity, Distinct: g.Distinct,
	}
	for _, v := range g.Values {
		value, err := e.duplicateValue(v, g.Kind == waste.DuplicateStrings)
		if gaps.Add("some values", err); err == nil {
			group.Values = append(group.Values, value)
		}
	}
	return group
}

func (e *Explorer) duplicateValue(v waste.Value, isString bool) (report.DuplicateValue, error) {
	const shownChars = 40
	value := report.DuplicateValue{Address: v.Kept, Count: v.Copies}
	object, failure := e.values.Read(model.Reference(model.Ref(v.Kept)))
	if !isString {
		value.Length = object.Len()
		return value, failure()
	}
	text, length := object.Text(shownChars)
	if length > shownChars {
		text += "…"
	}
	value.Text, value.Length = &text, length
	return value, failure()
}
