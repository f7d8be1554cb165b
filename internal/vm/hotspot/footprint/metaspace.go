package footprint

import (
	"errors"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

var errNoMetaspace = model.WithFix(errors.New("the JVM's list of its spaces was not found, so they count as other memory"), vmstructs.FixUnknownBuild)

// classSample has addresses that are known to hold metadata.
type classSample struct {
	classes, pools []mem.Addr
}

// sampleClasses takes the first class, and the newest: each is put at the head of its superclass's list.
func (f *Reader) sampleClasses() (sample classSample, _ error) {
	const most = 256
	r := f.Process.Memory.Reader()
	l := vmstructs.LayoutOf[struct {
		Shape     mem.Offset `vm:"Klass::_layout_helper"`
		Constants mem.Offset `vm:"InstanceKlass::_constants"`
	}](r, f.Tables)
	hierarchy := f.Meta.Hierarchy(r)
	root := hierarchy.Root(r)
	sample.classes = append(sample.classes, root)
	for class := range hierarchy.Subclasses(r, root, false) {
		if sample.classes = append(sample.classes, class); r.I32(class.Add(l.Shape)) > 0 { // which an array's is not
			sample.pools = append(sample.pools, r.Ptr(class.Add(l.Constants)))
		}
		if len(sample.classes) == most {
			break
		}
	}
	return sample, r.Err()
}

// archives returns the mappings of the files that classes are shared from.
func (f *Reader) archives(sample classSample) (ranges []mem.Range) {
	var l struct {
		Base mem.Addr `vm:"MetaspaceObj::_shared_metaspace_base|MetaspaceObj::_aot_metaspace_base"`
		Top  mem.Addr `vm:"MetaspaceObj::_shared_metaspace_top|MetaspaceObj::_aot_metaspace_top"`
	}
	if r := f.Process.Memory.Reader(); vmstructs.Bind(f.Tables, &l) == nil {
		ranges = append(ranges, mem.Range{Start: r.Ptr(l.Base), End: r.Ptr(l.Top)})
	}
	if first, _ := f.Process.MappingAt(sample.classes[0]); first.Path != hugePagesPath {
		ranges = append(ranges, f.mappingsOf(first.Path)...)
	}
	return ranges
}

// metaspace finds the lists of nodes, each of which has one reservation: a list for classes, and one for all else.
// A static variable leads to a list's record, from JDK 16 by way of a context, and that to the first node.
func (s *search) metaspace(variables []mem.Addr, sample classSample) (regions []model.Region, _ error) {
	const depth, leadingWords = 3, 5
	wanted := slices.DeleteFunc(slices.Concat(sample.classes, sample.pools), func(addr mem.Addr) bool { return !s.anonymous.Contains(addr) })
	if len(wanted) == 0 { // every class is from an archive
		return nil, nil
	}
	var found mem.Ranges
	s.crawl(variables, depth, leadingWords, func(record mem.Addr, words []mem.Addr) {
		for field := 1; field+1 < len(words); field++ {
			if nodes := s.nodes(record, field); slices.ContainsFunc(wanted, nodes.Contains) {
				found = mem.Union(found, nodes)
			}
		}
	})
	for _, r := range found {
		name := "metaspace"
		if slices.ContainsFunc(sample.classes, r.Contains) && !slices.ContainsFunc(sample.pools, r.Contains) {
			name = "class space"
		}
		regions = append(regions, model.Region{Range: r, Kind: model.MemoryMetadata, Name: name})
	}
	if slices.ContainsFunc(wanted, func(addr mem.Addr) bool { return !found.Contains(addr) }) {
		return regions, errNoMetaspace
	}
	return regions, nil
}

// nodes returns the reservations of a list whose records begin with the next one, and have an address and a size at a field.
func (s *search) nodes(record mem.Addr, field int) mem.Ranges {
	const largestNode = 4 << 30
	word := s.process.Memory.WordSize
	var ranges []mem.Range
	for seen := map[mem.Addr]bool{}; record != 0 && !seen[record]; {
		words := s.words(mem.Span(record, mem.Offset(field+2)*word))
		if len(words) < field+2 {
			break
		}
		r := mem.Range{Start: words[field], End: words[field] + words[field+1]}
		if r.End%smallestPage != 0 || !s.isReservation(r, largestNode) {
			break
		}
		ranges, seen[record], record = append(ranges, r), true, words[0]
	}
	return mem.Union(ranges)
}
