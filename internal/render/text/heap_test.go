package text

import (
	"testing"

	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func TestHeapLayout(t *testing.T) {
	target := rendertest.Crash().Target
	heap := report.HeapSummary{Collector: "G1", Objects: 2_000_003, Bytes: 168_000_072, Used: 170 << 20, Max: 256 << 20}
	classes := []report.ClassCount{
		{Name: "[B", Display: "byte[]", Count: 1_000_000, Bytes: 120_000_000},
		{Display: "com.acme.Order", Count: 1_000_000, Bytes: 48_000_000},
		{Display: "com.acme.Shop", Count: 3, Bytes: 72},
	}
	path := []string{"static com.acme.Shop.CACHE", "java.util.HashMap.table", "java.util.HashMap$Node[7]"}
	shops := report.Amount{Count: 3, Bytes: 72}
	rendertest.Golden(t, "heap.txt", printed(Options{}, func(p *Printer) {
		p.HeapClasses(&report.HeapClasses{Target: target, Heap: heap, Classes: classes}, 2)
		p.paragraph()
		p.HeapLeaks(&report.HeapLeaks{Target: target, Heap: heap, Reachable: report.Amount{Count: 2_000_000, Bytes: 168_000_000}, Suspects: []report.Suspect{
			{Display: "java.util.HashMap", Address: 0x7000, Count: 1, Retained: 120_000_000, Objects: 1_000_000, DisplayPath: path[:1], Contents: classes[:1]},
			{Display: "com.acme.Order", Address: 0x7100, Count: 1_000_000, Retained: 48_000_000, Objects: 1_000_000, DisplayPath: path, Contents: classes[1:2]},
		}, NotStrong: report.NotStrong{WeaklyHeld: []report.WeaklyHeld{{Strength: report.Soft, Amount: shops, Holders: []report.WeakHolder{
			{References: 3, Display: "java.lang.ref.SoftReference", Address: 0x7200, DisplayPath: path, Held: shops, Contents: classes[2:]},
		}}}}}, "core")
		p.paragraph()
		p.HeapPath(&report.HeapPath{
			Target: target, Heap: heap, Others: report.Amount{Count: 2, Bytes: 96}, Unreachable: report.Amount{Count: 1, Bytes: 48},
			NotStrong: report.NotStrong{Garbage: report.Amount{Count: 1, Bytes: 48}},
			Paths:     []report.Holding{{Display: "com.acme.Order", Address: 0x7100, Amount: report.Amount{Count: 1000, Bytes: 48_000}, DisplayPath: path}},
		})
		p.paragraph()
		before := report.HeapSummary{Collector: "ZGC", Objects: 1_500_004, Bytes: 120_000_096, Used: 128 << 20, Traced: true}
		p.HeapDiff(&report.HeapDiff{
			Before: report.HeapSide{Target: target, Heap: before}, After: report.HeapSide{Target: target, Heap: heap},
			Classes: []report.ClassChange{
				{ClassCount: classes[0], CountChange: 333_333, BytesChange: 40_000_000},
				{ClassCount: classes[1], CountChange: 166_667, BytesChange: 8_000_000},
				{ClassCount: classes[2], CountChange: -1, BytesChange: -24},
			},
		}, 1)
	}))
}
