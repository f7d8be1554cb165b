package gc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// regionKind is what G1 uses a region for.
type regionKind string

const (
	edenKind      regionKind = "eden"
	survivorKind  regionKind = "survivor"
	oldKind       regionKind = "old"
	humongousKind regionKind = "humongous"
	archiveKind   regionKind = "archive"
	// anyKind is for a heap whose kinds are not known.
	anyKind regionKind = "all"
)

// kindsOf returns the kind of each region.
func (g *g1) kindsOf(r *mem.Reader, regions []Region) []regionKind {
	const youngMask, survivorBit = 2, 1
	if !g.layout.Type.Present {
		return g.unexportedKinds(regions)
	}
	kinds := make([]regionKind, len(regions))
	for i, region := range regions {
		switch tag := g.typeOf(r, region.record); {
		case region.archive:
			kinds[i] = archiveKind
		case tag&g.layout.Humongous != 0:
			kinds[i] = humongousKind
		case tag&youngMask == 0:
			kinds[i] = oldKind
		case tag&survivorBit != 0:
			kinds[i] = survivorKind
		default:
			kinds[i] = edenKind
		}
	}
	return kinds
}

type g1BaseLayout struct {
	Size mem.Offset `vm:"sizeof G1ContiguousSpace|sizeof G1OffsetTableContigSpace"`
}

// unexportedKinds is for JDK 8 and 9. After what it inherits, their record of a region has a pointer, then the
// region's index, a context and its tag. Unless every record bears that out, the kinds are not known.
func (g *g1) unexportedKinds(regions []Region) []regionKind {
	const tagAfterIndex = 8
	byTag := map[uint32]regionKind{2: edenKind, 3: survivorKind, 4: humongousKind, 5: humongousKind, 8: oldKind}
	if g.tables.Version.Feature > 8 {
		byTag = map[uint32]regionKind{2: edenKind, 3: survivorKind, 12: humongousKind, 13: humongousKind, 16: oldKind, 24: archiveKind}
	}
	r := g.memory.Reader()
	base := vmstructs.LayoutOf[g1BaseLayout](r, g.tables)
	kinds := make([]regionKind, len(regions))
	for i, region := range regions {
		index := g.word(region.record.Add(base.Size), 1)
		kinds[i] = byTag[r.U32(index.Add(tagAfterIndex))]
		if kinds[i] == "" || g.reserved.Start.Add(mem.Offset(r.U32(index))*g.grain) != region.Start || r.Err() != nil {
			return slices.Repeat([]regionKind{anyKind}, len(regions))
		}
	}
	return kinds
}

// spaces sums up the regions that are in use, by their kind.
func (g *g1) spaces(r *mem.Reader) (spaces []model.HeapSpace) {
	regions := g.readRegions(r)
	kinds := g.kindsOf(r, regions)
	for _, kind := range []regionKind{edenKind, survivorKind, oldKind, humongousKind, archiveKind, anyKind} {
		space := model.HeapSpace{Name: string(kind)}
		for i, region := range regions {
			r.Fail(region.Damage)
			if kinds[i] == kind {
				space.Used += int64(region.Size())
				space.Regions += regionsCovered(region.Range, g.grain)
			}
		}
		if space.Regions > 0 {
			spaces = append(spaces, space)
		}
	}
	return spaces
}
