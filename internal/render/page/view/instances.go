package view

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

func instancesForm(here Link, class string) *View {
	v := newView("Instances of " + class)
	v.add(block{Form: &form{Target: instancesLink(here.Args[KeyClass]).With(KeyTop, here.Args[KeyTop]), Submit: "List", Fields: []field{
		here.field(KeyWhere, "where", `size > 9 && owner != "x"`), here.field(KeyShow, "show", "owner, items.size"),
		here.field(KeyOrder, "sort", "retained"), here.checkBox(KeyReverse, "reverse"), here.checkBox(KeySubclasses, "subclasses"),
	}}})
	return v
}

// Instances shows the objects that match, with a column for each expression. That called sized is in bytes.
func Instances(here Link, answer *report.HeapObjects, sized string) *View {
	v := instancesForm(here, answer.Display)
	count := digest.Counted(answer.Count, "object")
	if answer.Where != "" {
		count = digest.Count(answer.Count) + " of " + digest.Counted(answer.Tested, "object")
	}
	facts := []line{{plain(count).as(asStrong)}, {plain("own size " + digest.ByteSize(answer.Bytes))}}
	if answer.OfSubclasses > 0 {
		facts = append(facts, line{plain(digest.Count(answer.OfSubclasses) + " more of subclasses").to(here.With(KeySubclasses, "1").With(KeyFrom, ""))})
	}
	listed := here.Rows(int(answer.Count))
	if listed < int(answer.Count) {
		facts = append(facts, line{plain("the first " + digest.Count(listed) + " are listed: "), plain("list all").to(here.With(KeyTop, ""))})
	}
	if !strings.ContainsAny(answer.Display, "[*") {
		facts = append(facts, line{plain("static fields").to(To(NameQuery).With(KeyQuery, answer.Display))})
	}
	v.add(block{Facts: facts})
	if answer.Undecided > 0 {
		v.say(warning("For " + digest.Count(answer.Undecided) + " the condition has no value, as when " + answer.UndecidedWhy + "."))
	}
	if answer.MayBeInterface && answer.OfSubclasses == 0 {
		v.say(quiet("If it is an interface, name a class that implements it: only base classes are followed."))
	}
	objects := newTable(names("Object"))
	objects.Wide = true
	for _, name := range answer.Columns {
		sorted, order := name == cmp.Or(here.Args[KeyOrder], sized), here.With(KeyOrder, name).With(KeyFrom, "").With(KeyReverse, "")
		reversed := sorted && here.Args[KeyReverse] != ""
		if sorted && !reversed {
			order = order.With(KeyReverse, "1")
		}
		objects.Columns = append(objects.Columns, column{Title: plain(name).to(order), Amount: name == sized, Sorted: sorted, Reversed: reversed})
	}
	mixed := slices.ContainsFunc(answer.Objects, func(o report.ListedObject) bool { return o.Display != answer.Display })
	for _, object := range answer.Objects {
		name := plain(object.Address.String()).to(ObjectLink(object.Address))
		if mixed {
			name = identity(object.Display, object.Address)
		}
		cells := []line{{name}}
		for _, column := range answer.Columns {
			cells = append(cells, cellOf(object, column, column == sized))
		}
		objects.add(cells...)
	}
	v.addPager(here, KeyFrom, listed)
	v.addTable(objects)
	return v.addGaps(answer.Header)
}

func cellOf(object report.ListedObject, column string, isSize bool) line {
	if why, lacks := object.Unavailable[column]; lacks {
		return valueLine(report.Variable{Unavailable: why})
	}
	if bytes, err := strconv.ParseInt(object.Values[column], 10, 64); isSize && err == nil {
		return retainedBy(report.HeapObject{Address: object.Address, Retained: bytes, Unreachable: bytes == 0})
	}
	return valueLine(report.Variable{Value: digest.BriefValue(object.Values[column]), Address: object.Addresses[column]})
}
