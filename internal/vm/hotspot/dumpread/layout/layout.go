// Package layout works out how large the objects of a heap dump were in the VM, which the dump does not record.
//
// The JDK's own classes tell the format of objects and the rules by which fields are placed. Sizes follow from
// those, and are checked against the distances between a sample of the objects.
package layout

import (
	"context"
	"errors"
	"slices"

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
	errOverlap     = model.Because("objects lie closer together than a HotSpot JVM would put them", fixUseCore)
	errNoRelease   = model.Because("the dump lacks the classes that tell how the JVM places fields", fixUseCore)
)

// Find works out the layout. It reads every class, and a bounded number of objects.
func Find(ctx context.Context, file *hprof.File) (*Layout, error) {
	lib := newLibrary(file)
	if lib.isAndroid() {
		return lib.androidLayout(), nil
	}
	sample := takeSample(ctx, file)
	var doubts []error
	alignment, isAddress := sample.alignment()
	if !isAddress {
		sample.pairs, doubts = nil, append(doubts, errNoAlignment)
	}
	if lib.boot[classClass] == nil {
		doubts = append(doubts, errNoRelease)
	}
	best, err := lib.choose(alignment, sample)
	if errors.Is(err, errOverlap) {
		sample.pairs = nil
	}
	found := lib.lay(best, sample.measure(lib, lib.lay(best, nil)))
	if slices.ContainsFunc(file.Classes, func(class *hprof.Class) bool { return class.ID != 0 }) {
		for _, why := range append(doubts, err) {
			if why != nil {
				found.Gaps = append(found.Gaps, model.Gap{What: "the exact sizes of objects", Why: why})
			}
		}
	}
	return found, context.Cause(ctx)
}

// choose returns the rules that suit the sample best, and why they may be wrong.
func (lib *library) choose(alignment mem.Offset, sample *sample) (rules, error) {
	formats := possibleFormats(mem.Offset(lib.IDSize))
	stated, isStated := lib.statedFormat()
	if isStated {
		formats = []Format{stated}
	}
	var best rules
	var bestFit fit
	isTied := false
	for i, format := range formats {
		format.Alignment = alignment
		for j, packing := range lib.packings() {
			tried := rules{format, packing, lib.padding(format)}
			switch fit := sample.fit(lib.lay(tried, nil)); {
			case i+j == 0 || fit.score() > bestFit.score():
				best, bestFit, isTied = tried, fit, false
			case fit == bestFit && format != best.Format:
				isTied = true
			}
		}
	}
	switch {
	case bestFit.overlaps*20 > len(sample.pairs):
		return best, errOverlap
	case !isStated && (isTied || bestFit.exact*4 < len(sample.pairs)):
		return best, errNoFormat
	}
	return best, nil
}

// lay sizes every class. Measures is nil, or indexed like the classes.
func (lib *library) lay(r rules, measures []measure) *Layout {
	l := &Layout{Format: r.Format, Classes: make([]Class, len(lib.Classes))}
	bodies := make([]body, len(lib.Classes))
	for _, class := range lib.supersFirst {
		if class.Element != 0 {
			l.Classes[class.Index] = r.array(class.Element)
			continue
		}
		b := body{end: r.Header, fieldsEnd: r.Header, packed: r.Header}
		if class.Super != nil && class.Super.Element == 0 {
			b = bodies[class.Super.Index]
		}
		b.extend(r, lib.declare(class, r.Format))
		if measures != nil {
			b.resize(r, measures[class.Index].correct(r, &b))
		}
		bodies[class.Index], l.Classes[class.Index].Fixed = b, alignUp(b.end, r.Alignment)
	}
	base := r.Header
	if class := lib.boot[classClass]; class != nil {
		base = l.Classes[class.Index].Fixed
	}
	for i, class := range lib.Classes {
		l.Classes[i].Mirror = alignUp(base+r.statics(class), r.Alignment)
	}
	return l
}

func alignUp(offset, unit mem.Offset) mem.Offset { return (offset + unit - 1) &^ (unit - 1) }
