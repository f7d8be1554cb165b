package inspect

import (
	"context"
	"slices"

	"corewalk/internal/analysis/find"
	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/report"
)

// FindQuery is a text to search a heap for.
type FindQuery = find.Query

// Find lists the strings, builders and arrays that hold a text, with their owners.
func (e *Explorer) Find(ctx context.Context, query FindQuery) (*report.HeapFind, error) {
	found, err := find.Search(ctx, find.Heap{Heap: e.heap.Heap, Values: e.values, Graph: e.graph, Space: e.target.space, Progress: e.target.progress}, query)
	if err != nil {
		return nil, withFix(err)
	}
	gaps := e.heap.Gaps()
	if !found.Summary.Traced && !slices.ContainsFunc(found.Matches, func(m find.Match) bool { return len(m.Owners) == 0 }) {
		gaps.Roots = nil
	}
	return &report.HeapFind{
		Header: report.NewHeader(found.Gaps, gaps.Objects, gaps.Roots), Target: e.target.info(), Heap: reportSummary(found.Summary),
		Text: query.Text, IgnoreCase: query.IgnoreCase, Count: found.Count, Matches: report.Each(found.Matches, reportMatch),
	}, nil
}

var reportedEncodings = [...]report.TextEncoding{find.UTF8: report.UTF8, find.Latin1: report.Latin1, find.UTF16LE: report.UTF16LE, find.UTF16BE: report.UTF16BE}

func reportMatch(m find.Match) report.TextMatch {
	match := report.TextMatch{
		Address: m.Address, Class: m.Class.Name, Display: m.Class.Display, Encoding: reportedEncodings[m.Encoding],
		Offset: m.Offset, Length: m.Length, InBytes: m.InBytes, Text: m.Text, Match: m.Match,
		Owners: report.Each(m.Owners, reportOwner), MoreOwners: m.More, Strength: reportedStrengths[m.Strength], Garbage: m.IsGarbage(),
	}
	if !m.InBytes && m.Encoding != find.Latin1 { // the order is only that of the machine or the file
		match.Encoding = report.UTF16
	}
	return match
}

func reportOwner(o heapgraph.Owner) report.Owner {
	path, display := reportPath(o.Path)
	return report.Owner{
		Field: path[0], DisplayField: display[0], Class: o.Class.Name, Display: o.Class.Display, Address: o.Address, Via: path[1:], DisplayVia: display[1:],
	}
}
