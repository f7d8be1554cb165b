package gc

import (
	"fmt"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type g1Layout struct {
	Size mem.Offset `vm:"sizeof G1CollectedHeap"`
	// Manager is a pointer in JDK 12 to 15.
	Manager vmstructs.Field `vm:"G1CollectedHeap::_hrm"`
	Table   mem.Offset      `vm:"G1HeapRegionManager::_regions|HeapRegionManager::_regions"`
	Base    mem.Offset      `vm:"G1HeapRegionTable::_base"`
	Length  mem.Offset      `vm:"G1HeapRegionTable::_length"`
	Grain   mem.Addr        `vm:"G1HeapRegion::GrainBytes|HeapRegion::GrainBytes"`

	// Retired counts the bytes of all regions but those that are being filled. JDK 8 keeps it in the allocator.
	Retired   mem.Offset      `vm:"G1CollectedHeap::_summary_bytes_used|G1Allocator::_summary_bytes_used"`
	Allocator vmstructs.Field `vm:"G1CollectedHeap::_allocator,optional"`

	RecordSize mem.Offset `vm:"sizeof G1HeapRegion|sizeof HeapRegion"`
	Bottom     mem.Offset `vm:"G1HeapRegion::_bottom|HeapRegion::_bottom|Space::_bottom"`
	Top        mem.Offset `vm:"G1HeapRegion::_top|HeapRegion::_top|G1ContiguousSpace::_top|G1OffsetTableContigSpace::_top|ContiguousSpace::_top"`

	// The type is exported from JDK 10.
	Type      vmstructs.Field `vm:"G1HeapRegion::_type|HeapRegion::_type,optional"`
	Humongous int64           `vm:"G1HeapRegionType::HumongousMask|HeapRegionType::HumongousMask,optional"`
	Archive   int64           `vm:"HeapRegionType::ArchiveMask,optional"`
}

// continuesHumongous is the bit of a region's type that tells the rest of a humongous object from its start.
const continuesHumongous = 1

type g1 struct {
	*Heap
	layout g1Layout
	grain  mem.Offset
}

func (g *g1) used(r *mem.Reader) mem.Offset { return sizeOf(g.readRegions(r)) }

func (g *g1) regions(r *mem.Reader) []Region {
	regions := g.readRegions(r)
	g.addMarks(regions)
	holder := g.addr
	if g.layout.Allocator.Present {
		holder = g.layout.Allocator.Ptr(r, g.addr)
	}
	// A collection settles the account only at its end.
	if retired := mem.Offset(r.Word(holder.Add(g.layout.Retired))); retired > sizeOf(regions) && !g.collecting {
		r.Fail(fmt.Errorf("G1 counts %d bytes more than its regions hold", retired-sizeOf(regions)))
	}
	return regions
}

// readRegions returns the used regions. Those that continue a humongous object are joined to its first.
func (g *g1) readRegions(r *mem.Reader) []Region {
	g.layout = vmstructs.LayoutOf[g1Layout](r, g.tables)
	l := &g.layout
	g.grain = mem.Offset(r.Word(l.Grain))
	manager := g.addr.Add(l.Manager.Offset)
	if strings.HasSuffix(l.Manager.Type, "*") {
		manager = r.Ptr(manager)
	}
	table := manager.Add(l.Table)
	records := r.Ptr(table.Add(l.Base))
	var regions []Region
	for i := range g.count(r, table.Add(l.Length)) {
		record := r.Ptr(g.word(records, i))
		if record == 0 { // never committed
			continue
		}
		own := g.memory.Metadata().Reader()
		bottom := g.reserved.Start.Add(mem.Offset(i) * g.grain)
		region := Region{Range: mem.Range{Start: own.Ptr(record.Add(l.Bottom)), End: own.Ptr(record.Add(l.Top))}, record: record}
		region.archive = g.typeOf(own, record)&l.Archive != 0
		// Only in JDK 8 does a top lie past its own region: that of a humongous object's first.
		if region.Start != bottom || region.End < bottom || region.End > g.reserved.End || (l.Type.Present && region.Size() > g.grain) {
			own.Fail(fmt.Errorf("G1's record of the region at %v is damaged", bottom))
		}
		switch last := len(regions) - 1; {
		case own.Err() != nil:
			regions = append(regions, Region{Range: mem.Span(bottom, g.grain), Damage: own.Err()})
		case region.Size() == 0:
		case last >= 0 && regions[last].End >= region.Start && g.continues(own, regions[last], region):
			regions[last].End = max(regions[last].End, region.End)
		default:
			regions = append(regions, region)
		}
	}
	return regions
}

func (g *g1) typeOf(r *mem.Reader, record mem.Addr) int64 {
	if !g.layout.Type.Present {
		return 0
	}
	return int64(r.U32(record.Add(g.layout.Type.Offset)))
}

// continues reports whether a region holds more of the humongous object that begins in first.
func (g *g1) continues(r *mem.Reader, first, region Region) bool {
	if g.layout.Type.Present {
		kind := g.typeOf(r, region.record)
		return kind&g.layout.Humongous != 0 && kind&continuesHumongous != 0
	}
	if first.End > region.Start {
		return true
	}
	return g.arrayEnd(r, first.Start) > region.Start // only an array can be larger than a region
}

// arrayEnd returns the end of the array at addr, or zero if there is none.
func (g *g1) arrayEnd(r *mem.Reader, addr mem.Addr) mem.Addr {
	if object := g.objects.Instance(r, addr); r.Err() == nil && object.Class.Shape.IsArray() {
		return object.Element(object.Length()).AlignUp(g.Alignment)
	}
	return 0
}
