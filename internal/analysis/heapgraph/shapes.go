package heapgraph

import (
	"cmp"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// shape is an object's class and size.
type shape struct {
	class heap.ClassID
	units uint32
}

// shapeCode is an index into a table of the common shapes.
type shapeCode uint16

const (
	// rareShape stands for any shape that the table lacks.
	rareShape shapeCode = 1<<shapeBits - 1
	// maxSizesOfClass bounds the codes that a class of arrays takes.
	maxSizesOfClass = 256
	// maxCommonSize keeps large arrays out of the table, so that an object with a code has few references.
	maxCommonSize = 32 << 10
)

// classSizes sums up the objects of a class.
type classSizes struct {
	heap.Amount
	least, most mem.Offset
}

func (s *classSizes) add(more classSizes) {
	s.Add(more.Amount)
	s.least, s.most = min(s.least, more.least), max(s.most, more.most)
}

// codeRange gives a class's codes to its smallest sizes, one for each.
type codeRange struct {
	least mem.Offset
	first shapeCode
	count uint16
}

// shapeTable gives codes to the shapes of the classes with the most objects.
type shapeTable struct {
	shapes *[rareShape + 1]shape
	// codes is indexed by ClassID.
	codes []codeRange
}

func newShapeTable(sizes []classSizes) shapeTable {
	t := shapeTable{shapes: new([rareShape + 1]shape), codes: make([]codeRange, len(sizes))}
	var classes []heap.ClassID
	for class := range sizes {
		if sizes[class].least <= maxCommonSize {
			classes = append(classes, heap.ClassID(class))
		}
	}
	slices.SortFunc(classes, func(a, b heap.ClassID) int { return cmp.Compare(sizes[b].Count, sizes[a].Count) })
	var next shapeCode
	for _, class := range classes {
		least, most := sizes[class].least, sizes[class].most
		count := min(int64((most-least)/heap.Unit)+1, sizes[class].Count, maxSizesOfClass, int64(rareShape-next))
		t.codes[class] = codeRange{least, next, uint16(count)}
		for i := range uint32(count) {
			t.shapes[next] = shape{class, uint32(least/heap.Unit) + i}
			next++
		}
	}
	return t
}

func (t *shapeTable) codeOf(o *heap.Object) shapeCode {
	if int(o.Class) < len(t.codes) {
		codes := t.codes[o.Class]
		if step := uint64(o.Size-codes.least) / heap.Unit; step < uint64(codes.count) {
			return codes.first + shapeCode(step)
		}
	}
	return rareShape
}
