package page

import (
	"fmt"
	"slices"

	"corewalk/internal/lang/java"
	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

type heapData struct {
	Summary string       `json:"summary"`
	Classes []classCount `json:"classes"`
	// Piles share no object, and together are all that is reachable.
	Piles []pile `json:"piles"`
}

type classCount struct {
	Name string `json:"name"`
	// Alias is the runtime's own spelling of an array's class, such as "[B", which the text output has.
	Alias string `json:"alias,omitempty"`
	Count int64  `json:"count"`
	Bytes int64  `json:"bytes"`
	Size  string `json:"size"`
}

// pile is a suspect, or what no suspect retains.
type pile struct {
	classCount
	// Path leads from a root to the suspect.
	Path []string `json:"path,omitempty"`
	// Contents add up to the pile's bytes.
	Contents []classCount `json:"contents,omitempty"`
	// Loaders says which class loaders it keeps alive.
	Loaders []string `json:"loaders,omitempty"`
}

func newClassCount(name string, count, bytes int64) classCount {
	class := classCount{Name: text.Escape(java.SourceName(name)), Count: count, Bytes: bytes, Size: digest.ByteSize(bytes)}
	if alias := text.Escape(name); alias != class.Name {
		class.Alias = alias
	}
	return class
}

func classCounts(classes []report.ClassCount) (counts []classCount, total report.Amount) {
	counts = make([]classCount, len(classes))
	for i, class := range classes {
		counts[i] = newClassCount(class.Name, class.Count, class.Bytes)
		total.Count, total.Bytes = total.Count+class.Count, total.Bytes+class.Bytes
	}
	return counts, total
}

func newHeapData(page *report.Page) *heapData {
	if page.Leaks == nil {
		return nil
	}
	heap, rest := page.Leaks.Heap, page.Leaks.Reachable
	d := &heapData{Piles: []pile{}, Summary: fmt.Sprintf("%s in %s, of which %s is reachable.",
		digest.Counted(heap.Objects, "object"), digest.ByteSize(heap.Bytes), digest.ByteSize(rest.Bytes))}
	d.Classes, _ = classCounts(page.Classes)
	for _, suspect := range page.Leaks.Suspects {
		d.Piles = append(d.Piles, newPile(suspect))
		rest.Count, rest.Bytes = rest.Count-suspect.Objects, rest.Bytes-suspect.Retained
	}
	if rest.Bytes > 0 {
		d.Piles = append(d.Piles, pile{classCount: newClassCount("everything else", rest.Count, rest.Bytes)})
	}
	return d
}

func newPile(suspect report.Suspect) pile {
	name := java.SourceName(suspect.Class)
	if suspect.Count > 1 {
		name = digest.Count(suspect.Count) + " × " + name
	}
	contents, listed := classCounts(suspect.Contents)
	if listed.Bytes < suspect.Retained {
		contents = append(contents, newClassCount("other classes", suspect.Objects-listed.Count, suspect.Retained-listed.Bytes))
	}
	path := slices.Clone(suspect.Path)
	for i := range path {
		path[i] = text.Escape(path[i])
	}
	var loaders []string
	for _, loader := range suspect.Loaders {
		loaders = append(loaders, fmt.Sprintf("It keeps %s alive, and so their classes: %s", digest.Counted(loader.Count, "class loader"), text.Escape(loader.Name)))
	}
	return pile{newClassCount(name, suspect.Objects, suspect.Retained), path, contents, loaders}
}
