package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/page"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// variables is a table of variables whose objects are links.
type variables struct {
	*table
	retained map[report.Addr]int64
}

func newVariables(first string, retained map[report.Addr]int64) variables {
	return variables{newTable(names(first), names("Value"), amounts("Retained")), retained}
}

// add adds a row, and those of a struct's fields.
func (t variables) add(name line, v report.Variable, depth int) {
	var retained line
	if bytes, known := t.retained[v.Address]; known {
		retained = line{size(bytes).to(treeLink(v.Address))}
	}
	t.table.add(name, valueLine(v), retained).Depth = depth
	t.addAll(v.Fields, depth+1)
}

func (t variables) addAll(all []report.Variable, depth int) {
	for _, v := range all {
		name := plain(v.Name)
		if v.Name == "" || v.Internal {
			name = quiet(cmp.Or(v.Name, "("+string(v.Role)+")"))
		}
		label := line{name}
		hides := func(other report.Variable) bool { return other.Name == v.Name && other.DeclaredIn != v.DeclaredIn }
		if v.DeclaredIn != "" && slices.ContainsFunc(all, hides) {
			label = append(label, quiet(" of "+v.DeclaredIn))
		}
		t.add(label, v, depth)
	}
}

// valueLine links an object's class and address, or where its line has none, as that of a string, all of it.
func valueLine(v report.Variable) line {
	switch {
	case v.Unavailable != "":
		return line{quiet("(" + v.Unavailable + ")")}
	case v.Address == 0:
		return line{plain(v.Value)}
	}
	end, address := len(v.Value), v.Address.String()
	if at := strings.Index(v.Value, address); at >= 0 {
		end = at + len(address)
	}
	return line{plain(v.Value[:end]).to(ObjectLink(v.Address)), plain(v.Value[end:])}
}

// identity links an object by its class and address.
func identity(class string, address report.Addr) span {
	return plain(class + " " + address.String()).to(ObjectLink(address))
}

// Keepers is what keeps an object alive.
type Keepers struct {
	Path      *report.ObjectPath
	Referrers *report.HeapReferrers
}

// Object is the inspector. The keepers are nil while the heap is loading, and for a class that is no object.
func Object(here Link, answer *report.ObjectPage, keepers *Keepers) *View {
	object, v := answer.Object, newView("")
	v.Early = answer.Retained == nil
	if answer.Class != nil {
		v.Title = text.Escape("Class " + answer.Class.Name)
		v.addClass(answer.Class, answer.Retained)
		if object == nil {
			return v
		}
		v.add(block{Heading: "The object that stands for it"})
	} else {
		v.Title = text.Escape(object.Type + " " + object.Address.String())
	}
	if answer.Thread != nil {
		v.say(plain("The stack of this thread").to(To(NameThread).With(KeyThread, strconv.Itoa(*answer.Thread))))
	}
	if keepers == nil {
		v.addContents(here, *object, nil)
		return v
	}
	v.addSizes(keepers.Path.Object, answer.Dominator)
	const fewItems = 20
	isLong := object.Size != nil && *object.Size > fewItems // its items would push what keeps it out of sight
	if !isLong {
		v.addContents(here, *object, answer.Retained)
	}
	v.addPath(keepers.Path)
	v.addReferrers(here, keepers.Referrers)
	if isLong {
		v.addContents(here, *object, answer.Retained)
	}
	return v.addGaps(keepers.Path.Header)
}

func (v *View) addClass(class *report.LoadedStatics, retained map[report.Addr]int64) {
	facts := []line{{plain("its instances").to(instancesLink(class.Name))}}
	if class.Loader != "" {
		facts = append(facts, line{plain(class.Loader)})
	}
	v.add(block{Facts: facts})
	if len(class.Statics) == 0 {
		v.add(block{Heading: "Static fields", Text: line{quiet("None.")}})
		return
	}
	statics := newVariables("Field", retained)
	statics.addAll(class.Statics, 0)
	v.add(block{Heading: "Static fields", Table: statics.table})
}

func (v *View) addSizes(object report.HeapObject, dominator *report.HeapObject) {
	facts := []line{{plain("own size "), size(object.Bytes).as(asStrong)}}
	switch {
	case object.Unreachable:
		facts = append(facts, line{warning("no strong reference keeps it alive")})
	case dominator == nil:
		facts = append(facts, retains(object), line{plain("dominator: the roots")})
	default:
		facts = append(facts, retains(object), line{plain("dominator "), identity(dominator.Display, dominator.Address)})
	}
	v.add(block{Facts: append(facts, line{plain("all of its class").to(instancesLink(object.Display))})})
}

func retains(object report.HeapObject) line {
	return line{plain("retains " + digest.ByteSize(object.Retained)).as(asStrong).to(treeLink(object.Address))}
}

func (v *View) addContents(here Link, object report.Variable, retained map[report.Addr]int64) {
	// The line of a plain object only repeats the title, and that of a collection its items.
	if !strings.HasSuffix(object.Value, object.Address.String()) && (object.Size == nil || object.Length != nil) {
		v.add(block{Quote: line{plain(object.Value)}})
	}
	if object.Problem != "" {
		v.say(warning("Not shown: " + object.Problem))
	}
	v.addException(object)
	if object.Size != nil {
		v.addItems(here, object, retained)
	}
	if len(object.Fields) > 0 {
		fields := newVariables("Field", retained)
		fields.addAll(object.Fields, 0)
		v.add(block{Heading: "Fields", Table: fields.table})
	}
}

func (v *View) addException(object report.Variable) {
	if len(object.Frames) > 0 {
		calls := report.Each(object.Frames, func(f report.ExceptionFrame) string { return text.Escape("at " + model.ExceptionFrame(f).String()) })
		v.add(block{Heading: "Thrown", Quote: line{{Text: strings.Join(calls, "\n")}}})
	}
	if object.Cause != nil {
		v.say(append(line{plain("Caused by ")}, valueLine(*object.Cause)...)...)
	}
}

func (v *View) addItems(here Link, object report.Variable, retained map[report.Addr]int64) {
	items, heading := newVariables("Index", retained), digest.Counted(*object.Size, "element")
	if len(object.Entries) > 0 {
		items, heading = newVariables("Key", retained), digest.Counted(*object.Size, "key")
	}
	for _, element := range object.Elements {
		items.add(line{plain(element.Name)}, element, 0)
	}
	for _, entry := range object.Entries {
		items.add(valueLine(entry.Key), entry.Value, 0)
	}
	v.add(block{Heading: heading})
	v.addPager(here, KeyFrom, *object.Size)
	v.addTable(items.table)
}

func (v *View) addPath(path *report.ObjectPath) {
	if len(path.Hops) == 0 {
		return
	}
	hops := newTable(names("Reference"), names("Leads to"), amounts("Retained"))
	for _, hop := range path.Hops {
		if hop.Omitted > 0 {
			hops.add(line{quiet("(" + digest.Counted(hop.Omitted, "more reference") + ")")}, nil, nil)
		}
		label := line{plain(hop.Label)}
		if hop.Repeats > 1 {
			label = append(label, quiet(fmt.Sprintf(" (%s times)", digest.Count(hop.Repeats))))
		}
		hops.add(label, line{identity(hop.Object.Display, hop.Object.Address)}, retainedBy(hop.Object))
	}
	v.add(block{Heading: "Shortest path from a root", Table: hops})
}

func retainedBy(object report.HeapObject) line {
	if object.Unreachable {
		return line{quiet("unreachable")}
	}
	return line{size(object.Retained).to(treeLink(object.Address))}
}

func (v *View) addReferrers(here Link, answer *report.HeapReferrers) {
	referrers := newTable(names("Reference"), names("From"), amounts("Retained"))
	for _, referrer := range answer.Referrers {
		label := line{plain(referrer.Label)}
		if referrer.Repeats > 1 {
			label = append(label, quiet(" ("+digest.Count(referrer.Repeats)+" times)"))
		}
		if referrer.Strength != "" {
			label = append(label, warning(" ("+string(referrer.Strength)+")"))
		}
		if from := referrer.Object; from != nil {
			referrers.add(label, line{identity(from.Display, from.Address)}, retainedBy(*from))
		} else {
			referrers.add(label, line{quiet("a root")}, nil)
		}
	}
	v.add(block{Heading: digest.Counted(answer.Count, "incoming reference")})
	v.addPager(here, KeyReferrers, int(answer.Count))
	v.addTable(referrers)
}

// Values shows what an expression gives, for each class that its name fits.
func Values(expression string, values []report.Variable) *View {
	v := newView(expression)
	if len(values) == 1 && len(values[0].Fields) == 0 {
		v.add(block{Quote: valueLine(values[0])})
		return v
	}
	listed := newTable(names("Of"), names("Value"))
	for _, value := range values {
		listed.add(line{plain(value.Name)}, valueLine(value))
		for _, field := range value.Fields {
			listed.add(line{plain(field.Name)}, valueLine(field)).Depth = 1
		}
	}
	v.addTable(listed)
	return v
}

// foldLost gives one row to a run of variables that lack their values for one reason.
func foldLost(all []report.Variable) (folded []report.Variable) {
	for _, v := range all {
		if last := len(folded) - 1; last >= 0 && v.Unavailable != "" && v.Unavailable == folded[last].Unavailable && v.Name != "" && folded[last].Name != "" {
			folded[last].Name += ", " + v.Name
		} else {
			folded = append(folded, v)
		}
	}
	return folded
}

// Thread shows a thread's frames, each with its variables.
func Thread(here Link, answer *report.ThreadPage) *View {
	heading := digest.HeadingOf(digest.Single(answer.Thread), digest.View{})
	v := newView(heading.Title + heading.IDs + heading.Facts)
	v.Early = answer.Retained == nil
	for _, note := range answer.Notes {
		v.say(quiet(note))
	}
	var frames []frame
	for i := range answer.Frames {
		shown := frame{Number: here.Index(KeyFrom) + i, Row: page.FrameRow(&answer.Frames[i])}
		if all := answer.Frames[i].Locals; len(all) > 0 {
			locals := variables{newTable(names(""), names(""), amounts("")), answer.Retained}
			locals.addAll(foldLost(all), 0)
			shown.Locals = locals.table
		}
		frames = append(frames, shown)
	}
	v.addPager(here, KeyFrom, len(answer.Thread.Frames))
	v.add(block{Frames: frames})
	if len(answer.Thread.Frames) == 0 {
		v.say(quiet("The target has no frames of this thread."))
	}
	if answer.Thread.Problem != "" {
		v.say(warning("Incomplete: " + answer.Thread.Problem))
	}
	return v
}
