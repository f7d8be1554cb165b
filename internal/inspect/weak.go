package inspect

import (
	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/report"
)

var reportedStrengths = [...]report.Strength{heap.Soft: report.Soft, heap.Weak: report.Weak, heap.Final: report.Final, heap.Phantom: report.Phantom}

func reportNotStrong(rest heapgraph.NotStrong) report.NotStrong {
	return report.NotStrong{Garbage: report.Amount(rest.Garbage), WeaklyHeld: report.Each(rest.Held, reportWeaklyHeld)}
}

func reportWeaklyHeld(held heapgraph.WeaklyHeld) report.WeaklyHeld {
	return report.WeaklyHeld{Strength: reportedStrengths[held.Strength], Amount: report.Amount(held.Amount), Holders: report.Each(held.Holders, reportWeakHolder)}
}

func reportWeakHolder(h heapgraph.WeakHolder) report.WeakHolder {
	path, display := reportPath(h.Path)
	return report.WeakHolder{
		References: h.References, Class: h.Class.Name, Display: h.Class.Display, Address: h.Address, Path: path, DisplayPath: display,
		Held: report.Amount(h.Held), Contents: report.Each(h.Contents, reportClassCount),
	}
}
