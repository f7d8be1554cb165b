package inspect

import (
	"context"
	"strings"

	"corewalk/internal/analysis/instances"
	"corewalk/internal/report"
)

// ByRetained is the order in which LargestObjects lists.
const ByRetained = "retained"

// indexedObjects is how many of each class an Exploration ranks ahead.
const indexedObjects = 100

// LargestObjects is Objects without a walk of the heap, and with no count OfSubclasses. It returns nil unless the query asks for
// the first objects by their retained size, of a class by its whole name, and an Exploration has ranked those.
func (e *Explorer) LargestObjects(ctx context.Context, typed ObjectsQuery) (*report.HeapObjects, error) {
	query, err := typed.parse()
	largest := e.largest[strings.TrimSpace(typed.Class)]
	if err != nil || largest == nil || typed.Sort != ByRetained || query.Where != nil || query.Subclasses || query.Reverse || query.Offset+query.Limit > indexedObjects {
		return nil, err
	}
	scope, err := e.scope(ctx, true)
	if err != nil {
		return nil, err
	}
	var listing instances.Listing
	for i, object := range largest.Objects() {
		if i >= query.Offset && i < query.Offset+query.Limit {
			listing.Objects = append(listing.Objects, instances.Object{Address: object.Address, Class: object.Class, Size: object.Size})
		}
	}
	if err := listing.Show(ctx, scope, &query); err != nil {
		return nil, err
	}
	return &report.HeapObjects{
		Header: e.header(listing.Gaps), Target: e.target.info(), Heap: reportSummary(e.built.Summary), Class: largest.Class.Name, Display: largest.Class.Display,
		Count: largest.Count, Bytes: largest.Bytes, Tested: largest.Count, Columns: listing.Columns, Objects: report.Each(listing.Objects, reportListedObject),
	}, nil
}
