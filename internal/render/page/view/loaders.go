package view

import (
	"strconv"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Loaders shows the loaders that should have gone with what keeps them, and then all loaders or domains.
func Loaders(answer *report.HeapLoaders) *View {
	v := newView("Class loaders")
	if len(answer.Leaks) == 0 { // else it only joins theirs
		v.say(plain(answer.Summary).as(asStrong))
	}
	for _, leak := range answer.Leaks {
		v.addLeak(leak)
	}
	if len(answer.Kinds) > 0 {
		v.add(block{Heading: "All loaders", Table: loaderKinds(answer.Kinds)})
	}
	if len(answer.Domains) > 0 {
		v.Title = "Domains and assemblies"
		v.add(block{Heading: "All domains", Table: domains(answer.Domains)})
	}
	duplicates := newTable(names("Name"), amounts("Copies"))
	for _, duplicate := range answer.Duplicates {
		name := plain(duplicate.Name)
		if len(answer.Domains) == 0 {
			name = name.to(To(NameQuery).With(KeyQuery, duplicate.Name))
		}
		duplicates.add(line{name}, line{number(int64(duplicate.Copies))})
	}
	if answer.DuplicateCount > 0 {
		v.add(block{Heading: digest.Count(answer.DuplicateCount) + " loaded several times", Table: duplicates})
	}
	for _, note := range answer.Notes {
		v.say(quiet(note))
	}
	return v.addGaps(answer.Header)
}

func (v *View) addLeak(leak report.LoaderLeak) {
	var facts []line
	if leak.Class != "" {
		facts = append(facts, line{plain("such as "), identity(leak.Class, leak.Address)})
	}
	if leak.Origin != "" {
		facts = append(facts, line{plain("from " + leak.Origin)})
	}
	for _, address := range leak.InUse {
		facts = append(facts, line{plain("in use: "), plain(address.String()).to(ObjectLink(address))})
	}
	v.add(block{Heading: leak.Summary, Facts: facts})
	for _, holding := range leak.HeldBy {
		v.say(plain(digest.Count(holding.Loaders) + " held through:"))
		steps := report.Each(holding.Path, func(step string) line { return line{plain(step)} })
		v.add(block{Trail: append(steps, line{identity(holding.Class, holding.Address)})})
	}
	if leak.Next != "" {
		v.say(warning("Next: " + leak.Next))
	}
}

func loaderKinds(kinds []report.LoaderKind) *table {
	t := newTable(names("Class"), amounts("Loaders"), amounts("Classes"), amounts("Metadata"), amounts("Retained"))
	for _, kind := range kinds {
		name := line{plain(kind.Class).to(instancesLink(kind.Class))}
		if kind.Permanent {
			name = line{plain(kind.Class)}
		}
		for _, some := range []struct {
			count int
			what  string
		}{{kind.Leaked, " leaked"}, {kind.SoftlyHeld, " more softly held"}, {kind.Garbage, " more to be unloaded"}} {
			if some.count > 0 {
				name = append(name, quiet(", "+digest.Count(some.count)+some.what))
			}
		}
		t.add(name, line{number(int64(kind.Count))}, line{number(int64(kind.Classes))}, optionalSize(kind.Metadata), optionalSize(kind.Retained))
		for _, holding := range kind.HeldBy {
			holder := line{quiet(digest.Count(holding.Loaders) + " held by "), plain(holding.Path[0]).to(ObjectLink(holding.Address))}
			t.add(holder, nil, nil, nil, nil).Depth = 1
		}
	}
	return t
}

func domains(all []report.DomainUse) *table {
	t := newTable(names("Domain"), amounts("Assemblies"), amounts("In memory"), amounts("Objects"), amounts("Their size"), amounts("Metadata"))
	for _, domain := range all {
		t.add(line{plain(domain.Name), quiet(" #" + strconv.Itoa(domain.ID))}, line{number(int64(domain.Assemblies))}, line{number(int64(domain.InMemory))},
			line{number(domain.Objects.Count)}, line{size(domain.Objects.Bytes)}, optionalSize(domain.Metadata))
	}
	return t
}

func optionalSize(bytes *int64) line {
	if bytes == nil {
		return nil
	}
	return line{size(*bytes)}
}
