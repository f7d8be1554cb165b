package hprof

import (
	"cmp"
	"slices"

	"corewalk/internal/mem"
)

// run is a short stretch of the file whose ids ascend, and lie close together.
type run struct {
	first, last mem.Addr
	at, end     int
}

const runSpan = 1 << 12

func (f *File) indexRuns() (runs []run) {
	var o Object
	for _, part := range f.Parts {
		for at := int(part.Start); at < int(part.End); {
			size := f.object(f.data[at:part.End], &o)
			if size == 0 {
				at += f.skip(f.data[at:part.End])
				continue
			}
			if n := len(runs) - 1; n >= 0 && runs[n].end == at && o.ID > runs[n].last && o.ID/runSpan == runs[n].first/runSpan {
				runs[n].last, runs[n].end = o.ID, at+size
			} else {
				runs = append(runs, run{o.ID, o.ID, at, at + size})
			}
			at += size
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.first, b.first) })
	return runs
}

// Find returns the object with an id.
func (f *File) Find(id mem.Addr) (Object, bool) {
	runs := f.runs()
	i, _ := slices.BinarySearchFunc(runs, id.AlignDown(runSpan), func(r run, id mem.Addr) int { return cmp.Compare(r.first, id) })
	for ; i < len(runs) && runs[i].first <= id; i++ {
		for o := range f.objectsIn(f.data[runs[i].at:runs[i].end]) {
			if o.ID == id {
				return *o, true
			}
		}
	}
	return Object{}, false
}
