package page

import (
	"fmt"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

type heapData struct {
	Summary string `json:"summary"`
	// NoSuspects is set if no tile stands out.
	NoSuspects string       `json:"-"`
	Classes    []classCount `json:"classes"`
	// Tiles share no object, and together are all that is reachable.
	Tiles []tile `json:"tiles"`
	// NotStrong is the rest of the heap.
	NotStrong []reachability `json:"-"`
}

type classCount struct {
	Name string `json:"name"`
	// Alias is the runtime's own spelling, such as "[B", where that differs.
	Alias string `json:"alias,omitempty"`
	Count int64  `json:"count"`
	Bytes int64  `json:"bytes"`
	Size  string `json:"size"`
}

// tile is an area of the treemap: a suspect, or what no suspect retains.
type tile struct {
	classCount
	// Address is that of one of the suspect's objects, and Largest has its outliers. Only the explorer can show those.
	Address report.Addr      `json:"address,omitempty"`
	Largest []report.Outlier `json:"-"`
	// Path leads from a root to the suspect.
	Path []string `json:"path,omitempty"`
	// Contents add up to the tile's bytes.
	Contents []classCount `json:"contents,omitempty"`
	// Loaders says which class loaders it keeps alive.
	Loaders []string `json:"loaders,omitempty"`
	// Outliers says that a few entries hold most of it.
	Outliers string `json:"-"`
	Dominant bool   `json:"-"`
	Percent  int64  `json:"-"`
}

func newClassCount(name string, count, bytes int64) classCount {
	return classCount{Name: text.Escape(name), Count: count, Bytes: bytes, Size: digest.ByteSize(bytes)}
}

// Objects spells the count.
func (c classCount) Objects() string { return digest.Counted(c.Count, "object") }

func classCountOf(class report.ClassCount) classCount {
	row := newClassCount(class.Display, class.Count, class.Bytes)
	if class.Name != class.Display {
		row.Alias = text.Escape(class.Name)
	}
	return row
}

func newHeapData(page *report.Page) *heapData {
	if page.Leaks == nil {
		return nil
	}
	heap, rest := page.Leaks.Heap, page.Leaks.Reachable
	d := &heapData{Classes: report.Each(page.Classes, classCountOf), Tiles: []tile{}, Summary: fmt.Sprintf("%s in %s, of which %s is reachable.",
		digest.Counted(heap.Objects, "object"), digest.ByteSize(heap.Bytes), digest.ByteSize(rest.Bytes))}
	d.NoSuspects, d.NotStrong = digest.NoSuspects(page.Leaks), newReachabilities(page.Leaks.NotStrong, page.Leaks.Gaps)
	for _, suspect := range page.Leaks.Suspects {
		d.Tiles = append(d.Tiles, newTile(suspect, page.Leaks.Reachable))
		rest.Count, rest.Bytes = rest.Count-suspect.Objects, rest.Bytes-suspect.Retained
	}
	if rest.Bytes > 0 {
		d.Tiles = append(d.Tiles, tile{classCount: newClassCount("everything else", rest.Count, rest.Bytes)})
	}
	return d
}

func newTile(suspect report.Suspect, reachable report.Amount) tile {
	name := suspect.Display
	if suspect.Count > 1 {
		name = digest.Count(suspect.Count) + " × " + name
	}
	t := tile{
		classCount: newClassCount(name, suspect.Objects, suspect.Retained), Path: report.Each(suspect.DisplayPath, text.Escape),
		Contents: report.Each(suspect.Contents, classCountOf), Dominant: suspect.Dominant, Percent: 100 * suspect.Retained / max(reachable.Bytes, 1),
	}
	if listed := digest.Total(suspect.Contents); listed.Bytes < suspect.Retained {
		t.Contents = append(t.Contents, newClassCount("other classes", suspect.Objects-listed.Count, suspect.Retained-listed.Bytes))
	}
	if t.Address = suspect.Address; suspect.Outliers != nil {
		t.Largest = suspect.Outliers.Largest
		t.Outliers = text.Escape(fmt.Sprintf("%s: %s. See what is in them: %s",
			digest.Outliers(suspect), digest.OutlierSizes(suspect.Outliers), digest.OutlierCommand(suspect, "TARGET")))
	}
	for _, loader := range suspect.Loaders {
		t.Loaders = append(t.Loaders, digest.KeepsLoaders(loader)+text.Escape(loader.Display))
	}
	return t
}

// reachability is the objects that have one strength, or the garbage.
type reachability struct {
	classCount
	Until   string
	Holders []tile
}

func newReachabilities(rest report.NotStrong, gaps []report.Gap) (all []reachability) {
	for _, held := range rest.WeaklyHeld {
		name, until := digest.Reachability(held.Strength)
		all = append(all, reachability{newClassCount(name, held.Count, held.Bytes), until, report.Each(held.Holders, newWeakHolder)})
	}
	if rest.Garbage.Count > 0 {
		all = append(all, reachability{classCount: newClassCount(digest.Garbage(gaps), rest.Garbage.Count, rest.Garbage.Bytes)})
	}
	return all
}

func newWeakHolder(holder report.WeakHolder) tile {
	return tile{
		classCount: newClassCount(digest.WeakHolderName(holder), holder.Held.Count, holder.Held.Bytes),
		Path:       report.Each(holder.DisplayPath, text.Escape), Contents: report.Each(holder.Contents, classCountOf),
	}
}
