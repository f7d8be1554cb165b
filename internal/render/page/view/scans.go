package view

import (
	"strconv"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// findForm is the view of a search that has no answer to show.
func findForm(here Link) *View {
	v := newView("Find text")
	v.add(block{Form: &form{Target: To(NameFind), Submit: "Find", Fields: []field{
		here.field(KeyText, "text", ""), here.checkBox(KeyAnyCase, "in any case"),
	}}})
	return v
}

// Find shows the strings and arrays that hold a text.
func Find(here Link, answer *report.HeapFind) *View {
	v := findForm(here)
	v.add(block{Heading: digest.Counted(answer.Count, "object") + " with " + strconv.Quote(answer.Text)})
	matches := newTable(names("Text"), names("In"), names("Held by"))
	for _, match := range answer.Matches {
		before, after, _ := strings.Cut(match.Text, match.Match)
		matches.add(line{plain(before), plain(match.Match).as(asMarked), plain(after)}, line{identity(match.Display, match.Address)}, owners(match, answer.Gaps))
	}
	v.addTable(matches)
	if more := answer.Count - int64(len(answer.Matches)); more > 0 {
		v.say(quiet("and " + digest.Count(more) + " more; a longer text finds fewer"))
	}
	return v.addGaps(answer.Header)
}

func owners(match report.TextMatch, gaps []report.Gap) (all line) {
	for i, owner := range match.Owners {
		if i > 0 {
			all = append(all, plain("; "))
		}
		held := plain(owner.DisplayField)
		if owner.Address != 0 {
			held = held.to(ObjectLink(owner.Address))
		}
		all = append(all, held)
		for _, step := range owner.DisplayVia {
			all = append(all, quiet(" → "+step))
		}
	}
	switch {
	case match.MoreOwners:
		return append(all, quiet("; and others"))
	case match.Garbage:
		return line{quiet(digest.Garbage(gaps))}
	case match.Strength != "":
		name, _ := digest.Reachability(match.Strength)
		return line{quiet(name)}
	}
	return all
}

// Waste shows the totals by kind, and the largest groups.
func Waste(answer *report.HeapWaste) *View {
	v := newView(digest.ByteSize(answer.Wasted) + " of " + digest.ByteSize(answer.Reachable.Bytes) + " could be saved")
	kinds := newTable(names("Kind"), names("What to do"), amounts("Wasted"))
	for _, total := range answer.Kinds {
		kinds.add(line{plain(digest.Wasteful(total.Count, total.Kind))}, line{quiet(total.Advice)}, line{size(total.Wasted)}).Share = share(total.Wasted, answer.Wasted)
	}
	v.addTable(kinds)
	groups := newTable(names("Owner"), names("What"), amounts("Wasted"))
	for _, group := range answer.Groups {
		owner := line{plain(group.DisplayField)}
		if group.InThreads {
			owner = append(owner, quiet(", and the same in other threads"))
		}
		what := line{plain(digest.Wasteful(group.Count, group.Kind) + ", such as "), identity(group.Display, group.Address)}
		if group.Capacity > 0 {
			what = append(what, quiet("; "+digest.Count(group.Used)+" of "+digest.Counted(group.Capacity, "element")+" in use"))
		}
		for _, value := range group.Values {
			copied := digest.Counted(value.Length, "element")
			if value.Text != nil {
				copied = strconv.Quote(*value.Text)
			}
			what = append(what, quiet("; "+digest.Count(value.Count)+" × "), plain(copied).to(ObjectLink(value.Address)))
		}
		groups.add(owner, what, line{size(group.Wasted)}).Share = share(group.Wasted, answer.Wasted)
	}
	if len(groups.Rows) > 0 {
		v.add(block{Heading: "By the field that owns them", Table: groups})
	}
	if answer.MoreGroups > 0 {
		v.say(quiet("and " + digest.Counted(answer.MoreGroups, "smaller group")))
	}
	return v.addGaps(answer.Header)
}
