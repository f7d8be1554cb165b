package view

import (
	"slices"
	"strconv"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

func instancesForm(here Link, class string) *View {
	v := newView("Instances of " + class)
	v.add(block{Form: &form{Target: instancesLink(here.Args[KeyClass]), Submit: "List", Fields: []field{
		here.field(KeyWhere, "where", `size > 9 && owner != "x"`), here.field(KeyShow, "show", "owner, items.size"),
		here.field(KeyOrder, "sort", "retained"), here.checkBox(KeySubclasses, "subclasses"),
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
	v.add(block{Facts: append(facts, line{plain("static fields").to(To(NameQuery).With(KeyQuery, answer.Display))})})
	if answer.Undecided > 0 {
		v.say(warning("For " + digest.Count(answer.Undecided) + " the condition has no value, as when " + answer.UndecidedWhy + "."))
	}
	if answer.MayBeInterface && answer.OfSubclasses == 0 {
		v.say(quiet("If it is an interface, name a class that implements it: only base classes are followed."))
	}
	objects := newTable(names("Object"))
	objects.Wide = true
	for _, name := range answer.Columns {
		objects.Columns = append(objects.Columns, column{Title: plain(name), Amount: name == sized})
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
	v.addPager(here, KeyFrom, int(answer.Count))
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
