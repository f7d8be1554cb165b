package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// classOrders has the values of KeyOrder. The answer comes in that of the empty one.
var classOrders = map[string]func(a, b *report.ClassGroup) int{
	"name":  func(a, b *report.ClassGroup) int { return cmp.Compare(a.Display, b.Display) },
	"count": func(a, b *report.ClassGroup) int { return cmp.Compare(b.Count, a.Count) },
	"bytes": func(a, b *report.ClassGroup) int { return cmp.Compare(b.Bytes, a.Bytes) },
}

// Classes shows the answer's groups, each of which leads to its classes, or else its classes, which lead to their instances.
func Classes(here Link, answer *report.HeapClasses) *View {
	v, rows := newView("Classes"), slices.Clone(answer.Groups)
	ofGroups := len(rows) > 0 && here.Args[KeyGroup] == ""
	if ofGroups {
		v = newView("Classes by " + string(answer.GroupedBy))
		for i := range rows {
			rows[i].Display = digest.GroupName(rows[i])
		}
	} else {
		if len(rows) > 0 {
			v = newView("Classes of " + digest.GroupName(rows[0]))
		}
		rows = report.Each(answer.Classes, func(class report.ClassCount) report.ClassGroup { return report.ClassGroup{ClassCount: class} })
	}
	v.add(block{Facts: groupingChoices(here)})
	v.add(block{Form: &form{Target: here, Fields: []field{here.field(KeyText, "search", "a part of the name")}}})

	sortable := func(title, order string) column {
		link := here.With(KeyOrder, order).With(KeyFrom, "")
		return column{Title: plain(title).to(link), Amount: order != "name", Sorted: order == here.Args[KeyOrder]}
	}
	listed := newTable(sortable("Name", "name"), sortable("Objects", "count"), sortable("Own size", "bytes"), sortable("Retained", ""))
	chosen := chooseClasses(rows, here.Args[KeyText], here.Args[KeyOrder])
	start := min(here.Index(KeyFrom), len(chosen))
	for _, index := range chosen[start:min(start+PageSize, len(chosen))] {
		row := rows[index]
		name := line{plain(row.Display).to(instancesLink(row.Display))}
		if ofGroups {
			classes := To(NameClasses).With(KeyGrouping, string(answer.GroupedBy)).With(KeyGroup, strconv.Itoa(index))
			name = line{plain(row.Display).to(classes), quiet(" " + classCount(row.Classes))}
		}
		if row.Loader != nil && row.Loader.Address != 0 && row.Loader.Class != "" {
			name = append(name, quiet(", "), plain("the loader").to(ObjectLink(row.Loader.Address)))
		}
		listed.add(name, line{number(row.Count)}, line{size(row.Bytes)}, line{size(*row.Retained)}).Share = share(*row.Retained, answer.Reachable.Bytes)
	}
	v.addPager(here, KeyFrom, len(chosen))
	v.addTable(listed)
	if len(chosen) == 0 {
		v.say(quiet("No name matches."))
	}
	return v.addGaps(answer.Header)
}

func classCount(classes int) string {
	if classes == 1 {
		return "1 class"
	}
	return digest.Count(classes) + " classes"
}

func groupingChoices(here Link) (choices []line) {
	for _, by := range []report.Grouping{"", report.ByPackage, report.ByLoader} {
		choice := plain("by " + cmp.Or(string(by), "class")).to(To(NameClasses).With(KeyGrouping, string(by)))
		if string(by) == here.Args[KeyGrouping] {
			choice = choice.as(asStrong)
		}
		choices = append(choices, line{choice})
	}
	return choices
}

// chooseClasses returns the indexes of the rows whose names hold a text, in an order. Letter case does not count,
// and * stands for any text.
func chooseClasses(rows []report.ClassGroup, text, order string) (chosen []int) {
	text = strings.ToLower(strings.TrimSpace(text))
	parts := strings.Split(text, "*")
	for i := range rows {
		if row := &rows[i]; text == "" || holdsInOrder(strings.ToLower(row.Display), parts) || strings.EqualFold(row.Name, text) {
			chosen = append(chosen, i)
		}
	}
	if compare := classOrders[order]; compare != nil {
		slices.SortStableFunc(chosen, func(a, b int) int { return compare(&rows[a], &rows[b]) })
	}
	return chosen
}

func holdsInOrder(name string, parts []string) (holds bool) {
	for _, part := range parts {
		if _, name, holds = strings.Cut(name, part); !holds {
			break
		}
	}
	return holds
}
