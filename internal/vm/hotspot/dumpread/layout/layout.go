// Package layout works out how large the objects of a heap dump were in the VM, which the dump does not record.
//
// The JDK's own classes tell the format of objects and the rules by which fields are placed. Sizes follow from
// those, and are checked against the distances between a sample of the objects.
package layout

import (
	"context"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Layout has the sizes of a dump's objects.
type Layout struct {
	Format
	// Classes is indexed like File.Classes.
	Classes []Class
	// Gaps says what was assumed.
	Gaps []model.Gap
}

// Class gives the size of a class's objects.
type Class struct {
	// Fixed is an instance's size, or where an array's elements begin.
	Fixed, Element mem.Offset
	// Mirror is the size of the class's own java.lang.Class object, with its static fields.
	Mirror mem.Offset
}

const fixUseCore model.Fix = "use a core or the running process"

var (
	errNoFormat    = model.Because("the dump does not tell the size of headers and references, so the likeliest is assumed", fixUseCore)
	errNoAlignment = model.Because("the dump's ids do not tell how objects are aligned, so 8 bytes are assumed", fixUseCore)
	errRenumbered  = model.Because("the dump has no addresses, so objects are assumed to be aligned to 8 bytes; "+
		"the hprof agent, which writes such dumps, also drops the nulls at the end of an array", "dump the heap with jcmd or jmap")
	errOverlap   = model.Because("objects lie closer together than a HotSpot JVM would put them", fixUseCore)
	errNoRelease = model.Because("the dump lacks the classes that tell how the JVM places fields", fixUseCore)
	errPadded    = model.Because("the room after each is counted as free, but is as large as the padding of @Contended under -XX:-RestrictContended", fixUseCore)
)

// Find works out the layout. It reads every class, and a bounded number of objects.
func Find(ctx context.Context, file *hprof.File) (*Layout, error) {
	lib := newLibrary(file)
	if lib.isAndroid() {
		return lib.androidLayout(), nil
	}
	sample := takeSample(ctx, file)
	var doubts []error
	alignment, isKnown := sample.alignment()
	switch {
	case file.Renumbered:
		alignment, sample.pairs, sample.mirrorPairs, doubts = usualAlignment, nil, nil, append(doubts, errRenumbered)
	case !isKnown:
		doubts = append(doubts, errNoAlignment)
	}
	if lib.boot[classClass] == nil {
		doubts = append(doubts, errNoRelease)
	}
	best, err := lib.choose(alignment, sample)
	if err != nil {
		doubts = append(doubts, err)
	} else {
		best = best.corrected(lib, sample.survey(lib, best))
	}
	best.sizeMirrors(lib)
	if len(sample.mirrors) > 0 || len(file.Parts) > 0 {
		for _, why := range doubts {
			best.Gaps = append(best.Gaps, model.Gap{What: "the exact sizes of objects", Why: why})
		}
	}
	return best.Layout, context.Cause(ctx)
}

// draft is a layout, with what it was made from.
type draft struct {
	*Layout
	rules  rules
	bodies []body
}

// choose returns the layout that suits the sample best, and why it may be wrong.
func (lib *library) choose(alignment mem.Offset, sample *sample) (draft, error) {
	const enough = 1000 // exact fits, which are a small share of a shuffled sample
	formats := possibleFormats(mem.Offset(lib.IDSize))
	stated, isStated := lib.statedFormat()
	if isStated {
		formats = []Format{stated}
	}
	var best draft
	var bestFit fit
	isTied := false
	for _, format := range formats {
		format.Alignment = alignment
		for _, packing := range lib.packings() {
			tried := lib.lay(rules{format, packing, lib.padding(format)}, nil)
			switch fit := sample.fit(tried.Layout); {
			case best.Layout == nil || fit.score() > bestFit.score():
				best, bestFit, isTied = tried, fit, false
			case fit == bestFit && format != best.Format:
				isTied = true
			}
		}
	}
	switch {
	case bestFit.overlaps*20 > len(sample.pairs):
		return best, errOverlap
	case !isStated && (isTied || bestFit.exact <= min(len(sample.pairs)/4, enough)):
		return best, errNoFormat
	}
	return best, nil
}

// corrected lays the classes out again if a survey changes any, since their subclasses change too.
func (d draft) corrected(lib *library, s *survey) draft {
	for i, class := range lib.Classes {
		if class.Element != 0 {
			continue
		}
		if size, inDoubt := s.correct(d.rules, class, &d.bodies[i]); inDoubt || size != d.Classes[i].Fixed {
			return lib.lay(d.rules, s)
		}
	}
	return d
}

// lay sizes the instances of every class. The survey may be nil.
func (lib *library) lay(r rules, s *survey) draft {
	l := &Layout{Format: r.Format, Classes: make([]Class, len(lib.Classes))}
	bodies := make([]body, len(lib.Classes))
	for _, class := range lib.supersFirst {
		if class.Element != 0 {
			l.Classes[class.Index] = r.array(class.Element)
			continue
		}
		b := &bodies[class.Index]
		*b = body{end: r.Header, fieldsEnd: r.Header, packed: r.Header}
		if class.Super != nil && class.Super.Element == 0 {
			*b = bodies[class.Super.Index]
		}
		b.extend(r, lib.declare(class, r.Format))
		if s != nil {
			size, inDoubt := s.correct(r, class, b)
			b.resize(r, size)
			if inDoubt {
				l.Gaps = append(l.Gaps, model.Gap{What: "the exact size of the instances of " + class.Name, Why: errPadded})
			}
		}
		l.Classes[class.Index].Fixed = alignUp(b.end, r.Alignment)
	}
	return draft{l, r, bodies}
}

func (d draft) sizeMirrors(lib *library) {
	base := alignUp(d.Header, d.Alignment)
	if class := lib.boot[classClass]; class != nil {
		base = d.Classes[class.Index].Fixed
	}
	for i, class := range lib.Classes {
		d.Classes[i].Mirror = base + d.rules.statics(class)
	}
}

func alignUp(offset, unit mem.Offset) mem.Offset { return (offset + unit - 1) &^ (unit - 1) }
